package amqp

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/mq"
)

func withIntake(t *testing.T, test func(*testing.T, *servicestest.Node, *Intake), changes ...func(*services.Config)) {
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		c := n.Config
		test(t, n, New(Config{Parser: codec.Parser{MaxData: 99}, Broker: c.Broker, Streams: n.Streams, Tasks: n.Tasks, Metrics: c.Metrics, Monitor: c.Monitor, Log: c.Log}))
	}, changes...)
}

func unconnected(log io.Writer) *Intake {
	return &Intake{Config: Config{Parser: codec.Parser{MaxData: 9}, Metrics: run.NewMetrics(), Log: slog.New(slog.NewTextHandler(log, nil))}}
}

func message(key, body string) mq.Message { return mq.Message{Key: key, Body: []byte(body)} }

// wantRefusals takes a part of each refusal's text, and an empty one for a message that must be accepted.
func wantRefusals(t *testing.T, got []error, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(err error, says string) bool {
		return (err == nil) == (says == "") && strings.Contains(fmt.Sprint(err), says)
	}) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInvalidPushIsRefusedWholeAndHoldsUpNoOther(t *testing.T) {
	withIntake(t, func(t *testing.T, n *servicestest.Node, in *Intake) {
		c := n.Connect("")
		n.Must(c.Join("public:a", ""))
		wantRefusals(t, in.handler("push", in.publish)(t.Context(), []mq.Message{
			{ID: "first", Body: []byte(`{"channel":"public:a","data":1}`)},
			message("push", `[{"channel":"public:a","id":"never","data":1},{"data":1}]`),
			message("push", `{"channel":"public:a","id":"last","data":1}`),
		}), "", "item [1]", "")
		in.Broadcast("volatile", "", []byte(`{"channel":"public:a","data":1}`))
		in.Broadcast("", "", []byte(`garbage`))
		c.Want("subscribed public:a", "push first", "push last", "push volatile")
		for _, source := range []string{"push", "broadcast"} {
			if count := run.CounterValue(in.Metrics.Invalid.WithLabelValues(source)); count != 1 {
				t.Errorf("counted %v from %s", count, source)
			}
		}
	})
}

func TestTasksAndCancelsKeepTheirOrderThroughAnOutage(t *testing.T) {
	withIntake(t, func(t *testing.T, n *servicestest.Node, in *Intake) {
		n.StoreDown.Store(true)
		time.AfterFunc(time.Minute, func() { n.StoreDown.Store(false) })
		wantRefusals(t, in.schedule(t.Context(), []mq.Message{
			message("task", `{"user":"ann","id":"a","data":1,"delay":60}`),
			message("cancel", `{"id":"a"}`),
			message("cancel", `{"id":"b"}`),
			message("task", `{"user":"ann","id":"b","data":1,"delay":60}`),
			message("task", `{"user":"bob","id":"b","data":1}`),
		}), "", "", "no task", "", "another target")
		if a, b := n.Task("a"), n.Task("b"); a.State != model.Cancelled || b.State != model.Scheduled {
			t.Errorf("got %+v and %+v", a, b)
		}
	})
}

func TestPropertiesSayWhatTheBodyDoesNot(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		fields   string
		message  mq.Message
		delay    time.Duration
		priority int
	}{
		{``, mq.Message{Expiration: time.Hour, Priority: 3}, time.Hour, 3},
		{`,"delay":5,"priority":0`, mq.Message{Expiration: time.Hour, Priority: 3}, 5 * time.Second, 0},
		{`,"delay":60,"priority":1`, mq.Message{Timestamp: now.Add(-11 * time.Second)}, 50 * time.Second, 1},
		{`,"delay":60,"priority":1`, mq.Message{Timestamp: now.Add(time.Hour)}, time.Minute, 1},
	} {
		c.message.Body = []byte(`{"user":1,"data":1` + c.fields + `}`)
		specs, err := unconnected(io.Discard).readTasks(c.message, now)
		if err != nil || *specs[0].Delay != c.delay || *specs[0].Priority != c.priority {
			t.Errorf("%+v: got %+v, %v", c, specs, err)
		}
	}
}

func TestXDelayComesAfterTheBodyAndBeforeExpiration(t *testing.T) {
	read := func(fields string, header any) ([]model.TaskSpec, error) {
		l := mq.Message{Body: []byte(`{"user":1,"data":1` + fields + `}`), Expiration: time.Hour, Headers: map[string]any{"x-delay": header}}
		return unconnected(io.Discard).readTasks(l, time.Now())
	}
	for _, header := range []any{int16(5000), int32(5000), int64(5000), 5000.0, "5000", []byte(" 5000")} {
		if specs, err := read("", header); err != nil || *specs[0].Delay != 5*time.Second {
			t.Errorf("%#v: got %+v, %v", header, specs, err)
		}
	}
	if specs, err := read(`,"delay":1`, "soon"); err != nil || *specs[0].Delay != time.Second {
		t.Errorf("with a delay in the body: got %+v, %v", specs, err)
	}
	for _, header := range []any{"5s", true, "NaN", int64(1) << 62} {
		if _, err := read("", header); err == nil || !strings.Contains(err.Error(), "x-delay") {
			t.Errorf("%#v: got %v", header, err)
		}
	}
}

func TestAnArrayOfCancelsIsReadWholeAndMadeOneByOne(t *testing.T) {
	withIntake(t, func(t *testing.T, n *servicestest.Node, in *Intake) {
		wantRefusals(t, in.schedule(t.Context(), []mq.Message{
			message("task", `[]`),
			message("task", `{"users":[1,2],"id":"c","data":1,"delay":60}`),
			message("task", `[{"user":1,"id":"a","data":1,"delay":60},{"user":1,"id":"b","data":1,"delay":60}]`),
			message("cancel", `[{"id":"b"},{"id":"b","close":1}]`),
			message("cancel", `[{"group":"c"},{"id":"none"},{"id":"a"}]`),
		}), "", "", "", "item [1]: close is only", "item [1]: no task")
		for id, state := range map[string]model.State{"c:2": model.Cancelled, "a": model.Cancelled, "b": model.Scheduled} {
			if got := n.Task(id); got.State != state {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func TestOnlyTimeThatWasNotSpentInTheQueueIsBlamedOnTheClock(t *testing.T) {
	now := time.Now()
	hourAgo := now.Add(-time.Hour)
	for _, c := range []struct {
		delay                  string
		timestamp, queuedAfter time.Time
		warns                  bool
	}{
		{"60", hourAgo, now, true},
		{"0", hourAgo, now, false},
		{"60", hourAgo, hourAgo, false},
		{"60", hourAgo, time.Time{}, false},
		{"60", now.Add(-5 * time.Second), now, false},
		{"60", time.Time{}, now, false},
	} {
		var log strings.Builder
		l := mq.Message{Body: []byte(`{"user":1,"data":1,"delay":` + c.delay + `}`), Timestamp: c.timestamp, QueuedAfter: c.queuedAfter}
		if _, err := unconnected(&log).readTasks(l, now); err != nil || strings.Contains(log.String(), "publisher's clock") != c.warns {
			t.Errorf("%+v: got %v, and logged %q", c, err, &log)
		}
	}
}

func TestABatchIsInflatedAFewMegabytesAtATime(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(make([]byte, maxInflated/2))
	_ = w.Close()
	messages := slices.Repeat([]mq.Message{{Encoding: "gzip", Body: packed.Bytes()}}, 6)
	messages[1].Encoding, messages[4].ID = "br", "bad"
	var parts []int
	refusals := unconnected(io.Discard).handler("push", func(_ context.Context, part []mq.Message) []error {
		parts = append(parts, len(part))
		refusals := make([]error, len(part))
		if i := slices.IndexFunc(part, func(l mq.Message) bool { return l.ID == "bad" }); i >= 0 {
			refusals[i] = fmt.Errorf("%d bytes", len(part[i].Body))
		}
		return refusals
	})(t.Context(), messages)
	wantRefusals(t, refusals, "", `"br"`, "", "", "2097152 bytes", "")
	if !slices.Equal(parts, []int{2, 2, 1}) {
		t.Errorf("handled in parts of %v", parts)
	}
}
