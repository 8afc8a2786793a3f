//go:build unix && long

package acceptance

import (
	"net/http"
	"testing"

	"github.com/thump/thump/test/harness"
)

// In these tests a client must be back within run.Timers.OfflineGrace, or the test waits out a lease.

func TestAReloadOrARollingRestartSendsNoOfflineEvent(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		hook := newEndpoint(t, "user.*")
		a, b := cluster.Start(hook.flags...), cluster.Start(hook.flags...)
		signIn(a, "stays").Close()
		awaitConnections(t, b, "stays", 0)
		s := signIn(a, "stays")
		hook.await("user.online stays")

		a.Stop()
		equal(t, "close code", s.Closed(), 1012)
		if cluster.IsSingle() {
			a.Restart()
		}
		signIn(b, "stays")
		// An offline event for the first user would come before this one's.
		signIn(b, "goes").Close()
		hook.await("user.offline goes", "user.online goes", "user.online stays")
	})
}

func TestTheUsersOfAKilledNodeLeaveUnlessTheyHaveAnotherTab(t *testing.T) {
	t.Parallel()
	const channel = "presence:a"
	hook := newEndpoint(t, "user.offline")
	cluster := harness.NewCluster(t, hook.flags...)
	doomed, survivor := cluster.Start("--node-name=doomed"), cluster.Start("--node-name=survivor")
	subscribe(signIn(doomed, "gone", channel), channel)
	subscribe(signIn(doomed, "tabs", channel), channel)
	s := signIn(survivor, "tabs", channel)
	subscribe(s, channel)
	contains(t, string(survivor.Get("/v1/nodes").Body), `"doomed"`)

	doomed.Kill()
	equal(t, "who left", s.Expect("leave").User, "gone")
	hook.await("user.offline gone")
	equal(t, "members", members(survivor, channel), `{"members":[{"user":"tabs"}]}`)
	awaitConnections(t, survivor, "tabs", 1)
	equal(t, "nodes", len(survivor.Get("/v1/nodes").Object()["nodes"].([]any)), 1)
}

func TestASingleNodeTellsWhoWentWithItsCrash(t *testing.T) {
	t.Parallel()
	hook := newEndpoint(t, "user.offline")
	n := harness.Single(t, hook.flags...)
	signIn(n, "gone")
	signIn(n, "back")
	n.Kill()
	n.Restart()
	signIn(n, "back")
	hook.await("user.offline gone")
	awaitConnections(t, n, "back", 1)
}

func TestANodeFrozenPastItsLeaseShowsItsUsersAgain(t *testing.T) {
	t.Parallel()
	const channel = "presence:a"
	cluster := harness.NewCluster(t)
	frozen, other := cluster.Start(), cluster.Start()
	sleeper, watcher := signIn(frozen, "sleeper", channel), signIn(other, "watcher", channel)
	subscribe(sleeper, channel)
	subscribe(watcher, channel)

	frozen.Freeze()
	equal(t, "who left", watcher.Expect("leave").User, "sleeper")
	awaitConnections(t, other, "sleeper", 0)
	frozen.Thaw()
	equal(t, "who joined", watcher.Expect("join").User, "sleeper")
	awaitConnections(t, other, "sleeper", 1)
	sleeper.Sync()
}

func TestWhatAKilledNodeOccupiedIsVacated(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		w := newWatcher(t)
		a, b := cluster.Start(w.flags...), cluster.Start(w.flags...)
		listen(a, "public:watched")
		bob := signIn(b, "bob", "presence:*")
		subscribe(bob, "public:watched")
		subscribe(bob, "presence:watched")
		bob.Sync()
		w.await("channel.occupied presence:watched", "channel.occupied public:watched", "member.joined presence:watched bob")

		b.Kill()
		if cluster.IsSingle() {
			b.Restart()
			listen(a, "public:watched")
		}
		w.await("channel.vacated presence:watched", "member.left presence:watched bob")
	})
}

func TestAReloadThatLandsOnAnotherNodeVacatesNothing(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		w := newWatcher(t)
		a, b := cluster.Start(w.flags...), cluster.Start(w.flags...)
		reloaded, closed := listen(a, "public:watched"), listen(a, "public:watched:later")
		w.await("channel.occupied public:watched", "channel.occupied public:watched:later")

		// An event for the reload would come before that of the later close.
		reloaded.Close()
		awaitSubscribers(t, a, "public:watched", 0)
		listen(b, "public:watched")
		closed.Close()
		w.await("channel.vacated public:watched:later")
	})
}

func TestAKilledNodeIsNamedUntilItsLeaseEnds(t *testing.T) {
	t.Parallel()
	a, b, c := threeListeningNodes(t)
	c.Kill()
	equal(t, "named by both routes", namesC(a, b), true)
	awaitSubscribers(t, a, "public:a", 2)
}

func TestACampaignIsRecordedAlthoughItsNodeIsKilled(t *testing.T) {
	t.Parallel()
	harness.BothModes(t, func(t *testing.T, cluster *harness.Cluster) {
		n := cluster.Start()
		n.Post("/v1/tasks", object{"id": "c", "users": numberedUsers("u", 6000), "data": 1, "delay": "1h"}).Want(http.StatusAccepted)
		n.Kill()
		n.Restart()
		awaitGroup(t, n, "c", `{"scheduled":6000}`)
	})
}
