package hub

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
)

// A Protocol is what differs between the kinds of client that share a hub.
type Protocol struct {
	// Subprotocol is accepted if the client offers it.
	Subprotocol string
	// TooSlowCode closes a client that falls too far behind. The default is 4008.
	TooSlowCode uint16
}

// noWriteBuffers keeps gorilla from giving each connection a write buffer. It
// stays empty, because gorilla frames no messages here.
var noWriteBuffers sync.Pool

// Upgrade turns an HTTP request into a connection, on which the caller must
// call [Conn.Start]. The HTTP handler should then return, which frees its
// buffers. Upgrade accepts any Origin: checking that is the caller's job. On an
// error it has answered the request.
func (h *Hub) Upgrade(w http.ResponseWriter, r *http.Request, protocol Protocol) (*Conn, error) {
	upgrader := websocket.Upgrader{
		WriteBufferPool:   &noWriteBuffers,
		CheckOrigin:       func(*http.Request) bool { return true },
		Error:             refuse,
		EnableCompression: h.config.Compress && slices.ContainsFunc(headerItems(r, "Sec-Websocket-Extensions"), isUsableDeflate),
	}
	// Left to pick the subprotocol, gorilla would read only the header's first line, and keep
	// all of that line in memory, with any token in it.
	var answer http.Header
	if slices.Contains(headerItems(r, "Sec-Websocket-Protocol"), protocol.Subprotocol) {
		answer = http.Header{"Sec-Websocket-Protocol": {protocol.Subprotocol}}
	}
	wire := new(wire)
	ws, err := upgrader.Upgrade(hijacker{w, wire}, r, answer)
	if err != nil {
		return nil, fmt.Errorf("hub: %w", err)
	}
	c := h.newConn(wire.Conn)
	c.tooSlowCode = cmp.Or(protocol.TooSlowCode, closeTooSlow)
	c.deflate = bytes.Contains(wire.handshake, []byte("permessage-deflate;"))
	return h.launch(c, wire.attach(c, ws))
}

func refuse(w http.ResponseWriter, _ *http.Request, status int, reason error) {
	w.Header().Set("Sec-WebSocket-Version", "13")
	http.Error(w, reason.Error(), status)
}

// A hijacker hands gorilla a wire in place of the socket.
type hijacker struct {
	http.ResponseWriter
	wire *wire
}

func (h hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	socket, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.wire.Conn, h.wire.input = socket, buffers.Reader
	return h.wire, buffers, nil
}

// headerItems returns the items of a header that is a list, on one line or several.
func headerItems(r *http.Request, name string) (items []string) {
	for _, line := range r.Header[name] {
		for item := range strings.SplitSeq(line, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// isUsableDeflate checks the parameters of an offered extension, which gorilla ignores. It declines
// what is unknown, invalid or repeated (RFC 7692, section 7). It also declines
// server_max_window_bits: deflated runs are shared, so all have the same window.
func isUsableDeflate(offer string) bool {
	parts := strings.Split(offer, ";")
	var seen []string
	for _, parameter := range parts[1:] {
		name, value, hasValue := strings.Cut(parameter, "=")
		name = strings.TrimSpace(name)
		valid := false
		switch name {
		case "server_no_context_takeover", "client_no_context_takeover":
			valid = !hasValue
		case "client_max_window_bits":
			bits, _ := strconv.Atoi(strings.Trim(value, "\" \t"))
			valid = !hasValue || bits >= 8 && bits <= 15
		}
		if !valid || slices.Contains(seen, name) {
			return false
		}
		seen = append(seen, name)
	}
	return strings.TrimSpace(parts[0]) == "permessage-deflate"
}
