package bench

import (
	"bytes"
	"fmt"
)

// streamRequest begins the request for an event stream.
func streamRequest(to node, w wish) []byte {
	ids := 0
	if w.eventIDs {
		ids = 1
	}
	return fmt.Appendf(nil, "GET %s/sse?ids=%d&%s HTTP/1.1\r\nHost: %s\r\n", to.url.EscapedPath(), ids, w.query, to.url.Host)
}

// bufferedEvent is [socket.buffered] for an event stream. The load's pushes are one line each.
// A node's chunks hold whole events, so the lines that frame them are skipped like any other.
func (s *socket) bufferedEvent() ([]byte, error) {
	for {
		end := bytes.IndexByte(s.unread, '\n')
		if end < 0 {
			return nil, nil
		}
		message, isData := bytes.CutPrefix(s.unread[:end], []byte("data: "))
		s.unread = s.unread[end+1:]
		switch {
		case !isData:
		case bytes.HasPrefix(message, []byte(`{"type":"close"`)):
			return nil, unexpected(message)
		default:
			return message, nil
		}
	}
}
