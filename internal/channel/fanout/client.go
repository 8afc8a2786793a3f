package fanout

import (
	"context"
	"slices"
	"sync"

	"github.com/thump/thump/internal/run"
)

// A Conn is what fanning out needs of a connection of the hub.
type Conn interface {
	Send(frames ...[]byte)
	Subscribe(topic string)
	Unsubscribe(topic string)
	Drained(context.Context) error
	HasRoom() bool
}

// A Client is a connection and the dialect that it speaks.
type Client struct {
	// ID is the connection's id, which is also its name in the hub.
	ID      string
	Conn    Conn
	Encoder Encoder

	mu   sync.Mutex
	pace *pacer // nil while there is no job
}

// Send sends messages to this client alone.
func (c *Client) Send(encode Encode) {
	frames := encodeFrames(c.Encoder, encode)
	defer frames.release()
	c.Conn.Send(frames.list...)
}

// A Job sends a client more than may wait for it at once, such as a replay of history. Each call
// reads and sends a little, about 64 KiB, and reports whether more is to come. It must hold nothing
// large between calls, so that a client that does not read costs no memory that the hub does not count.
type Job interface {
	Step(ctx context.Context) (more bool)
}

// A pacer holds the jobs of one client, which take turns.
type pacer struct {
	waiting []Job
	running Job // the job that is being stepped; nil if it was cancelled meanwhile
}

// Pace has the job stepped whenever the connection has little unsent, until the job is done or
// cancelled, the connection closes or the group stops. All of a client's jobs share one goroutine.
// A job that is given again is stepped at least once more.
func (c *Client) Pace(group *run.Group, job Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pace == nil {
		c.pace = new(pacer)
		group.Go(c.runJobs)
	}
	if !slices.Contains(c.pace.waiting, job) {
		c.pace.waiting = append(c.pace.waiting, job)
	}
}

// Cancel forgets a job. A step that has begun goes on.
func (c *Client) Cancel(job Job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.pace; p != nil {
		p.waiting = slices.DeleteFunc(p.waiting, func(other Job) bool { return other == job })
		if p.running == job {
			p.running = nil
		}
	}
}

func (c *Client) runJobs(ctx context.Context) {
	for more := true; more; {
		job := c.takeJob(c.Conn.Drained(ctx) == nil)
		more = job != nil && c.returnJob(job.Step(ctx))
	}
}

// takeJob returns nil, and ends the pacing, if there is no job or no way to send.
func (c *Client) takeJob(open bool) Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pace
	if !open || len(p.waiting) == 0 {
		c.pace = nil
		return nil
	}
	p.running = p.waiting[0]
	p.waiting = slices.Delete(p.waiting, 0, 1)
	return p.running
}

// returnJob puts the running job back in line if it is unfinished, and reports whether any job waits.
func (c *Client) returnJob(unfinished bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pace
	if unfinished && p.running != nil && !slices.Contains(p.waiting, p.running) {
		p.waiting = append(p.waiting, p.running)
	}
	p.running = nil
	if len(p.waiting) == 0 {
		c.pace = nil
	}
	return c.pace != nil
}
