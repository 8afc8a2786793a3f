package native

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
)

// An event's id is the format and then a cursor for each channel, which may be empty, joined by dots. It
// needs no names, since an EventSource comes back with the same URL: the channels are @all, @me and the
// URL's own in order of name.
const (
	idFormat = "1"
	// finalID is that of a close after which the client must stay away.
	finalID = "end"
	// maxIDChannels bounds an id, which every push repeats.
	maxIDChannels = 16
	// lostCursor takes the place of a cursor that cannot be read, and so gives a reset.
	lostCursor = "lost"
)

var (
	cursorSyntax = regexp.MustCompile(`^[\w-]{0,64}$`)
	// finalClose matches the close frame of an expired token, or of a code that means "stop".
	finalClose = regexp.MustCompile(`^\{"type":"close","code":(400[1-3]|41\d\d|100[3789])\b`)

	helloStart, closeStart = frame("hello"), frame("close")
)

// cursors is how far each of a stream's channels has been written.
type cursors []channelCursor

type channelCursor struct {
	channel string
	// fields is what stands between the type and the cursor, in each frame that moves the channel on.
	fields []byte
	cursor []byte
}

// resumeCursors returns where a stream's channels start: as the id says, or else as the query does.
func resumeCursors(query url.Values, lastID string) (cursors, error) {
	channels := withAsked([]string{string(model.All), model.Me}, query, maxIDChannels)
	if len(channels) > 2+maxIDChannels {
		return nil, model.Invalid.Errorf("a stream with event ids may have %d channels; say ids=0, and keep the cursors yourself", maxIDChannels)
	}
	slices.Sort(channels[2:])
	saved := strings.Split(lastID, ".")
	readable := saved[0] == idFormat && len(saved) == 1+len(channels)

	all := make(cursors, len(channels))
	for i, channel := range channels {
		since := query.Get("since[" + channel + "]")
		switch {
		case readable && saved[1+i] != "":
			since = saved[1+i]
		case !readable && lastID != "":
			since = lostCursor
		}
		if !cursorSyntax.MatchString(since) {
			since = lostCursor
		}
		fields := codec.Write(nil).String("channel", channel).Name("cursor")
		// A clone, or the stream would keep the whole request line alive.
		all[i] = channelCursor{strings.Clone(channel), append(fields[1:], '"'), []byte(since)}
	}
	return all, nil
}

func (all cursors) byChannel() map[string]string {
	since := make(map[string]string, len(all))
	for _, c := range all {
		since[c.channel] = string(c.cursor)
	}
	return since
}

// appendID implements [hub.EventStream]. Most frames that move no channel on have no id, so the last still
// counts. Those that can come first have one, since by the standard each new stream starts without an id.
func (all cursors) appendID(dst, frame []byte) []byte {
	_, fields, _ := bytes.Cut(frame, []byte(","))
	for i := range all {
		if rest, found := bytes.CutPrefix(fields, all[i].fields); found {
			cursor, _, _ := bytes.Cut(rest, []byte(`"`))
			all[i].cursor = append(all[i].cursor[:0], cursor...)
			return all.appendAll(dst)
		}
	}
	if finalClose.Match(frame) {
		return append(dst, finalID...)
	}
	if bytes.HasPrefix(frame, helloStart) || bytes.HasPrefix(frame, closeStart) {
		return all.appendAll(dst)
	}
	return dst
}

func (all cursors) appendAll(dst []byte) []byte {
	dst = append(dst, idFormat...)
	for _, c := range all {
		dst = append(append(dst, '.'), c.cursor...)
	}
	return dst
}
