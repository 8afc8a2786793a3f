package mq

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	headerFormat     = "x-thump-format"
	headerDue        = "x-thump-due" // Unix time in microseconds
	headerMaxRetries = "x-thump-max-retries"
	headerRetries    = "x-thump-retries" // only on a retry that had to be postponed

	headerForwardedKey = "x-thump-key" // the routing key of a message that was forwarded

	foreignRetries = 5 // for a message with no envelope
)

// format is the version of every header that this package writes.
const format int64 = 1

// An envelope is what travels with a job, in its headers.
type envelope struct {
	due        time.Time // zero with no delay, so that no clock can hold the job back
	maxRetries int
	retries    int // those that x-death does not show, because the job was published anew
}

func newEnvelope(job Job, now time.Time) envelope {
	env := envelope{maxRetries: job.MaxRetries}
	if job.Delay > 0 {
		env.due = now.Add(job.Delay).Add(time.Microsecond - 1).Truncate(time.Microsecond)
	}
	return env
}

func (e envelope) headers() amqp.Table {
	headers := amqp.Table{headerFormat: format, headerMaxRetries: int64(e.maxRetries)}
	if !e.due.IsZero() {
		headers[headerDue] = e.due.UnixMicro()
	}
	if e.retries > 0 {
		headers[headerRetries] = int64(e.retries)
	}
	return headers
}

func readEnvelope(headers amqp.Table) (envelope, error) {
	version, ours := headers[headerFormat]
	if !ours {
		return envelope{maxRetries: foreignRetries}, nil
	}
	if version != format {
		return envelope{}, fmt.Errorf("header %s is %v, and this release reads only format %d", headerFormat, version, format)
	}
	maxRetries, ok := headers[headerMaxRetries].(int64)
	if !ok {
		return envelope{}, fmt.Errorf("header %s is not a 64-bit integer", headerMaxRetries)
	}
	retries, _ := headers[headerRetries].(int64)
	env := envelope{maxRetries: int(maxRetries), retries: int(max(retries, 0))}
	if value, delayed := headers[headerDue]; delayed {
		due, ok := value.(int64)
		if !ok {
			return envelope{}, fmt.Errorf("header %s is not a 64-bit integer", headerDue)
		}
		env.due = time.UnixMicro(due)
	}
	return env, nil
}
