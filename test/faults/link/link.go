// Package link puts a Toxiproxy between a node and a broker, so that a test can
// cut, silence or slow that one link. It knows no protocol.
package link

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/Shopify/toxiproxy/v2/toxics"
	"github.com/rs/zerolog"

	"github.com/thump/thump/internal/testenv"
)

// A Link forwards the connections made to Addr. It ends with the test.
type Link struct {
	Addr string // 127.0.0.1:port

	t     testing.TB
	proxy *toxiproxy.Proxy
	ended chan struct{}

	mu      sync.Mutex
	delay   time.Duration
	silence chan struct{} // closed when a black hole ends; nil outside one
}

// New returns a sound link to the upstream address.
func New(t testing.TB, upstream string) *Link {
	t.Helper()
	addr, err := testenv.FreeAddr()
	testenv.Require(t, err)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	l := &Link{Addr: addr, t: t, proxy: toxiproxy.NewProxy(server, addr, addr, upstream), ended: make(chan struct{})}
	for _, direction := range []string{"upstream", "downstream"} {
		added, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(`{"type":"valve","stream":%q}`, direction)))
		testenv.Require(t, err)
		added.Toxic.(*valve).link = l
	}
	l.Mend()
	t.Cleanup(func() {
		l.Cut()
		close(l.ended)
	})
	return l
}

// Cut closes every connection, with what was under way, and refuses new ones.
func (l *Link) Cut() { l.proxy.Stop() }

// BlackHole lets nothing through, not even a close. As with TCP, what was sent
// meanwhile arrives after Mend, long after its sender may have given up.
func (l *Link) BlackHole() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.silence == nil {
		l.silence = make(chan struct{})
	}
}

// Slow delays each direction.
func (l *Link) Slow(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = delay
}

// Mend undoes Cut, BlackHole and Slow.
func (l *Link) Mend() {
	l.t.Helper()
	l.mu.Lock()
	if l.silence != nil {
		close(l.silence)
	}
	l.delay, l.silence = 0, nil
	l.mu.Unlock()
	if !l.proxy.Enabled {
		testenv.Require(l.t, l.proxy.Start())
	}
}

// hold returns when something that was sent at the given time may arrive.
func (l *Link) hold(sent time.Time) {
	l.mu.Lock()
	delay, silence := l.delay, l.silence
	l.mu.Unlock()
	if silence != nil {
		select {
		case <-silence:
		case <-l.ended:
		}
	}
	time.Sleep(time.Until(sent.Add(delay)))
}

// A valve is the one toxic of a link, and stays for good. Toxiproxy's own would
// have to be added and removed, which waits for ever on a connection whose
// reader has gone, and its "timeout" passes a close on.
type valve struct{ link *Link }

func init() { toxics.Register("valve", new(valve)) }

// GetBufferSize lets chunks wait side by side, so that a delay is not a limit on the rate.
func (*valve) GetBufferSize() int { return 1024 }

// Pipe implements [toxics.Toxic].
func (v *valve) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	for chunk := range stub.Input {
		v.link.hold(chunk.Timestamp)
		select {
		case stub.Output <- chunk:
		case <-v.link.ended:
		}
	}
	v.link.hold(time.Now())
}
