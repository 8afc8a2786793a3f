package hub_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/thump/thump/hub"
)

// An odd size, so that a full socket stops in the middle of a frame.
const bulky = 50_001

// fill sends to a client that is not reading until so many bytes wait in the
// hub, and returns the number of messages.
func (r *rig) fill(p *peer, unsent int64) (count int) {
	for before := r.Stats().Unsent; r.Stats().Unsent-before < unsent; count++ {
		p.Send([]byte(numbered(count, bulky)))
		time.Sleep(time.Millisecond)
	}
	return count
}

func TestFrozenReaderIsClosedAndDelaysNobody(t *testing.T) {
	onEveryPath(t, hub.Config{MaxUnsent: 500_000}, func(t *testing.T, r *rig) {
		frozen := r.connect("t")
		others := r.crowd("t")
		count := 0
		for ; r.Stats().ClosedSlow == 0; count++ {
			r.Publish("t", hub.Options{}, []byte(numbered(count, bulky)))
			for _, p := range others {
				p.expect(numbered(count, bulky))
			}
		}
		receive(t, frozen.closed) // without its client reading
		got, _ := frozen.readUntilClose(4008)
		expectNumbered(t, got, bulky)
		if stats := r.Stats(); len(got) >= count || stats.ClosedSlow != 1 || stats.Connections != int64(len(others)) {
			t.Errorf("the frozen client got %d of %d; %+v", len(got), count, stats)
		}
	})
}

func TestEachProtocolHasItsOwnCodeForASlowClient(t *testing.T) {
	onEveryPath(t, hub.Config{MaxUnsent: 500_000}, func(t *testing.T, r *rig) {
		r.protocol.Store(&hub.Protocol{TooSlowCode: 4100})
		other, usual := r.connect("t"), r.connect("t")
		for count := 0; r.Stats().ClosedSlow < 2; count++ {
			r.Publish("t", hub.Options{}, []byte(numbered(count, bulky)))
			time.Sleep(time.Millisecond)
		}
		other.readUntilClose(4100)
		usual.readUntilClose(4008)
	})
}

func TestReaderThatThawsInTimeLosesNothing(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		p := r.connect()
		count := r.fill(p, 1<<20)
		ponged := false
		p.client.SetPongHandler(func(string) error { ponged = true; return nil })
		p.writeRaw(0x89, 0x80, 0, 0, 0, 0) // its pong must not land inside a frame
		p.write("after the ping")
		receive(t, p.messages)
		p.Close(4000, "")

		got, _ := p.readUntilClose(4000)
		expectNumbered(t, got, bulky)
		if len(got) != count || !ponged {
			t.Errorf("got %d of %d messages; pong: %v", len(got), count, ponged)
		}
	})
}

func TestFurthestBehindIsClosedWhenTheHubIsFull(t *testing.T) {
	onEveryPath(t, hub.Config{MaxUnsentTotal: 4 << 20}, func(t *testing.T, r *rig) {
		near, far := r.connect(), r.connect()
		r.fill(far, 3<<20)
		count := 0
		for ; r.Stats().ClosedSlow == 0 && r.Stats().Unsent <= 4<<20; count++ {
			near.Send([]byte(numbered(count, bulky)))
			time.Sleep(time.Millisecond)
		}
		near.Send([]byte(numbered(count, bulky)))
		receive(t, far.closed)
		far.readUntilClose(4008)
		for n := range count + 1 {
			near.expect(numbered(n, bulky))
		}
	})
}

func TestSharedBytesCountOnceTowardsTheTotal(t *testing.T) {
	onEveryPath(t, hub.Config{MaxUnsentTotal: 2 << 20}, func(_ *testing.T, r *rig) {
		peers := r.crowd("t")
		for n := range 25 {
			r.Publish("t", hub.Options{}, []byte(numbered(n, bulky)))
		}
		for _, p := range peers {
			for n := range 25 {
				p.expect(numbered(n, bulky))
			}
		}
	})
}

func TestDrainedPacesAReplayLargerThanTheLimit(t *testing.T) {
	const count = 100
	onEveryPath(t, hub.Config{MaxUnsent: 200_000}, func(t *testing.T, r *rig) {
		p := r.connect()
		done := make(chan error, 1)
		go func() {
			var err error
			for n := 0; n < count && err == nil; n++ {
				p.Send([]byte(numbered(n, bulky)))
				err = p.Drained(t.Context())
			}
			done <- err
		}()
		for n := range count {
			p.expect(numbered(n, bulky))
		}
		if err := receive(t, done); err != nil {
			t.Error(err)
		}
	})
}

func TestDrainedEndsWithItsContextOrTheConnection(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		p := r.connect()
		r.fill(p, 2<<20)
		done := make(chan error, 1)
		go func() { done <- p.Drained(t.Context()) }()

		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if err := p.Drained(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a deadline: %v", err)
		}
		_ = p.client.Close()
		if err := receive(t, done); !errors.Is(err, net.ErrClosed) {
			t.Errorf("once closed: %v", err)
		}
	})
}
