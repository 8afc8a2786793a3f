package run

import (
	"log/slog"
	"sync"
	"time"
)

// An Outage follows one thing that can fail, such as a broker, a queue or a webhook. It logs one
// line when that goes and one when it returns, however many uses fail in between.
type Outage struct {
	Log *slog.Logger
	// Down and Back are the messages of the two lines.
	Down, Back string
	// Settle is how long after a failure a success must come to count as the return. It is for
	// something that may fail some uses and not others, as a full disk does.
	Settle time.Duration
	// Permanent, which may be nil, tells the failures that waiting will not fix. The first of them
	// gets a line even in an outage, or a wrong password could hide behind "connection refused".
	Permanent func(error) bool

	mu              sync.Mutex
	err             error
	lastFailure     time.Time // zero outside an outage
	loggedPermanent bool      // in this outage
}

// Note records how the latest use went.
func (o *Outage) Note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err != nil:
		permanent := o.Permanent != nil && o.Permanent(err)
		if o.lastFailure.IsZero() || permanent && !o.loggedPermanent {
			o.Log.Error(o.Down, "error", err)
			o.loggedPermanent = permanent
		}
		o.lastFailure = time.Now()
	case !o.lastFailure.IsZero() && time.Since(o.lastFailure) >= o.Settle:
		o.lastFailure = time.Time{}
		o.Log.Info(o.Back)
	}
	o.err = err
}

// Err returns what was noted last.
func (o *Outage) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Ongoing reports whether the first line has been logged, and the second has not.
func (o *Outage) Ongoing() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.lastFailure.IsZero()
}
