package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/term"

	"github.com/thump/thump/client"
	"github.com/thump/thump/internal/cli/configfile"
	"github.com/thump/thump/internal/format/codec"
)

// batchBytes ends a batch. It is under the 1 MiB that proxies allow by default, unless lines are huge.
const batchBytes = 256 << 10

// A line is one line of input that is not blank, or the reason why reading stopped there.
type line struct {
	number int
	data   json.RawMessage
	err    error
}

// A lineRun publishes standard input a line at a time, in order, and stops at the first bad line.
type lineRun struct {
	node     *client.Client
	template client.Push
	json     bool

	lines chan line
	room  *semaphore.Weighted // bounds the bytes in lines

	published, duplicates int
	last                  int // the number of the last line that the node took
}

func (r *lineRun) publish(ctx context.Context, asText bool) error {
	r.lines, r.room = make(chan line, codec.MaxBatch), semaphore.NewWeighted(codec.MaxBody)
	go r.read(ctx, asText) // it is not waited for, since nothing can interrupt a read of standard input

	err := r.sendAll(ctx)
	r.showProgress("")
	switch {
	case err != nil && r.last == 0:
		return err
	case err != nil:
		return fmt.Errorf("%w (lines up to %d were published)", err, r.last)
	case r.json:
		return nil
	case r.duplicates > 0:
		_, err = fmt.Printf("Published %s; %d had been sent before.\n", count(r.published, "push", "pushes"), r.duplicates)
	default:
		_, err = fmt.Printf("Published %s.\n", count(r.published, "push", "pushes"))
	}
	return err
}

func (r *lineRun) read(ctx context.Context, asText bool) {
	defer close(r.lines)
	scanner := bufio.NewScanner(configfile.DecodeText(os.Stdin))
	scanner.Buffer(nil, codec.MaxBody)
	number := 1
	for ; scanner.Scan(); number++ {
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		data, err := encodeLine(bytes.Clone(scanner.Bytes()), asText)
		if err != nil {
			r.lines <- line{err: fmt.Errorf("line %d %w", number, err)}
			return
		}
		if r.room.Acquire(ctx, weight(data)) != nil {
			return
		}
		r.lines <- line{number: number, data: data}
	}
	if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		r.lines <- line{err: fmt.Errorf("line %d is over 8 MiB, which is more than a request may hold", number)}
	} else if err != nil {
		r.lines <- line{err: fmt.Errorf("line %d: %w", number, err)}
	}
}

// encodeLine is encodeData, and knows two kinds of file that are not one value a line.
func encodeLine(text []byte, asText bool) (json.RawMessage, error) {
	data, err := encodeData(text, asText)
	switch value := string(bytes.TrimSpace(text)); {
	case err == nil:
		return data, nil
	case value == "[" || value == "{":
		return nil, errors.New("opens JSON that spans lines; leave out --lines to send it as one push, or split an array with jq -c '.[]'")
	case strings.Contains(value, "\r"):
		return nil, errors.New("has a CR with no LF after it; save the file with LF or CRLF line ends")
	}
	return nil, err
}

func weight(data []byte) int64 { return int64(min(len(data), codec.MaxBody)) }

// sendAll sends what has been read whenever the node is free, so that a slow pipe's lines go at
// once and a file's go in batches.
func (r *lineRun) sendAll(ctx context.Context) error {
	var batch []line
	for size := 0; ; {
		var next line
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case next = <-r.lines:
		}
		if next.data != nil {
			r.room.Release(weight(next.data))
			batch, size = append(batch, next), size+len(next.data)
			if len(r.lines) > 0 && len(batch) < codec.MaxBatch && size < batchBytes {
				continue
			}
		}
		if err := r.send(ctx, batch); err != nil {
			return err
		}
		if next.data == nil {
			return cmp.Or(next.err, context.Cause(ctx))
		}
		batch, size = batch[:0], 0
	}
}

func (r *lineRun) send(ctx context.Context, batch []line) error {
	if len(batch) == 0 {
		return nil
	}
	receipts, err := r.request(ctx, batch)
	refused := errors.Is(err, client.ErrInvalid) || errors.Is(err, client.ErrTooLarge)
	switch {
	case refused && len(batch) > 1: // none of it was sent, so halving finds the line
		if err := r.send(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return r.send(ctx, batch[len(batch)/2:])
	case refused:
		return fmt.Errorf("line %d: %w", batch[0].number, err)
	case err != nil:
		return fmt.Errorf("lines %d to %d are not confirmed: %w", batch[0].number, batch[len(batch)-1].number, err)
	}
	r.last = batch[len(batch)-1].number
	for _, receipt := range receipts {
		if receipt.Duplicate {
			r.duplicates++
		} else {
			r.published++
		}
	}
	if r.json {
		return printJSON(receipts...)
	}
	r.showProgress(fmt.Sprintf("%d published", r.published))
	return nil
}

// request sends one line alone, so that a refusal does not speak of a batch's items.
func (r *lineRun) request(ctx context.Context, batch []line) ([]client.Receipt, error) {
	pushes := make([]client.Push, len(batch))
	for i, l := range batch {
		pushes[i] = r.template
		pushes[i].Data = l.data
		if r.template.ID != "" {
			pushes[i].ID = fmt.Sprintf("%s:%d", r.template.ID, l.number)
		}
	}
	if len(pushes) > 1 {
		return r.node.PublishBatch(ctx, pushes)
	}
	receipt, err := r.node.Publish(ctx, pushes[0])
	return []client.Receipt{receipt}, err
}

// hasProgress is false for someone who types the lines, whom it would write over.
var hasProgress = sync.OnceValue(func() bool {
	return term.IsTerminal(int(os.Stderr.Fd())) && !term.IsTerminal(int(os.Stdin.Fd()))
})

func (*lineRun) showProgress(text string) {
	if hasProgress() {
		fmt.Fprint(os.Stderr, "\r\x1b[K", text)
	}
}
