package codec

import (
	"time"

	"github.com/thump/thump/internal/model"
)

// AppendPush appends an entry of the target's history, or a volatile push, as clients and backends are shown it.
func AppendPush(dst []byte, target model.Target, e model.Entry) []byte {
	return writePush(dst, target, e).End()
}

// AppendHistory adds the fields pushes, each with its time, and more.
func AppendHistory(w Writer, target model.Target, entries []model.Entry, more bool) Writer {
	w = AppendArray(w.Name("pushes"), entries, func(e model.Entry, dst []byte) []byte {
		return writePush(dst, target, e).Time("at", time.UnixMilli(e.AddedAt)).End()
	})
	return w.Bool("more", more)
}

func writePush(dst []byte, target model.Target, e model.Entry) Writer {
	w := Write(dst).String("type", "push").String("channel", target.Channel())
	if e.Seq > 0 {
		w = w.Cursor("cursor", target, e.Position)
	}
	return w.String("id", e.ID).String("event", e.Event).String("from", e.From).Raw("data", e.Data)
}
