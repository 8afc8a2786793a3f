package hub_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/thump/thump/hub"
)

func TestMessagesOfEverySizeArriveWhole(t *testing.T) {
	onEveryPath(t, hub.Config{Compress: true}, func(_ *testing.T, r *rig) {
		plain := r.connect("t")
		r.dialer.EnableCompression = true
		deflating := r.connect("t")

		var want []string
		var batch [][]byte
		for _, size := range []int{0, 1, 125, 126, 127, 128, 65535, 65536, 300_000, 2} {
			want = append(want, strings.Repeat("x", size))
			batch = append(batch, []byte(want[len(want)-1]))
		}
		r.Publish("t", hub.Options{}, batch...)
		plain.Send(batch...)
		deflating.Send(batch...)
		for _, message := range batch {
			clear(message) // the hub has its own copies
		}
		plain.expect(slices.Repeat(want, 2)...)
		deflating.expect(slices.Repeat(want, 2)...)
	})
}

// Whatever the calls, a connection gets what a list appended to in call order
// would hold. Its topic swings between few subscribers and many.
func TestConnectionSeesCallsInOrder(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		peers := r.crowd("t")
		subscribed := slices.Repeat([]bool{true}, len(peers))
		want := make([][]string, len(peers))
		for step := range 3000 {
			i, text := random.IntN(len(peers)), strconv.Itoa(step)
			switch random.IntN(10) {
			case 0, 1:
				peers[i].Subscribe("t")
				subscribed[i] = true
			case 2:
				peers[i].Unsubscribe("t")
				subscribed[i] = false
			case 3:
				peers[i].Send([]byte(text))
				want[i] = append(want[i], text)
			default:
				r.Publish("t", hub.Options{}, []byte(text))
				r.Publish("unheard", hub.Options{}, []byte(text))
				for j := range peers {
					if subscribed[j] {
						want[j] = append(want[j], text)
					}
				}
			}
		}
		for i, p := range peers {
			p.Close(4000, "")
			if got, _ := p.readUntilClose(4000); !slices.Equal(got, want[i]) {
				t.Fatalf("connection %d got\n%v, want\n%v", i, got, want[i])
			}
		}
	})
}

func TestConcurrentPublishersAreSeenInOneOrder(t *testing.T) {
	const publishers, each = 4, 300
	onEveryPath(t, hub.Config{}, func(t *testing.T, r *rig) {
		peers := r.crowd("t")
		churner := r.connect()
		var wg sync.WaitGroup
		defer wg.Wait()
		for publisher := range publishers {
			wg.Go(func() {
				for n := range each {
					r.Publish("t", hub.Options{}, fmt.Appendf(nil, "%d %d", publisher, n))
					churner.Subscribe("t")
					churner.Unsubscribe("t")
				}
			})
		}

		var order []string
		var next [publishers]int
		for range publishers * each {
			text := peers[0].read()
			publisher := text[0] - '0'
			if want := fmt.Sprintf("%d %d", publisher, next[publisher]); text != want {
				t.Fatalf("got %q, want %q", text, want)
			}
			next[publisher]++
			order = append(order, text)
		}
		for _, p := range peers[1:] {
			p.expect(order...)
		}
	})
}

func TestLastMessageOfEachBurstNeedsNoOtherToFollow(t *testing.T) {
	onEveryPath(t, hub.Config{}, func(_ *testing.T, r *rig) {
		peers := r.crowd("t")
		for n := range 50 {
			r.Publish("t", hub.Options{}, []byte(numbered(n, 10)))
			for _, p := range peers {
				p.expect(numbered(n, 10))
			}
		}
	})
}

func TestBatchTakesOneWriteASubscriber(t *testing.T) {
	noPings := hub.Config{PingInterval: 24 * time.Hour} // they are writes too
	onEveryPath(t, noPings, func(t *testing.T, r *rig) {
		peers := r.crowd("t")
		subscribers := uint64(len(peers))
		eventually(t, "the handshakes are counted", func() bool { return r.Stats().Writes == subscribers })

		r.Publish("t", hub.Options{}, slices.Repeat([][]byte{[]byte("hello")}, 100)...)
		eventually(t, "all is delivered", func() bool {
			stats := r.Stats()
			return stats.Deliveries == 100*subscribers && stats.Writes == 2*subscribers
		})
	})
}
