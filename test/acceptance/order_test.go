//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/test/harness"
)

// publishAll has a publisher on each node send its pushes one after another, all at the same time.
func publishAll(t *testing.T, nodes []*harness.Node, each int) {
	var publishers sync.WaitGroup
	for number, n := range nodes {
		publishers.Go(func() {
			for i := range each {
				r, err := n.Do(t.Context(), http.MethodPost, "/v1/pushes", object{"channel": "public:a", "id": fmt.Sprint(number, " ", i), "data": i})
				if err != nil || r.Status != http.StatusOK {
					t.Errorf("publish: %v %s", err, r.Body)
					return
				}
			}
		})
	}
	t.Cleanup(publishers.Wait)
}

// wantEachPublishersOrder checks that the ids are each publisher's, each once and in its order.
func wantEachPublishersOrder(t *testing.T, ids []string) {
	t.Helper()
	next := map[int]int{}
	for _, id := range ids {
		var publisher, i int
		_, _ = fmt.Sscan(id, &publisher, &i)
		equal(t, "after "+id, i, next[publisher])
		next[publisher]++
	}
}

func TestThreeNodesShowOneOrderForHTTPAndAMQP(t *testing.T) {
	t.Parallel()
	const each = 200
	cluster := harness.NewCluster(t)
	nodes := []*harness.Node{cluster.Start(), cluster.Start(), cluster.Start()}
	var sockets []*harness.Socket
	for _, n := range nodes {
		sockets = append(sockets, listen(n, "public:a"))
	}
	publishAll(t, nodes, each)
	rabbit := dialRabbit(t, cluster)
	for i := range each {
		rabbit.publish("push", amqp.Publishing{MessageId: fmt.Sprint("3 ", i)}, object{"channel": "public:a", "data": i})
	}

	orders := make([][]string, len(sockets))
	for i, s := range sockets {
		for range 4 * each {
			orders[i] = append(orders[i], s.Expect("push").ID)
		}
		equal(t, "frames past the last", kinds(s.Sync()), "")
		equal(t, "order", orders[i], orders[0])
	}
	wantEachPublishersOrder(t, orders[0])
}

func TestAClientResumesOnAnotherNodeInMidStream(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		const each = 300
		nodes := []*harness.Node{cluster.Start(), cluster.Start()}
		witness, s := listen(nodes[0], "public:a"), listen(nodes[1], "public:a")
		publishAll(t, nodes, each)
		var ids []string
		for i := range 2 * each {
			frame := s.Expect("push")
			equal(t, "push", frame.Raw, witness.Expect("push").Raw)
			if ids = append(ids, frame.ID); i%25 == 0 {
				s.Close()
				s = resume(nodes[i%2], "public:a", frame.Cursor)
				s.Expect("subscribed")
			}
		}
		wantEachPublishersOrder(t, ids)
	})
}
