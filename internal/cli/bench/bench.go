// Package bench puts load on a running server through its public interfaces, verifies all that
// arrives, and measures it. It starts no server and knows nothing of how one works inside.
package bench

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thump/thump/client"
)

// A Target is the server under load.
type Target struct {
	// URLs are its nodes. Connections and publishers are dealt out among them in turn.
	URLs   []string
	APIKey string
	// PIDs are its processes, if they are on this machine. Without them there are no figures of CPU or memory.
	PIDs    []int
	TLS     *tls.Config
	Dialect Dialect
}

// A Dialect says how a server differs from Thump, which is the zero value. Only [Pushes] speaks one.
type Dialect struct {
	// Hello is sent after the handshake.
	Hello string
	// Subscribed is text that only the message that confirms a subscription contains.
	Subscribed string
	// Bare says that the handshake confirms the subscription, and that a request has its channel in
	// the query and its data as the body.
	Bare bool
	// NoUsers says that a push to a list of users goes to one channel instead.
	NoUsers bool
}

// Work is one kind of load.
type Work interface {
	// Check says what is wrong with the settings.
	Check() error
	do(context.Context, *run) error
}

// Progress is told how far a step has come, a few times a second.
type Progress func(step string, done, total int64)

// Run does the work, until ctx ends at the latest. Anything lost, repeated, changed or out of
// order is an error. progress may be nil.
func Run(ctx context.Context, target Target, work Work, progress Progress) (Figures, error) {
	if err := work.Check(); err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: target.TLS, MaxIdleConnsPerHost: concurrentDials}
	defer transport.CloseIdleConnections()
	r := &run{Target: target, name: "bench-" + strings.ToLower(rand.Text()[:6]), http: &http.Client{Transport: transport}, began: time.Now()}
	if err := r.findNodes(); err != nil {
		return nil, err
	}
	if _, err := r.usage(); err != nil {
		return nil, err
	}

	r.begin("starting", 0)
	group, working := errgroup.WithContext(ctx)
	working, finish := context.WithCancelCause(working)
	r.group, r.ctx = group, working
	if progress != nil {
		r.background(func() error { return r.report(working, progress) })
	}
	r.background(func() error {
		err := work.do(working, r)
		if err == nil {
			finish(errFinished)
		}
		return err
	})
	err := group.Wait()
	finish(nil)
	if ctx.Err() != nil && !errors.Is(context.Cause(working), errFinished) {
		s := r.step.Load()
		return nil, fmt.Errorf("%s had reached %d of %d: %w", s.name, s.done.Load(), s.total, context.Cause(ctx))
	}
	if err != nil {
		return nil, err
	}
	return r.figures, nil
}

var errFinished = errors.New("the work is finished")

// A run is one call of Run.
type run struct {
	Target
	name  string // is in the name of every channel and user, so that runs share none
	began time.Time
	http  *http.Client
	nodes []node

	ctx   context.Context // ends with the work, or with the first fault
	group *errgroup.Group

	step    atomic.Pointer[step]
	figures Figures // owned by Work.do
}

type node struct {
	*client.Client
	url *url.URL
}

func (r *run) findNodes() error {
	if len(r.URLs) == 0 {
		return errors.New("the target has no URL")
	}
	for _, address := range r.URLs {
		c, err := client.New(client.Config{URL: address, APIKey: r.APIKey, Retries: -1, HTTPClient: r.http})
		if err != nil {
			return err
		}
		u, _ := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/")) // the client has checked it
		r.nodes = append(r.nodes, node{c, u})
	}
	return nil
}

func (r *run) node(i int) node { return r.nodes[i%len(r.nodes)] }

// background runs f until the run ends. Its error fails the run, unless the ending caused it.
func (r *run) background(f func() error) {
	r.group.Go(func() error {
		if err := f(); r.ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// now returns the time since the run began, which unlike a time.Time fits an atomic integer.
func (r *run) now() time.Duration { return time.Since(r.began) }

// each calls do for 0 to count-1, with up to atOnce calls at a time. It stops at the first error.
func each(ctx context.Context, count, atOnce int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(count, atOnce) {
		group.Go(func() error {
			for i := int(next.Add(1) - 1); i < count; i = int(next.Add(1) - 1) {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func checkRange[T int | float64 | time.Duration](flag string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", flag, least, most, value)
}
