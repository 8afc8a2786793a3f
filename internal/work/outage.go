package work

import (
	"log/slog"
	"sync"
)

// An Outage follows one dependency, and logs a line when it goes and a line when it returns.
type Outage struct {
	Log  *slog.Logger
	Name string

	mu  sync.Mutex
	err error
}

// Note records how the latest use of the dependency went.
func (o *Outage) Note(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err != nil && o.err == nil:
		o.Log.Error(o.Name+" is down", "error", err)
	case err == nil && o.err != nil:
		o.Log.Info(o.Name + " is back")
	}
	o.err = err
}

// Err returns what was noted last.
func (o *Outage) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}
