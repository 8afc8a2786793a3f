package native

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session"
)

// An answer takes the place of a socket for one posted frame. It implements [socket] and [fanout.Conn].
type answer struct {
	done chan struct{} // closed once frames or err is complete, after which neither changes

	mu       sync.Mutex
	complete bool
	frames   [][]byte
	err      error
}

var taskEndStart = frame("task_end")

// Send collects frames up to the reply, which only a task_end can precede.
func (a *answer) Send(frames ...[]byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, frame := range frames {
		if a.complete {
			return
		}
		a.frames = append(a.frames, slices.Clone(frame))
		if !bytes.HasPrefix(frame, taskEndStart) {
			a.completeLocked(nil)
		}
	}
}

func (a *answer) SendControl(frames ...[]byte) { a.Send(frames...) }

// Close refuses the request.
func (a *answer) Close(code int, reason string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.complete:
	case code == closeCodes[session.OverRate]:
		a.completeLocked(model.Limit.Errorf("%s", reason))
	case code == closeCodes[session.TryAgain]:
		a.completeLocked(model.Unavailable.Errorf("%s", reason))
	default:
		a.completeLocked(model.Unauthorized.Errorf("%s", reason))
	}
}

func (a *answer) completeLocked(err error) {
	a.complete, a.err = true, err
	close(a.done)
}

func (*answer) Subscribe(string)              {}
func (*answer) Unsubscribe(string)            {}
func (*answer) Drained(context.Context) error { return nil }
func (*answer) HasRoom() bool                 { return true }
func (*answer) CloseStatus() (int, string)    { return 0, "" }
