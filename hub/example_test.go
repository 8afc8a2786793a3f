package hub_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/thump/thump/hub"
)

// A chatter passes on what its client says to the whole room.
type chatter struct{ hub *hub.Hub }

func (c chatter) Message(text []byte) { c.hub.Publish("room", hub.Options{}, text) }
func (chatter) Closed()               {}

// A chat room.
func Example() {
	h := hub.New(hub.Config{})
	defer h.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A real server checks the Origin and the user here.
		conn, err := h.Upgrade(w, r, hub.Protocol{})
		if err != nil {
			return
		}
		conn.Send([]byte("welcome"))
		conn.Subscribe("room")
		conn.Start(chatter{h})
	}))
	defer server.Close()

	client, _, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http"), nil)
	if err != nil {
		log.Print(err)
		return
	}
	defer client.Close()
	_ = client.WriteMessage(websocket.TextMessage, []byte("hello, room"))
	for range 2 {
		_, text, _ := client.ReadMessage()
		fmt.Println(string(text))
	}
	// Output:
	// welcome
	// hello, room
}
