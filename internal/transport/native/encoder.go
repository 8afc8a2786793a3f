package native

import (
	"time"

	"github.com/thump/thump/internal/channel/fanout"
	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// encoder implements [fanout.Encoder].
type encoder struct{}

func (encoder) Name() string { return "native" }

func (encoder) Push(frames *fanout.Frames, target model.Target, e model.Entry) {
	frames.Add(AppendPush(frames.Buffer(), target, e))
}

func (encoder) Cursor(frames *fanout.Frames, target model.Target, at model.Position) {
	frames.Add(channelFrame(frames.Buffer(), "cursor", target.Channel()).Cursor("cursor", target, at).End())
}

func (encoder) Reset(frames *fanout.Frames, target model.Target, at model.Position) {
	frames.Add(channelFrame(frames.Buffer(), "reset", target.Channel()).Cursor("cursor", target, at).End())
}

func (encoder) Join(frames *fanout.Frames, channel string, m model.Member) {
	frames.Add(channelFrame(frames.Buffer(), "join", channel).Member(m).End())
}

func (encoder) Leave(frames *fanout.Frames, channel string, m model.Member) {
	frames.Add(channelFrame(frames.Buffer(), "leave", channel).Member(m).End())
}

func channelFrame(dst []byte, kind, channel string) codec.Writer {
	return codec.Write(dst).String("type", kind).String("channel", channel)
}

// AppendPush appends the frame for an entry of the target's history, or for a volatile push.
func AppendPush(dst []byte, target model.Target, e model.Entry) []byte {
	return writePush(dst, target, e).End()
}

// AppendHistory adds the fields pushes, each with its time, and more.
func AppendHistory(w codec.Writer, target model.Target, entries []model.Entry, more bool) codec.Writer {
	w = codec.AppendArray(w.Name("pushes"), entries, func(e model.Entry, dst []byte) []byte {
		return writePush(dst, target, e).Time("at", time.UnixMilli(e.AddedAt)).End()
	})
	return w.Bool("more", more)
}

func writePush(dst []byte, target model.Target, e model.Entry) codec.Writer {
	w := channelFrame(dst, "push", target.Channel())
	if e.Seq > 0 {
		w = w.Cursor("cursor", target, e.Position)
	}
	return w.String("id", e.ID).String("event", e.Event).String("from", e.From).Raw("data", e.Data)
}
