package presence

import (
	"context"
	"errors"
	"slices"

	"github.com/thump/thump/internal/push"
)

// A list of members ends at so many entries or bytes, and then says truncated and total.
type listLimit struct{ members, bytes int }

var (
	frameLimit  = listLimit{1000, 1 << 20}
	answerLimit = listLimit{10_000, 8 << 20}
)

type member struct {
	user string
	info []byte // JSON
}

func (m member) write(w push.Writer) []byte {
	return w.String("user", m.user).Raw("info", m.info).End()
}

// appendMembers adds the first of a channel's members to an object.
func appendMembers(w push.Writer, members []member, total int, limit listLimit) push.Writer {
	listed, size := 0, 0
	for ; listed < min(len(members), limit.members) && size < limit.bytes; listed++ {
		size += len(members[listed].user) + len(members[listed].info)
	}
	w = slices.Grow(w, size+(listed+4)*len(`{"user":"","info":},`))
	w = push.AppendArray(w.Name("members"), members[:listed], func(m member, dst []byte) []byte { return m.write(push.Write(dst)) })
	if listed < total {
		w = w.Bool("truncated", true).Int("total", total)
	}
	return w
}

var errEnough = errors.New("enough")

// load reads a channel's members in order of user, and may stop once it has the most that are wanted.
func (t *Tracker) load(ctx context.Context, channel string, most int) (members []member, err error) {
	err = t.seats.Walk(ctx, membersIndex(channel), func(users []string) error {
		if len(members) >= most {
			return errEnough
		}
		ids := make([]string, len(users))
		for i, user := range users {
			ids[i] = seatID(channel, user)
		}
		seats, _, err := t.seats.Get(ctx, ids...)
		for i, s := range seats {
			if s != nil {
				members = append(members, member{users[i], []byte(s.Info)})
			}
		}
		return err
	})
	return members, err
}

// Members returns a JSON object with the members of a channel across the cluster.
func (t *Tracker) Members(ctx context.Context, channel string) ([]byte, error) {
	members, err := t.load(ctx, channel, answerLimit.members)
	total := len(members)
	if errors.Is(err, errEnough) {
		total, err = t.seats.Count(ctx, membersIndex(channel))
	}
	return appendMembers(push.Write(nil), members, total, answerLimit).End(), err
}
