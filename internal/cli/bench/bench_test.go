package bench

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/thump/thump/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// startNode runs a single node in this process.
func startNode(t *testing.T) Target {
	t.Helper()
	config := server.DefaultConfig()
	config.Listen, config.DataDir, config.APIKeys = "127.0.0.1:0", t.TempDir(), []string{strings.Repeat("k", 32)}
	config.Compress, config.HistorySize, config.Logger = true, 100, slog.New(slog.DiscardHandler)
	config.PusherAppID, config.PusherKey, config.PusherSecret = "1", "key", strings.Repeat("s", 32)
	node, err := server.New(config)
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- node.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return Target{URLs: []string{"http://" + node.Addr().String()}, APIKey: config.APIKeys[0]}
}

func runWork(t *testing.T, target Target, work Work) (Figures, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return Run(ctx, target, work, nil)
}

// small returns 60 pushes to 20 subscribers, with a change.
func small(change func(*Pushes)) Pushes {
	w := Pushes{Connections: 20, Channels: 1, Pushes: 60, Size: 128, Publishers: 4, Batch: 1, Prefix: "public:"}
	change(&w)
	return w
}

func TestEveryWorkRunsOnANode(t *testing.T) {
	target := startNode(t)
	const verified = "deliveries verified"
	for name, c := range map[string]struct {
		work        Work
		figure      string
		least, most float64
	}{
		"burst":           {small(func(*Pushes) {}), verified, 1200, 1200},
		"paced":           {small(func(w *Pushes) { w.Rate = 500 }), "pushes accepted a second", 0, 500},
		"uneven channels": {small(func(w *Pushes) { w.Channels, w.Batch = 7, 8 }), verified, 172, 172},
		"large":           {small(func(w *Pushes) { w.Size, w.Pushes = 200_000, 2 }), verified, 40, 40},
		"compressed":      {small(func(w *Pushes) { w.Compress, w.Size = true, 1000 }), verified, 1200, 1200},
		"private":         {small(func(w *Pushes) { w.Tokens, w.Prefix = true, "私 &:" }), verified, 1200, 1200},
		"stream":          {small(func(w *Pushes) { w.SSE, w.EventIDs = true, true }), verified, 1200, 1200},
		"list":            {small(func(w *Pushes) { w.List = true }), verified, 1200, 1200},
		"exclude":         {small(func(w *Pushes) { w.Exclude = true }), verified, 1140, 1140},
		"Go client":       {small(func(w *Pushes) { w.GoClient = true }), verified, 1200, 1200},
		"Pusher":          {small(func(w *Pushes) { w.PusherApp = "1:key" }), verified, 1200, 1200},
		"resume":          {small(func(w *Pushes) { w.Resume = true }), "history reads", 1, 19},
		"tasks":           {Tasks{Tasks: 150, Users: 7}, "tasks verified", 150, 150},
		"delayed tasks":   {Tasks{Tasks: 20, Users: 3, MaxDelay: 200 * time.Millisecond}, "lateness max", 0, 60_000},
		"priority":        {Priority{}, "slowest of five core tasks", 0, 60_000},
		"presence":        {Presence{Users: 30, Prefix: "presence:"}, "join frames", 0, 30 * 29 / 2},
		"idle":            {Idle{Users: 3, Channels: 260, Tasks: 10, For: time.Millisecond}, "tasks accepted a second", 0, 1e9},
	} {
		t.Run(name, func(t *testing.T) {
			figures, err := runWork(t, target, c.work)
			i := slices.IndexFunc(figures, func(f Figure) bool { return f.Name == c.figure })
			if err != nil || i < 0 || figures[i].Value < c.least || figures[i].Value > c.most {
				t.Fatalf("want %s from %v to %v; got %v, %v", c.figure, c.least, c.most, figures, err)
			}
		})
	}
}

func TestAProcessIsMeasured(t *testing.T) {
	target := startNode(t)
	target.PIDs = []int{os.Getpid()}
	figures, err := runWork(t, target, small(func(*Pushes) {}))
	if runtime.GOOS != "linux" {
		expectError(t, err, "only on Linux")
	} else if !slices.ContainsFunc(figures, func(f Figure) bool { return f.Name == "CPU a delivery" && f.Value > 0 }) {
		t.Fatalf("no CPU among %v: %v", figures, err)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	target := startNode(t)
	for want, work := range map[string]Work{
		"--channels must be from 1 to 20": small(func(w *Pushes) { w.Channels = 21 }),
		"--size must be from 11":          small(func(w *Pushes) { w.Size = 10 }),
		"--prefix":                        small(func(w *Pushes) { w.Prefix = "public:*" }),
		"forbidden":                       small(func(w *Pushes) { w.Prefix = "private:" }),
		"--max-data":                      small(func(w *Pushes) { w.Size = 300_000 }),
		"history does not reach back":     small(func(w *Pushes) { w.Resume, w.Pushes = true, 101 }),
		"--presence-channels":             Presence{Users: 1, Prefix: "room:"},
	} {
		_, err := runWork(t, target, work)
		expectError(t, err, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	for _, unit := range []time.Duration{1, time.Microsecond, time.Second} {
		h := new(histogram)
		for n := range 1000 {
			h.add(time.Duration(n+1) * unit)
		}
		for q, want := range map[float64]time.Duration{0.1: 100 * unit, 0.5: 500 * unit, 0.99: 990 * unit, 1: 1000 * unit} {
			if got := h.quantile(q); got < want || got > want+want/100 {
				t.Errorf("quantile %v is %v, want %v", q, got, want)
			}
		}
	}
}

func TestFormat(t *testing.T) {
	for value, want := range map[float64]string{0: "0", 0.1234: "0.123", 4.567: "4.57", 12.34: "12.3", 99.99: "100", -123456: "-123,456", 1234567.8: "1,234,568"} {
		if got := Format(value); got != want {
			t.Errorf("%v is written %q, want %q", value, got, want)
		}
	}
}
