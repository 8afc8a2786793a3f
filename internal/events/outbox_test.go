package events

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
)

// failing answers every call with a 500, and notes its time. A day of calls can only be had in
// synctest's time, which has no network; real endpoints are in test/acceptance.
type failing struct {
	mu         sync.Mutex
	calls      []time.Time
	retryAfter string // makes the answer a 429
}

func (f *failing) RoundTrip(*http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls = append(f.calls, time.Now())
	response := &http.Response{StatusCode: http.StatusInternalServerError, Body: io.NopCloser(strings.NewReader(""))}
	if f.retryAfter != "" {
		response.StatusCode, response.Header = http.StatusTooManyRequests, http.Header{"Retry-After": {f.retryAfter}}
	}
	return response, nil
}

func TestRetryAfterPausesEveryCallToTheEndpoint(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "90.5": 90500 * time.Millisecond, "Sat, 01 Jan 2000 00:10:00 GMT": 10 * time.Minute, "86400": longestWait,
		"soon": time.Second, "-5": time.Second, "Fri, 31 Dec 1999 00:00:00 GMT": time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			endpoint := &failing{retryAfter: header}
			webhook := webhookTo(t, "app", endpoint)
			o := start(t, Config{Webhooks: Webhooks{webhook}})
			began := time.Now()
			o.Report(webhook, Report{Body: []byte("1")})
			time.Sleep(time.Second)
			o.Report(webhook, Report{Body: []byte("2")})
			time.Sleep(want + 5*time.Second)
			o.Close()
			if len(endpoint.calls) < 2 || endpoint.calls[1].Sub(began) < want || endpoint.calls[1].Sub(began) > want+2*due.PollInterval {
				t.Errorf("%q: calls at %v", header, endpoint.calls)
			}
		})
	}
}

func TestAnEventIsRetriedWithGrowingDelaysForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		webhook, err := NewStandardWebhook("http://backend.test", []string{"whsec_c2VjcmV0"}, []string{"task.dead"})
		if err != nil {
			t.Fatal(err)
		}
		endpoint := new(failing)
		webhook.client.Transport = endpoint
		o := start(t, Config{Webhooks: Webhooks{webhook}})
		began := time.Now()
		causes := store.NewTable(o.Records, store.Schema[int]{Name: "cause"})
		err = causes.Edit(t.Context(), "a", func(tx *store.Tx[int]) {
			tx.Put(1)
			tx.Also(o.Add(TaskDead, tx.Now, []byte("{}")))
			tx.Also(o.Add(TaskDone, tx.Now, []byte("{}")))
		})
		time.Sleep(life + 2*time.Hour)
		o.Close()

		for i := 2; i < len(endpoint.calls); i++ {
			if gap, before := endpoint.calls[i].Sub(endpoint.calls[i-1]), endpoint.calls[i-1].Sub(endpoint.calls[i-2]); gap < before-2*due.PollInterval || gap > time.Hour+2*due.PollInterval {
				t.Errorf("call %d came after %v, and the one before after %v", i, gap, before)
			}
		}
		last := endpoint.calls[len(endpoint.calls)-1].Sub(began)
		left, _ := o.table.Count(t.Context(), toWebhook.index())
		dropped := run.CounterValue(o.Metrics.Events.WithLabelValues("webhook", "dropped"))
		if err != nil || last < life-time.Hour || last > life || len(endpoint.calls) > 50 || left != 0 || dropped != 1 {
			t.Errorf("%d calls, the last after %v; %d events left and %v dropped; %v", len(endpoint.calls), last, left, dropped, err)
		}
	})
}

func TestBadWebhookFlagsAreNamedAndNotQuoted(t *testing.T) {
	for says, flags := range map[string][3]string{
		"--webhook-url must": {"app.example.com/hunter2", "whsec_c2VjcmV0", "*"},
		"--webhook-secret":   {"https://app.example.com", "hunter2!", "*"},
		`"task.failed"`:      {"https://app.example.com", "c2VjcmV0", "task.failed"},
	} {
		if _, err := NewStandardWebhook(flags[0], flags[1:2], flags[2:]); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", flags, err)
		}
	}
}
