// Centrifuge is a peer for the benchmark: a small server on the library that is Centrifugo's
// engine, with Thump's routes. It keeps history, and checks no key or token.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/centrifugal/centrifuge"
)

var (
	listen = flag.String("listen", "127.0.0.1:8000", "the `address` to serve")
	redis  = flag.String("redis", "", "the `address` of a Redis, which makes this a node of a cluster")
	tuned  = flag.Bool("tuned", false, "gather writes and keep buffers small, instead of Centrifugo's defaults")
)

func main() {
	flag.Parse()
	node, err := newNode()
	if err != nil {
		log.Fatal(err)
	}
	// The load does not answer this protocol's pings.
	config := centrifuge.WebsocketConfig{PingPongConfig: centrifuge.PingPongConfig{PingInterval: 25 * time.Second, PongTimeout: -1}}
	if *tuned {
		config.ReadBufferSize, config.UseWriteBufferPool, config.ProcessCommandsOffReadLoop = 512, true, true
	}
	sockets := centrifuge.NewWebsocketHandler(node, config)
	http.HandleFunc("GET /ws", func(w http.ResponseWriter, r *http.Request) {
		sockets.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), channelKey{}, r.URL.Query().Get("channel"))))
	})
	http.HandleFunc("POST /v1/pushes", func(w http.ResponseWriter, r *http.Request) {
		if err := publish(node, w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	http.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	log.Fatal(http.ListenAndServe(*listen, nil))
}

type channelKey struct{}

func newNode() (*centrifuge.Node, error) {
	node, err := centrifuge.New(centrifuge.Config{})
	if err != nil {
		return nil, err
	}
	if *redis != "" {
		shard, err := centrifuge.NewRedisShard(node, centrifuge.RedisShardConfig{Address: *redis})
		if err != nil {
			return nil, err
		}
		broker, err := centrifuge.NewRedisBroker(node, centrifuge.RedisBrokerConfig{Shards: []*centrifuge.RedisShard{shard}})
		if err != nil {
			return nil, err
		}
		node.SetBroker(broker)
	}
	node.OnConnecting(func(ctx context.Context, _ centrifuge.ConnectEvent) (centrifuge.ConnectReply, error) {
		reply := centrifuge.ConnectReply{
			Credentials:   &centrifuge.Credentials{},
			Subscriptions: map[string]centrifuge.SubscribeOptions{ctx.Value(channelKey{}).(string): {}},
		}
		if *tuned {
			reply.WriteDelay, reply.WriteWithTimer, reply.MaxMessagesInFrame = 50*time.Millisecond, true, -1
		}
		return reply, nil
	})
	return node, node.Run()
}

type push struct {
	Channel string
	Data    json.RawMessage
}

func publish(node *centrifuge.Node, w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	pushes := make([]push, 1)
	if bytes.HasPrefix(body, []byte("[")) {
		err = json.Unmarshal(body, &pushes)
	} else {
		err = json.Unmarshal(body, &pushes[0])
	}
	if err != nil {
		return err
	}
	positions := make([]centrifuge.StreamPosition, len(pushes))
	for i, p := range pushes {
		result, err := node.Publish(p.Channel, p.Data, centrifuge.WithHistory(1000, 10*time.Minute))
		if err != nil {
			return err
		}
		positions[i] = result.StreamPosition
	}
	return json.NewEncoder(w).Encode(positions)
}
