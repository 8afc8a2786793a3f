package mq

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestAnOutageHasOneLineAtEachEnd(t *testing.T) {
	var log strings.Builder
	h := newHealth(slog.New(slog.NewTextHandler(&log, nil)))
	consuming, publishing, jobs := h.add(condition{essential: true}), h.add(condition{essential: true}), h.add(condition{queue: "jobs"})
	cut, badPassword := errors.New("cut"), &amqp.Error{Code: amqp.AccessRefused}
	for i, step := range []struct {
		condition *condition
		err       error
		logs      string
	}{
		{consuming, nil, ""}, {publishing, nil, ""}, {jobs, nil, ""},
		{publishing, cut, `"rabbitmq is down" error=cut`},
		{consuming, cut, ""},
		{jobs, cut, ""},
		{consuming, badPassword, `"rabbitmq is down" error="Exception (403)`},
		{consuming, badPassword, ""},
		{consuming, nil, ""},
		{publishing, nil, "rabbitmq is back"},
		{jobs, cut, `is out of reach" queue=jobs error=cut`},
		{jobs, errConnecting, ""},
		{jobs, cut, ""},
		{jobs, nil, `is in reach again" queue=jobs`},
	} {
		log.Reset()
		step.condition.set(step.err)
		if lines := slices.Collect(strings.Lines(log.String())); len(lines) != min(len(step.logs), 1) || !strings.Contains(log.String(), step.logs) {
			t.Errorf("step %d logged %q, want %q", i, lines, step.logs)
		}
	}
}
