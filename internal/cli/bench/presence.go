package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/thump/thump/internal/format/codec"
)

// Presence has users join one presence channel at once. Each must learn of every member, from its
// first list or from one join.
type Presence struct {
	Users  int    `default:"5000" help:"Users who join."`
	Prefix string `default:"presence:" help:"What the channel's name starts with."`
}

// Check implements [Work].
func (w Presence) Check() error {
	return cmp.Or(checkRange("--users", w.Users, 1, 50_000), checkPrefix(w.Prefix))
}

// A presenceRun is one run of Presence.
type presenceRun struct {
	*run
	users    int
	joinHead []byte // the start of a join frame, up to the user's number
	informed *step  // counts the users who know of everyone
	joins    atomic.Int64
}

func (w Presence) do(ctx context.Context, r *run) error {
	channel := w.Prefix + r.name
	tokens := make([]string, w.Users)
	err := each(ctx, w.Users, concurrentDials, func(ctx context.Context, user int) (err error) {
		tokens[user], err = r.token(ctx, user, channel)
		return err
	})
	if err != nil {
		return err
	}
	joinHead := codec.Write(nil).String("type", "join").String("channel", channel).String("user", r.name+".")
	p := &presenceRun{run: r, users: w.Users, joinHead: joinHead[:len(joinHead)-1], informed: r.begin("joining", w.Users)}
	s, err := r.measure(func() error {
		if err := each(ctx, w.Users, concurrentDials, func(ctx context.Context, user int) error { return p.join(ctx, channel, user, tokens[user]) }); err != nil {
			return err
		}
		return r.await(p.informed)
	})
	if err != nil {
		return err
	}
	r.record("time for all to know all", s.took().Seconds(), "s")
	r.record("join frames", float64(p.joins.Load()), "")
	r.recordCPU("CPU a frame", s, float64(p.joins.Load())+float64(w.Users))
	return nil
}

func (p *presenceRun) join(ctx context.Context, channel string, user int, token string) error {
	s, err := p.open(ctx, p.node(user), socketOptions{query: "channel=" + url.QueryEscape(channel), token: token, buffer: bufferFor(p.users)})
	if err != nil {
		return err
	}
	greeting, err := s.until(subscribedTo(channel))
	if err != nil {
		return err
	}
	listed, err := countMembers(greeting)
	if err != nil {
		return err
	}
	known, joined := listed, make([]bool, p.users)
	if known == p.users {
		p.informed.add(1)
	}
	p.follow(s, func(message []byte) error {
		rest, isJoin := bytes.CutPrefix(message, p.joinHead)
		other, err := strconv.ParseUint(string(bytes.TrimSuffix(rest, []byte(`"}`))), 10, 31)
		if !isJoin || err != nil || int(other) >= p.users || joined[other] || known == p.users {
			return fmt.Errorf("to a user who knew of %d members, %w", known, unexpected(message))
		}
		joined[other] = true
		if known++; known == p.users {
			p.joins.Add(int64(known - listed))
			p.informed.add(1)
		}
		return nil
	})
	return nil
}

// countMembers does not decode the list, which would take longer than all the joins.
func countMembers(greeting []byte) (int, error) {
	if _, end, cut := bytes.Cut(greeting, []byte(`"truncated":true,`)); cut {
		var list struct{ Total int }
		err := json.Unmarshal(append([]byte{'{'}, end...), &list)
		return list.Total, err
	}
	if !bytes.Contains(greeting, []byte(`"members":`)) {
		return 0, fmt.Errorf("the channel is not one of --presence-channels: %w", unexpected(greeting))
	}
	return bytes.Count(greeting, []byte(`{"user":`)), nil
}
