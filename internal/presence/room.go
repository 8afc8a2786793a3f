package presence

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/thump/thump/internal/push"
	"github.com/thump/thump/internal/store"
)

// A room mirrors the members of a presence channel that has a subscriber on this node, so that a
// newcomer's list costs no read. Joins and leaves are the differences that a refresh finds, so a
// client's list ends up right whatever was missed on the way.
type room struct {
	channel string
	users   int  // under Tracker.mu
	loaded  bool // owned by refresh

	mu      sync.Mutex // before the hub's locks
	members []member   // in order of user
}

// topic cannot be a target's, since no channel starts with "@".
func (r *room) topic() string { return "@members:" + r.channel }

// A change is a seat that may have changed, or with no user all of a room's.
type change struct {
	room *room
	user string
}

// A Conn is what presence needs of a connection of the hub.
type Conn interface {
	Send(frames ...[]byte)
	Subscribe(topic string)
	Unsubscribe(topic string)
}

// A Membership is one connection's place in a presence channel.
type Membership struct {
	tracker *Tracker
	room    *room
	conn    Conn
	user    string
}

// Join makes the user a member for as long as the connection is. The first connection's info counts.
func (t *Tracker) Join(ctx context.Context, conn Conn, channel, user string, info []byte) (*Membership, error) {
	t.mu.Lock()
	r := t.rooms[channel]
	if r == nil {
		r = &room{channel: channel}
		t.rooms[channel] = r
	}
	r.users++
	t.mu.Unlock()

	m := &Membership{tracker: t, room: r, conn: conn, user: user}
	err := t.sit(ctx, seatID(channel, user), string(info))
	if err == nil {
		_, err = t.refreshing.Do(ctx, change{r, user})
	}
	if err != nil {
		m.Leave()
		return nil, err
	}
	return m, nil
}

// Greet sends a frame with the members added, and from then on every join and leave.
func (m *Membership) Greet(frame push.Writer) {
	r := m.room
	r.mu.Lock()
	defer r.mu.Unlock()
	m.conn.Send(appendMembers(frame, r.members, len(r.members), frameLimit).End())
	m.conn.Subscribe(r.topic())
}

// Leave ends the membership. Call it once.
func (m *Membership) Leave() {
	t, r := m.tracker, m.room
	m.conn.Unsubscribe(r.topic())
	t.mu.Lock()
	if r.users--; r.users == 0 {
		delete(t.rooms, r.channel)
	}
	t.mu.Unlock()
	t.stand(seatID(r.channel, m.user))
}

func (t *Tracker) seatsChanged(ctx context.Context, ids []string, missed bool) error {
	var changes []change
	t.mu.Lock()
	for _, id := range ids {
		if channel, user := store.Split(id); !missed && t.rooms[channel] != nil {
			changes = append(changes, change{t.rooms[channel], user})
		}
	}
	if missed {
		for _, r := range t.rooms {
			changes = append(changes, change{room: r})
		}
	}
	t.mu.Unlock()

	for page := range slices.Chunk(changes, 500) {
		if _, err := t.refreshing.Do(ctx, page...); err != nil {
			return err
		}
	}
	return nil
}

// refresh runs one call at a time, so an older reading never replaces a newer.
func (t *Tracker) refresh(ctx context.Context, changes []change) ([]struct{}, error) {
	var ids []string
	var seats []change
	for _, c := range changes {
		if c.user != "" && c.room.loaded {
			ids, seats = append(ids, seatID(c.room.channel, c.user)), append(seats, c)
			continue
		}
		members, err := t.load(ctx, c.room.channel, math.MaxInt)
		if err != nil {
			return nil, err
		}
		t.replace(c.room, members)
	}
	found, _, err := t.seats.Get(ctx, ids...)
	for i, s := range found {
		t.update(seats[i], s)
	}
	return nil, err
}

func search(members []member, user string) (int, bool) {
	return slices.BinarySearchFunc(members, user, func(m member, user string) int { return cmp.Compare(m.user, user) })
}

func (t *Tracker) update(c change, s *seat) {
	r := c.room
	r.mu.Lock()
	defer r.mu.Unlock()
	switch i, listed := search(r.members, c.user); {
	case s != nil && !listed:
		r.members = slices.Insert(r.members, i, member{c.user, []byte(s.Info)})
		t.tell(r, "join", r.members[i])
	case s == nil && listed:
		t.tell(r, "leave", r.members[i])
		r.members = slices.Delete(r.members, i, i+1)
	}
}

func (t *Tracker) replace(r *room, members []member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tellMissing := func(kind string, these, from []member) {
		for _, m := range these {
			if _, found := search(from, m.user); !found {
				t.tell(r, kind, m)
			}
		}
	}
	if r.loaded {
		tellMissing("leave", r.members, members)
		tellMissing("join", members, r.members)
	}
	r.members, r.loaded = members, true
}

func (t *Tracker) tell(r *room, kind string, m member) {
	// A room that has emptied must not speak to the subscribers of its successor.
	t.mu.Lock()
	current := t.rooms[r.channel] == r
	t.mu.Unlock()
	if current {
		t.Fanout(r.topic(), m.write(push.Frame(kind).String("channel", r.channel)))
	}
}
