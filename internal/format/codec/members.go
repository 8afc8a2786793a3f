package codec

import (
	"slices"

	"github.com/thump/thump/internal/model"
)

// Member adds the fields of one member.
func (w Writer) Member(m model.Member) Writer { return w.String("user", m.User).Raw("info", m.Info) }

// Members adds the field members, and to a list that is cut short also truncated and total.
func (w Writer) Members(members model.Members) Writer {
	size := len(`"members":[],"truncated":true,"total":1000000000}`)
	for _, m := range members.Listed {
		size += len(`{"user":"","info":},`) + len(m.User) + len(m.Info)
	}
	w = AppendArray(slices.Grow(w, size).Name("members"), members.Listed, func(m model.Member, dst []byte) []byte {
		return Write(dst).Member(m).End()
	})
	if len(members.Listed) < members.Total {
		w = w.Bool("truncated", true).Int("total", members.Total)
	}
	return w
}
