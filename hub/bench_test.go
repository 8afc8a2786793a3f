//go:build linux

package hub_test

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/thump/thump/hub"
)

// BenchmarkBurst sends 128-byte messages to 1,000 subscribers on loopback: through a hub, and with
// one write a delivery. CPU and allocations are the whole process's, so they count the readers too.
func BenchmarkBurst(b *testing.B) {
	const subscribers, size = 1000, 128
	message := []byte(numbered(0, size))
	frame := append([]byte{0x81, 126, 0, size}, message...)

	b.Run("hub", func(b *testing.B) {
		r := newRig(b, "roomy", hub.Config{})
		clients := make([]net.Conn, subscribers)
		for i := range clients {
			clients[i] = r.connect("news").client.NetConn()
		}
		measureBursts(b, clients, frame, 1000, func() { r.Publish("news", hub.Options{}, message) })
	})

	b.Run("a write a delivery", func(b *testing.B) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			b.Fatal(err)
		}
		defer listener.Close()
		keep := func(conn net.Conn, err error) net.Conn {
			if err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { _ = conn.Close() })
			return conn
		}
		clients, sockets := make([]net.Conn, subscribers), make([]net.Conn, subscribers)
		for i := range clients {
			clients[i] = keep(net.Dial("tcp", listener.Addr().String()))
			sockets[i] = keep(listener.Accept())
		}
		measureBursts(b, clients, frame, 100, func() {
			for _, socket := range sockets {
				if _, err := socket.Write(frame); err != nil {
					b.Fatal(err)
				}
			}
		})
	})
}

// measureBursts times bursts of so many calls of publish, each of which must bring every client the frame.
func measureBursts(b *testing.B, clients []net.Conn, frame []byte, burst int, publish func()) {
	b.Helper()
	want := bytes.Repeat(frame, burst)
	buffers := make([][]byte, len(clients))
	for i := range buffers {
		buffers[i] = bytes.Clone(want) // so that their pages are mapped before the timing
	}
	cpu, allocations := usage(b)
	for b.Loop() {
		var readers sync.WaitGroup
		for i, client := range clients {
			readers.Go(func() {
				if _, err := io.ReadFull(client, buffers[i]); err != nil || !bytes.Equal(buffers[i], want) {
					b.Errorf("client %d did not get the burst: %v", i, err)
				}
			})
		}
		for range burst {
			publish()
		}
		readers.Wait()
	}
	cpuAfter, allocationsAfter := usage(b)
	deliveries := float64(b.N * burst * len(clients))
	b.ReportMetric(float64(cpuAfter-cpu)/deliveries, "cpu-ns/delivery")
	b.ReportMetric(float64(allocationsAfter-allocations)/deliveries, "allocs/delivery")
	b.ReportMetric(0, "ns/op")
}

func usage(b *testing.B) (cpu time.Duration, allocations uint64) {
	b.Helper()
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), memory.Mallocs
}

// BenchmarkIdleConnection reports the heap that an idle WebSocket with one subscription holds. The
// clients are bare file descriptors, which hold none.
func BenchmarkIdleConnection(b *testing.B) {
	const connections = 2000
	const handshake = "GET / HTTP/1.1\r\nHost: hub\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n" +
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
	heap := func() float64 {
		runtime.GC()
		runtime.GC() // which also empties the pools
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	r := newRig(b, "roomy", hub.Config{})
	server := netip.MustParseAddrPort(strings.TrimPrefix(r.url, "ws://"))
	clients := make([]int, 0, connections)
	defer func() {
		for _, fd := range clients {
			_ = syscall.Close(fd)
		}
	}()
	before := heap()
	for b.Loop() {
		for range connections {
			fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
			if err == nil {
				clients = append(clients, fd)
				err = syscall.Connect(fd, &syscall.SockaddrInet4{Addr: server.Addr().As4(), Port: int(server.Port())})
			}
			if err == nil {
				_, err = syscall.Write(fd, []byte(handshake))
			}
			if err != nil {
				b.Fatal(err)
			}
			conn := <-r.upgraded
			conn.Subscribe("news")
			conn.Start(ignorer{})
		}
	}
	b.ReportMetric((heap()-before)/float64(b.N*connections), "heap-bytes/connection")
	b.ReportMetric(0, "ns/op")
}

type ignorer struct{}

func (ignorer) Message([]byte) {}
func (ignorer) Closed()        {}
