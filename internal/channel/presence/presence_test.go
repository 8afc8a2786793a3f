package presence

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thump/thump/internal/channel/fanout/fanouttest"
	"github.com/thump/thump/internal/cluster"
	"github.com/thump/thump/internal/events"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/run/runtest"
	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/due"
	"github.com/thump/thump/internal/store/local"
)

// A link is a node's way to the store, which counts its calls and can be cut.
type link struct {
	store.Records
	cut   atomic.Bool
	loads atomic.Int64

	latency time.Duration // of a round trip
	trips   atomic.Int64
}

func (l *link) travel() {
	l.trips.Add(1)
	time.Sleep(l.latency)
}

func (l *link) Swap(ctx context.Context, changes []store.Change) ([]bool, error) {
	l.travel()
	return l.Records.Swap(ctx, changes)
}

func (l *link) Ranges(ctx context.Context, spans []store.Span) ([][]string, error) {
	l.travel()
	return l.Records.Ranges(ctx, spans)
}

func (l *link) Load(ctx context.Context, keys []string) ([]string, store.Clock, error) {
	l.travel()
	l.loads.Add(1 + int64(len(keys)))
	if l.cut.Load() {
		return nil, store.Clock{}, errors.New("cut")
	}
	return l.Records.Load(ctx, keys)
}

type node struct {
	*Tracker
	*link
	hub fanouttest.Hub
}

func startNode(t *testing.T, records store.Records) *node { return startDistantNode(t, records, 0) }

func startDistantNode(t *testing.T, records store.Records, latency time.Duration, changes ...func(*Config)) *node {
	n, monitor := &node{link: &link{Records: records, latency: latency}}, runtest.Monitor(t)
	membership := cluster.Join(cluster.Config{Records: n.link, Report: func() cluster.Node { return cluster.Node{} }, Monitor: monitor, Log: monitor.Log})
	config := Config{Records: n.link, Cluster: membership, Outbox: new(events.Outbox), Rules: new(model.ChannelRules), Hub: &n.hub, Janitor: due.NewJanitor(monitor), Monitor: monitor}
	for _, change := range changes {
		change(&config)
	}
	n.Tracker = New(config)
	t.Cleanup(func() {
		config.Janitor.Close()
		n.Close(context.Background())
		membership.Close(context.Background())
	})
	return n
}

// A subscriber has joined a room, and was told its members.
type subscriber struct {
	*Subscription
	*fanouttest.Conn
	listed, total int
}

func (n *node) join(t *testing.T, user string, info ...byte) subscriber {
	s := subscriber{Conn: n.hub.Connect()}
	var err error
	if s.Subscription, err = n.Join(t.Context(), s.Client, "room", model.Member{User: user, Info: info}); err != nil {
		t.Fatal(err)
	}
	s.Confirm(func(members model.Members) { s.listed, s.total = len(members.Listed), members.Total })
	return s
}

func (n *node) wantMembers(t *testing.T, want ...string) {
	t.Helper()
	members, err := n.Members(t.Context(), "room")
	if err != nil || !slices.EqualFunc(members.Listed, want, func(m model.Member, user string) bool { return m.User == user }) {
		t.Fatalf("got %+v, %v, want %s", members, err, want)
	}
}

func TestAnOutageOfTheStoreMakesNobodyLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := local.NewMemoryRecords()
		a, b := startNode(t, records), startNode(t, records)
		ann := a.join(t, "ann")
		b.join(t, "bob")
		gone := b.join(t, "cy")
		time.Sleep(time.Minute)

		a.cut.Store(true)
		b.cut.Store(true)
		gone.Close()
		time.Sleep(time.Minute)
		a.cut.Store(false)
		time.Sleep(2 * time.Second)
		b.cut.Store(false)
		time.Sleep(time.Minute)

		a.wantMembers(t, "ann", "bob")
		if frames := strings.Join(ann.Frames(), ","); strings.Count(frames, "leave") != 1 {
			t.Fatalf("sent %s", frames)
		}
	})
}

func TestALapsedLeaseLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		records := local.NewMemoryRecords()
		a, b := startNode(t, records), startNode(t, records)
		b.join(t, "bob")
		b.Enter(t.Context(), "bob")
		time.Sleep(time.Minute)

		b.cut.Store(true)
		time.Sleep(run.Timers.Lease + 2*due.PollInterval)
		a.wantMembers(t)
		b.cut.Store(false)
		time.Sleep(2 * time.Minute)

		a.wantMembers(t, "bob")
		connections, _ := a.Connections(t.Context(), "bob")
		if leases, _ := records.Counts(t.Context(), []string{"leases"}); connections != 1 || leases[0] != 2 {
			t.Fatalf("%d connections and %d leases", connections, leases)
		}
	})
}

func TestIdleMembersCostTheStoreNothingAndTheirListIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		empty, full := startNode(t, local.NewMemoryRecords()), startNode(t, local.NewMemoryRecords())
		for i := range subscriberLimit.members {
			full.join(t, fmt.Sprint(i))
		}
		if s := full.join(t, "last"); s.listed != subscriberLimit.members || s.total != 1001 {
			t.Errorf("%d of %d are listed", s.listed, s.total)
		}

		time.Sleep(time.Minute + time.Millisecond)
		empty.loads.Store(0)
		full.loads.Store(0)
		time.Sleep(time.Minute)
		if empty.loads.Load() != full.loads.Load() {
			t.Errorf("%d loads with members, and %d without", full.loads.Load(), empty.loads.Load())
		}
	})
}

func TestAListOfLargeMembersIsCutAtAMiBInAFrameAndNotOverHTTP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t, local.NewMemoryRecords())
		var s subscriber
		for i := range 270 {
			s = n.join(t, fmt.Sprint(i), fmt.Appendf(nil, `"%04000d"`, i)...)
		}
		if s.listed != 262 || s.total != 270 {
			t.Errorf("%d of %d are listed", s.listed, s.total)
		}
		if all, err := n.Members(t.Context(), "room"); err != nil || len(all.Listed) != 270 {
			t.Errorf("the answer lists %d, %v", len(all.Listed), err)
		}
	})
}
