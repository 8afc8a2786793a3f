package session

import (
	"context"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

const (
	// maxReadings is how many of a client's requests for history may wait.
	maxReadings = 16
	// readingBytes ends an answer: the push that reaches it is the last.
	readingBytes = 256 << 10
)

// A History is the answer to a client's request for older pushes.
type History struct {
	Target  model.Target
	Entries []model.Entry
	More    bool
}

// A reading is a request for history that waits until its client has room.
type reading struct {
	session         *Session
	channel, before string
	limit           int
	reply           func(History, error)
}

// ReadHistory asks for the newest pushes of a subscribed channel before the one with the given
// cursor, which may be empty. Unless it fails it calls reply later, once the client has room.
func (s *Session) ReadHistory(channel, before string, limit int, reply func(History, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.subscribedLocked(channel); err != nil {
		return err
	}
	if s.readings >= maxReadings {
		return model.Limit.Errorf("%d requests for history are waiting; read their answers first", maxReadings)
	}
	s.readings++
	s.client.Pace(s.manager.background, &reading{s, channel, before, limit, reply})
	return nil
}

// Step implements [fanout.Job].
func (r *reading) Step(context.Context) (more bool) {
	s := r.session
	s.mu.Lock()
	s.readings--
	sub, err := s.subscribedLocked(r.channel)
	s.mu.Unlock()
	if err != nil {
		r.reply(History{}, err)
		return false
	}
	page, older, err := s.manager.Streams.ReadBefore(s.ctx, sub.target, r.before, store.Limit{Entries: r.limit, Bytes: readingBytes})
	r.reply(History{Target: sub.target, Entries: page.Entries, More: older}, err)
	return false
}
