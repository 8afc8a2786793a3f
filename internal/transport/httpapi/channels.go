package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/thump/thump/internal/channel/counts"
	"github.com/thump/thump/internal/format/codec"
	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/transport/httpcall"
)

// GetChannel is GET /v1/channels/{name}.
func (a *API) GetChannel(c *httpcall.Call) error {
	return withName(c, "name", func(ctx context.Context, channel string) ([]byte, error) {
		if channel == model.Me {
			return nil, model.Invalid.Errorf("each user has their own @me; GET /v1/users/{user} counts a user's connections")
		}
		if err := model.CheckChannel(channel); err != nil && channel != string(model.All) {
			return nil, err
		}
		result, err := a.Counts.Count(ctx, channel)
		if err != nil {
			return nil, err
		}
		return appendUnanswered(writeChannel(nil, result.Channels[0]), result).End(), nil
	})
}

// ListChannels is GET /v1/channels.
func (a *API) ListChannels(c *httpcall.Call) error {
	q := readQuery(c, "prefix", "sort", "limit", "after")
	wanted := counts.Query{
		Prefix: q.Get("prefix"), Order: cmp.Or(counts.Order(q.Get("sort")), counts.ByName), Limit: q.limit(1), After: q.after(), Scope: c.Key.Scope,
	}
	checkChannelQuery(q, wanted)
	if q.err != nil {
		return q.err
	}
	result, err := a.Counts.List(c.Work(), wanted)
	if err != nil {
		return err
	}
	w := codec.Writer(codec.AppendArray(codec.Write(nil).Name("channels"), result.Channels, func(channel counts.Channel, dst []byte) []byte {
		return codec.Writer(strconv.AppendFloat(writeChannel(dst, channel).Name("pushes_per_second"), channel.PushesPerSecond, 'f', -1, 64)).End()
	}))
	return c.Answer(http.StatusOK, appendUnanswered(appendNext(w, result.Next), result).End())
}

func checkChannelQuery(q *query, wanted counts.Query) {
	switch {
	case !slices.Contains([]counts.Order{counts.ByName, counts.BySubscribers, counts.ByRate}, wanted.Order):
		q.failf("sort must be name, subscribers or rate, not %q", model.Excerpt(wanted.Order))
	case wanted.After != "" && wanted.Order != counts.ByName:
		q.failf("after goes only with sort=name; the top has no further pages")
	case len(wanted.After) > model.MaxName || !utf8.ValidString(wanted.After):
		q.failf("after must be the next of an earlier page")
	case slices.Contains([]byte(wanted.Prefix), '*'):
		q.failf(`prefix is the start of a name, not a pattern; leave out the "*"`)
	case wanted.Prefix != "":
		q.err = cmp.Or(q.err, model.CheckName("prefix", wanted.Prefix))
	}
}

func writeChannel(dst []byte, channel counts.Channel) codec.Writer {
	return codec.Write(dst).String("channel", channel.Name).Int("subscribers", channel.Subscribers)
}

func appendUnanswered(w codec.Writer, result counts.Result) codec.Writer {
	if len(result.Unanswered) == 0 {
		return w
	}
	return codec.AppendArray(w.Name("unanswered"), result.Unanswered, func(node string, dst []byte) []byte { return codec.AppendString(dst, node) })
}

// fewMembers make a list of at most half a MiB.
const fewMembers = 100

// Members is GET /v1/channels/{name}/presence.
func (a *API) Members(c *httpcall.Call) error {
	return withName(c, "name", func(ctx context.Context, channel string) ([]byte, error) {
		if err := model.CheckChannel(channel); err != nil {
			return nil, err
		}
		count, err := a.Tracker.CountMembers(ctx, channel)
		if count > fewMembers {
			err = c.BeginListing()
		}
		if err != nil {
			return nil, err
		}
		members, err := a.Tracker.Members(ctx, channel)
		return codec.Write(nil).Members(members).End(), err
	})
}
