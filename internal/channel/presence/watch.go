package presence

import (
	"context"
	"slices"

	"github.com/thump/thump/internal/channel/fanout"
)

// A Watch tells a client when some users come online and go. Each watched user has a room with no
// channel, whose only possible member is that user, so the news is a join or a leave of no channel.
type Watch struct {
	tracker *Tracker
	client  *fanout.Client
	users   []string
	rooms   []*room
}

// Watch calls confirm with the state of each user, and from then on sends the client every change.
// Only the users of Pusher apps are seen to change. With no users it does nothing.
func (t *Tracker) Watch(ctx context.Context, client *fanout.Client, users []string, confirm func(online, offline []string)) (*Watch, error) {
	if len(users) == 0 {
		return nil, nil
	}
	w := &Watch{tracker: t, client: client, users: slices.Compact(slices.Sorted(slices.Values(users)))}
	changes := make([]change, len(w.users))
	t.mu.Lock()
	for i, user := range w.users {
		r := t.watched[user]
		if r == nil {
			r = &room{topic: fanout.Topic{Name: "@online:" + user}, loaded: true, upToDate: true}
			t.watched[user] = r
		}
		r.references++
		w.rooms, changes[i] = append(w.rooms, r), change{room: r, user: user}
	}
	t.mu.Unlock()
	if _, err := t.refreshing.Do(ctx, changes...); err != nil {
		w.release()
		return nil, err
	}

	var online, offline []string
	for i, r := range w.rooms { // in the order of their users, as every watch locks them
		r.mu.Lock()
		defer r.mu.Unlock()
		r.topic.Add(client)
		if r.members.Len() > 0 {
			online = append(online, w.users[i])
		} else {
			offline = append(offline, w.users[i])
		}
	}
	confirm(online, offline)
	return w, nil
}

// Close ends a watch, which may be nil. Call it once.
func (w *Watch) Close() {
	if w == nil {
		return
	}
	for _, r := range w.rooms {
		r.mu.Lock()
		r.topic.Remove(w.client)
		r.mu.Unlock()
	}
	w.release()
}

func (w *Watch) release() {
	t := w.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, r := range w.rooms {
		r.references--
		if r.references == 0 {
			delete(t.watched, w.users[i])
		}
	}
}
