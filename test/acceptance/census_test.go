//go:build unix

package acceptance

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/thump/thump/test/harness"
)

type channelCount struct {
	Channel     string
	Subscribers int
}

// askEveryNode repeats a request until no node was too slow to be counted in its answer.
func askEveryNode(t testing.TB, n *harness.Node, path string) (r harness.Response) {
	t.Helper()
	harness.Eventually(t, "every node to answer "+path, func() bool {
		r = n.Get(path).Want(http.StatusOK)
		return r.Object()["unanswered"] == nil
	})
	return r
}

func countOf(t testing.TB, n *harness.Node, channel string) (count channelCount) {
	t.Helper()
	askEveryNode(t, n, "/v1/channels/"+url.PathEscape(channel)).Decode(&count)
	return count
}

func awaitSubscribers(t testing.TB, n *harness.Node, channel string, want int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(want, " subscribers"), func() bool { return countOf(t, n, channel).Subscribers == want })
}

// channelsOf returns a list as "name=subscribers …", and the query for its next page.
func channelsOf(t testing.TB, n *harness.Node, query string) (list, next string) {
	var page struct {
		Channels []channelCount
		Next     string
	}
	askEveryNode(t, n, "/v1/channels?"+query).Decode(&page)
	for _, c := range page.Channels {
		list += fmt.Sprint(c.Channel, "=", c.Subscribers, " ")
	}
	return strings.TrimSpace(list), page.Next
}

// listenToMany subscribes to the channels with the numbers from first to before end.
func listenToMany(n *harness.Node, prefix string, first, end int) {
	var sockets []*harness.Socket
	for ; first < end; first += 100 {
		query := url.Values{}
		for i := first; i < min(first+100, end); i++ {
			query.Add("channel", fmt.Sprintf("%s%06d", prefix, i))
		}
		sockets = append(sockets, n.Dial(query.Encode()))
	}
	for _, s := range sockets {
		s.Sync()
	}
}

func TestChannelsAreCountedAndListed(t *testing.T) {
	flags := []string{configFlag(t, `keys: [{name: shop, key: `+shopKey+`, can: [read], channels: ["public:shop:*", "@me"]}]`)}
	onPair(t, flags, subscribersAreCountedOnEveryNode, theTopCountsAllNodes, aKeySeesOnlyItsChannels, badChannelQueriesAreRefused)
}

const shopKey = "shop-key-0123456789abcdef0123456789abcdef"

func subscribersAreCountedOnEveryNode(p pair) {
	const channel = "public:a/b 中%"
	equal(p, "unused", string(askEveryNode(p, p.a, "/v1/channels/unused").Body), `{"channel":"unused","subscribers":0}`+"\n")
	listen(p.a, channel)
	again, gone := listen(p.b, channel), listen(p.b, channel)
	subscribe(again, channel)
	equal(p, "count", countOf(p, p.a, channel), channelCount{Channel: channel, Subscribers: 3})
	gone.Close()
	awaitSubscribers(p, p.a, channel, 2)

	signIn(p.b, p.name("u"))
	if countOf(p, p.a, "@all").Subscribers == 0 {
		p.Error("@all has no subscriber")
	}
	if list, _ := channelsOf(p, p.a, "prefix=@"); !strings.HasPrefix(list, "@all=") || strings.Contains(list, " ") {
		p.Errorf("listed %s", list)
	}
}

func theTopCountsAllNodes(p pair) {
	listenToMany(p.a, "public:top:", 0, 300)
	listenToMany(p.b, "public:top:", 299, 600)
	top, _ := channelsOf(p, p.a, "prefix=public:top:&sort=subscribers&limit=2")
	equal(p, "top", top, "public:top:000299=2 public:top:000000=1")

	first, next := channelsOf(p, p.a, "prefix=public:top:&limit=299")
	second, _ := channelsOf(p, p.b, "prefix=public:top:&limit=2&after="+next)
	equal(p, "first page", strings.Count(first, "=1"), 299)
	equal(p, "second page", second, "public:top:000299=2 public:top:000300=1")

	harness.Eventually(p, "a busy channel", func() bool {
		p.a.Publish("public:top:000400", 1)
		body := string(p.a.Get("/v1/channels?prefix=public:top:&sort=rate&limit=1").Body)
		return strings.Contains(body, `{"channel":"public:top:000400","subscribers":1,"pushes_per_second":`) && !strings.Contains(body, `second":0}`)
	})
}

func aKeySeesOnlyItsChannels(p pair) {
	listen(p.b, "public:shop:1")
	listen(p.b, "public:secret")
	s := signIn(p.b, p.name("u"))
	s.Send(object{"type": "subscribe", "channel": "secret"})
	s.Expect("error")
	p.b.APIKey = shopKey
	equal(p, "entries", len(awaitTimeline(p, p.b, p.name("u"), 1)), 1)

	p.a.APIKey = shopKey
	list, _ := channelsOf(p, p.a, "sort=subscribers")
	equal(p, "list", list, "public:shop:1=1")
	refused(p, p.a.Get("/v1/channels/public:secret"), http.StatusForbidden, "forbidden", "public:secret")
}

func badChannelQueriesAreRefused(p pair) {
	for path, says := range map[string]string{
		"?sort=size": "name, subscribers or rate", "?prefix=chat:*": "not a pattern", "?prefix=%FF": "UTF-8", "?limit=0": "limit",
		"?after=x": "earlier page", "?sort=rate&after=MTph": "only with sort=name", "/@me": "/v1/users/", "/chat:*": "patterns",
	} {
		refused(p, p.a.Get("/v1/channels"+path), http.StatusBadRequest, "invalid", says)
	}
}

// threeListeningNodes returns nodes that each have one subscriber of public:a. The last is named c.
func threeListeningNodes(t *testing.T) (a, b, c *harness.Node) {
	cluster := harness.NewCluster(t)
	a, b, c = cluster.Start(), cluster.Start(), cluster.Start("--node-name=c")
	for _, n := range []*harness.Node{a, b, c} {
		listen(n, "public:a")
	}
	awaitSubscribers(t, a, "public:a", 3)
	return a, b, c
}

// namesC reports whether a's count and b's list both leave out c's subscriber, and say so.
func namesC(a, b *harness.Node) bool {
	return strings.Contains(string(a.Get("/v1/channels/public:a").Body), `"subscribers":2,"unanswered":["c"]`) &&
		strings.Contains(string(b.Get("/v1/channels?sort=subscribers").Body), `"subscribers":2,"pushes_per_second":0}],"unanswered":["c"]`)
}

func TestANodeThatDoesNotAnswerIsNamedUntilItsLeaseEnds(t *testing.T) {
	t.Parallel()
	a, b, c := threeListeningNodes(t)
	// On a slow machine the lease may end before the questions are asked. Then c gets a new one first.
	harness.Eventually(t, "the frozen node to be named", func() bool {
		c.Thaw()
		awaitSubscribers(t, a, "public:a", 3)
		c.Freeze()
		return namesC(a, b)
	})
	awaitSubscribers(t, a, "public:a", 2)
	c.Thaw()
	awaitSubscribers(t, a, "public:a", 3)
}

// BenchmarkListingChannels lists from 100,000 channels on two nodes. They have one subscriber each,
// so that the top by subscribers must compare them all.
func BenchmarkListingChannels(b *testing.B) {
	cluster := harness.NewCluster(b, "--ping-interval=1h")
	nodes := []*harness.Node{cluster.Start(), cluster.Start()}
	for i, n := range nodes {
		listenToMany(n, "public:room:", i*50_000, (i+1)*50_000)
	}
	for _, query := range []string{"/public:room:077777", "?sort=name&limit=1000", "?sort=rate&limit=1000", "?sort=subscribers&limit=1000"} {
		b.Run(query[1:], func(b *testing.B) {
			n := nodes[0].For(b)
			before := n.Metric("go_memstats_alloc_bytes_total")
			for b.Loop() {
				if body := string(n.Get("/v1/channels" + query).Want(http.StatusOK).Body); strings.Contains(body, "unanswered") {
					b.Fatal("a node did not answer")
				}
			}
			b.ReportMetric((n.Metric("go_memstats_alloc_bytes_total")-before)/float64(b.N)/(1<<20), "MiB-allocated/op")
		})
	}
}
