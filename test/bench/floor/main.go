//go:build linux

// Floor is the least that a server could do for the benchmark: a bare loop that writes frames of
// Thump's size to a channel's sockets, behind net/http. It has no history, keys, pings or reading.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"
	"unsafe"

	"github.com/gorilla/websocket"
	"golang.org/x/sys/unix"
)

// runSize is how many bytes gather before a write.
const runSize = 64 << 10

type floor struct {
	gather time.Duration

	mu       sync.Mutex
	channels map[string][]int
	sockets  []int // of the latest push's channel, so gathering works with one channel only
	frames   []byte
	timer    *time.Timer
}

func main() {
	f := &floor{channels: map[string][]int{}}
	listen := flag.String("listen", "127.0.0.1:8000", "the `address` to serve")
	flag.DurationVar(&f.gather, "gather", 0, "write only when 64 KiB have gathered, or no push has come for this long")
	flag.Parse()
	f.timer = time.AfterFunc(f.gather, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.writeLocked()
	})
	http.HandleFunc("GET /ws", f.subscribe)
	http.HandleFunc("POST /v1/pushes", f.publish)
	http.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, nil))
}

// subscribe keeps only a blocking descriptor, which Go's poller does not watch.
func (f *floor) subscribe(w http.ResponseWriter, r *http.Request) {
	ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer ws.Close()
	raw, err := ws.NetConn().(*net.TCPConn).SyscallConn()
	check(err)
	var fd int
	check(raw.Control(func(original uintptr) { fd, err = unix.Dup(int(original)) }))
	check(err)
	check(unix.SetNonblock(fd, false))

	f.mu.Lock()
	defer f.mu.Unlock()
	channel := r.URL.Query().Get("channel")
	f.channels[channel] = append(f.channels[channel], fd)
	check(ws.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"type":"subscribed","channel":%q}`, channel)))
}

func (f *floor) publish(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	check(err)
	// The load sends {"channel":"…","data":…}, which is also the end of the frame.
	channel, _, _ := bytes.Cut(bytes.TrimPrefix(body, []byte(`{"channel":"`)), []byte(`"`))
	message := append([]byte(`{"type":"push","cursor":"AAAAAAAAAAAAAAA","id":"AAAAAAAAAAAAAAAAAAAAAAAAAA",`), body[1:]...)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.sockets = f.channels[string(channel)]
	f.frames = append(binary.BigEndian.AppendUint16(append(f.frames, 0x81, 126), uint16(len(message))), message...)
	if f.gather == 0 || len(f.frames) >= runSize {
		f.writeLocked()
	} else {
		f.timer.Reset(f.gather)
	}
}

func (f *floor) writeLocked() {
	for _, fd := range f.sockets {
		for rest := f.frames; len(rest) > 0; {
			n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)), unix.MSG_NOSIGNAL, 0, 0)
			if errno == 0 {
				rest = rest[n:]
			} else if errno != unix.EINTR {
				log.Fatal(errno)
			}
		}
	}
	f.frames = f.frames[:0]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
