package hub_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/thump/thump/hub"
)

func TestAnExcludedConnectionGetsEverythingElseInOrder(t *testing.T) {
	for _, compress := range []bool{false, true} {
		t.Run(fmt.Sprint("compress ", compress), func(t *testing.T) {
			onEveryPath(t, hub.Config{Compress: compress}, func(t *testing.T, r *rig) {
				r.dialer.EnableCompression = compress
				peers := r.crowd("t")
				for i, p := range peers {
					p.SetName(fmt.Sprint("peer", i))
				}
				// Every third message excludes nobody, and the others each peer in turn: first with nothing in its place.
				const count = 300
				excluded := func(n int) int { return n / 3 % len(peers) }
				for n := range count {
					options := hub.Options{}
					if n%3 > 0 {
						options.Except = fmt.Sprint("peer", excluded(n))
					}
					if n%3 == 2 {
						options.Instead = fmt.Append(nil, "instead of ", n)
					}
					r.Publish("t", options, []byte(numbered(n, 500)), []byte("and its second"))
				}
				for i, p := range peers {
					for n := range count {
						if n%3 == 0 || excluded(n) != i {
							p.expect(numbered(n, 500))
							p.expect("and its second")
						} else if n%3 == 2 {
							p.expect(fmt.Sprint("instead of ", n))
						}
					}
				}
				r.Publish("t", hub.Options{}, []byte("end"))
				for _, p := range peers {
					p.expect("end")
				}
				want := uint64(2*count*len(peers) - 2*count*2/3 + len(peers))
				eventually(t, "only what was published counts as delivered", func() bool { return r.Stats().Deliveries == want })
			})
		})
	}
}

// readUntil returns the messages that come before the given one.
func (p *peer) readUntil(last string) (before []string) {
	p.t.Helper()
	for {
		_, text, err := p.client.ReadMessage()
		if err != nil {
			p.t.Fatal(err)
		}
		if string(text) == last {
			return before
		}
		before = append(before, string(text))
	}
}

func TestAClientThatIsBehindSkipsToTheLatestAndMissesWhatIsDroppable(t *testing.T) {
	onEveryPath(t, hub.Config{MaxUnsent: 1 << 20}, func(t *testing.T, r *rig) {
		const count, size = 8000, 1000
		slow := r.connect("price", "typing", "order")
		for n := range count {
			r.Publish("price", hub.Options{Delivery: hub.Latest}, []byte(numbered(n, size)))
			r.Publish("typing", hub.Options{Delivery: hub.Droppable}, []byte(numbered(-1, size)))
			if n%20 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
		r.Publish("order", hub.Options{}, []byte("shipped"))
		stats := r.Stats()
		stale := slow.readUntil("shipped")
		if !slices.Contains(stale, numbered(count-1, size)) {
			stale = append(stale, slow.readUntil(numbered(count-1, size))...)
		}
		if len(stale) > count/8 || stats.ClosedSlow > 0 {
			t.Errorf("%d stale messages came; %+v", len(stale), stats)
		}
	})
}

func TestAClientThatKeepsUpGetsEveryLatestAndDroppableMessage(t *testing.T) {
	r := newRig(t, "tcp", hub.Config{})
	p := r.connect("t")
	for n := range 30 {
		r.Publish("t", hub.Options{Delivery: hub.Delivery(n % 4)}, []byte(numbered(n, 100)))
		p.expect(numbered(n, 100))
	}
}

func TestNeitherKindOfLatestMessageDisplacesTheOther(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		slow := r.connect("a", "b", "c")
		slow.SetName("slow")
		count := r.fill(slow, 1<<20)
		value, volatile := hub.Options{Delivery: hub.Latest}, hub.Options{Delivery: hub.LatestVolatile}
		for n := range 3 {
			r.Publish("a", value, fmt.Append(nil, "value ", n))
			r.Publish("a", volatile, fmt.Append(nil, "volatile ", n))
			r.Publish("b", volatile, fmt.Append(nil, "volatile ", n))
			r.Publish("b", value, fmt.Append(nil, "value ", n))
			r.Publish("c", hub.Options{Delivery: hub.Latest, Except: "slow", Instead: fmt.Append(nil, "instead ", n)}, []byte("own"))
		}
		slow.Send([]byte("reliable"))
		if got := slow.readUntil("reliable"); len(got) != count {
			t.Errorf("%d messages came first, want %d", len(got), count)
		}
		slow.expect("value 2", "volatile 2", "volatile 2", "value 2", "instead 2")
	})
}
