package session

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/session/control"
)

// maxRechecks is how many sessions read their revocations at once, so that they share round trips.
const maxRechecks = 256

var errDisconnected = model.Forbidden.Errorf("disconnected by the backend")

// applyRevocations ends what the backend has revoked. A session holds its lock while it waits for
// the store, and the next revocations wait for this call, so it waits for no session's lock.
func (m *Manager) applyRevocations(ctx context.Context, changes control.Changes, missed bool) error {
	for user, byChannel := range changes {
		m.eachOf(user, func(s *Session) {
			m.background.Go(func(context.Context) { s.revoke(byChannel) })
		})
	}
	if !missed {
		return nil
	}
	m.mu.RLock()
	sessions := slices.Concat(slices.Collect(maps.Values(m.byUser))...)
	m.mu.RUnlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxRechecks)
	for _, s := range sessions {
		group.Go(func() error {
			if !s.mu.TryLock() {
				m.background.Go(s.recheckWhenFree)
				return nil
			}
			defer s.mu.Unlock()
			return s.recheckLocked(ctx)
		})
	}
	return group.Wait()
}

// revoke applies the user's revocations, by channel, to what is older than they are.
func (s *Session) revoke(byChannel map[string]control.Revocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.signedIn {
		s.revokeLocked(byChannel)
	}
}

// revokeLocked reports whether the connection is still open.
func (s *Session) revokeLocked(byChannel map[string]control.Revocation) (open bool) {
	if s.closeIfRevokedLocked(byChannel[""]) {
		return false
	}
	for _, sub := range slices.Clone(s.subscriptions) {
		if byChannel[sub.channel].After(sub.removal) {
			s.dropLocked(sub, Removed)
		}
	}
	return true
}

func (s *Session) recheckWhenFree(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recheckLocked(ctx) != nil {
		s.conn.Close(TryAgain, "the token cannot be checked just now")
	}
}

func (s *Session) recheckLocked(ctx context.Context) error {
	if s.closed || !s.signedIn {
		return nil
	}
	_, err := s.applyRevocationsLocked(ctx)
	return err
}

// applyRevocationsLocked ends what the backend has revoked since the session last looked, and
// reports whether the connection is still open.
func (s *Session) applyRevocationsLocked(ctx context.Context) (open bool, err error) {
	channels := []string{""}
	for _, sub := range s.subscriptions {
		if !isBuiltIn(sub.channel) {
			channels = append(channels, sub.channel)
		}
	}
	revocations, err := s.manager.Revocations.Get(ctx, s.user, channels...)
	if err != nil {
		return false, err
	}
	byChannel := make(map[string]control.Revocation, len(channels))
	for i, channel := range channels {
		byChannel[channel] = revocations[i]
	}
	return s.revokeLocked(byChannel), nil
}

// readRemovalLocked returns the user's latest removal from a channel.
func (s *Session) readRemovalLocked(channel string) (control.Revocation, error) {
	if s.user == "" || isBuiltIn(channel) {
		return control.Revocation{}, nil
	}
	// The user's own revocation too: it counts from its answer, which may beat the journal here.
	revocations, err := s.manager.Revocations.Get(s.ctx, s.user, "", channel)
	if err != nil {
		return control.Revocation{}, err
	}
	if s.closeIfRevokedLocked(revocations[0]) {
		return control.Revocation{}, errDisconnected
	}
	return revocations[1], nil
}

// closeIfRevokedLocked closes the connection if it is older than the revocation, and reports whether it did.
func (s *Session) closeIfRevokedLocked(latest control.Revocation) bool {
	if !latest.After(s.revocation) {
		return false
	}
	s.conn.Close(Disconnected, errDisconnected.Error())
	return true
}
