package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/thump/thump/internal/model"
)

type outputFlags struct {
	JSON bool `name:"json" help:"Print JSON, one object a line."`
}

// printJSON prints each value on a line.
func printJSON[T any](values ...T) error {
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return out.Flush()
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// printList prints items as JSON, or as a table under a heading, or says that there are none.
func printList[T any](f outputFlags, items []T, none string, heading []string, cells func(T) []string) error {
	switch {
	case f.JSON:
		return printJSON(items...)
	case len(items) == 0:
		return printLine(none)
	}
	rows := [][]string{heading}
	for _, item := range items {
		rows = append(rows, cells(item))
	}
	return printTable(rows)
}

func printLine(text string) error {
	_, err := fmt.Println(text)
	return err
}

// brief fits JSON in a cell.
func brief(value json.RawMessage) string {
	const most = 80
	var line bytes.Buffer
	_ = json.Compact(&line, value) // it is valid, or absent
	if text := []rune(line.String()); len(text) > most {
		return string(text[:most-1]) + "…"
	}
	return line.String()
}

// printable escapes what could steer a terminal: a task's detail is a client's own words.
func printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// relative gives a time as "in 5m" or "3h ago".
func relative(t time.Time) string {
	d := time.Until(t)
	span := d.Abs().Round(time.Second)
	var text string
	switch {
	case span == 0:
		return "now"
	case span < 2*time.Minute:
		text = fmt.Sprintf("%.0fs", span.Seconds())
	case span < 2*time.Hour:
		text = fmt.Sprintf("%.0fm", span.Minutes())
	case span < 2*model.Day:
		text = fmt.Sprintf("%.0fh", span.Hours())
	default:
		text = fmt.Sprintf("%.0fd", span.Hours()/24)
	}
	if d > 0 {
		return "in " + text
	}
	return text + " ago"
}

// clock gives a time in the local zone, or nothing for the zero time.
func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.RFC3339)
}
