package client

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
)

// Push is a message to send now. Set exactly one of Channel, User and All.
type Push struct {
	Channel string
	User    string
	All     bool

	// Data is encoded by encoding/json, except that a [json.RawMessage]
	// reaches subscribers byte for byte.
	Data  any
	Event string // an optional name for subscribers to switch on

	// ID is generated unless set. The same id to the same target within five
	// minutes is delivered once, so set it if you retry on your own.
	ID string
	// Volatile skips history and the duplicate check. Such a push is delivered
	// at most once, and is not sent again if it may have arrived.
	Volatile bool
	// Exclude is the id of a connection that is not sent the push, such as the
	// one whose user wrote it. A client has its id from the hello frame.
	Exclude string
}

// Receipt is the answer to a push.
type Receipt struct {
	ID     string `json:"id"`
	Cursor string `json:"cursor,omitempty"` // empty for a volatile push
	// Duplicate says that the node already had the id, perhaps from an earlier
	// try of the same call.
	Duplicate bool `json:"duplicate"`
	// Count is the number of targets of a push to a list, which has no cursor.
	Count int `json:"count,omitempty"`
}

// Publish returns once the push is stored and on its way to every node.
// Concurrent calls share requests; a lone one does not wait.
func (c *Client) Publish(ctx context.Context, push Push) (Receipt, error) {
	r, err := pushRequest(push.object(), push.Volatile)
	switch {
	case err != nil:
		return Receipt{}, err
	case r.once || len(r.body) > maxSharedBytes:
		return call[Receipt](ctx, c, r)
	}
	return c.publishShared(ctx, r)
}

// PublishToChannels sends a push that names no target to up to 100,000
// channels, each listed once. Channels times data may be 256 MiB.
func (c *Client) PublishToChannels(ctx context.Context, channels []string, push Push) (Receipt, error) {
	o := push.object()
	o.put("channels", names(channels))
	return c.publishToList(ctx, o, push.Volatile)
}

// PublishToUsers is [Client.PublishToChannels] for users.
func (c *Client) PublishToUsers(ctx context.Context, users []string, push Push) (Receipt, error) {
	o := push.object()
	o.put("users", names(users))
	return c.publishToList(ctx, o, push.Volatile)
}

func (c *Client) publishToList(ctx context.Context, push *object, volatile bool) (Receipt, error) {
	r, err := pushRequest(push, volatile)
	if err != nil {
		return Receipt{}, err
	}
	return call[Receipt](ctx, c, r)
}

func pushRequest(push *object, volatile bool) (request, error) {
	body, err := push.bytes()
	return request{method: http.MethodPost, path: "/v1/pushes", body: body, once: volatile}, err
}

// PublishBatch sends up to 1,000 pushes, 8 MiB in all, in order. If one is
// invalid, none is sent.
func (c *Client) PublishBatch(ctx context.Context, pushes []Push) ([]Receipt, error) {
	body, err := encodeBatch(pushes, func(p Push) ([]byte, error) { return p.object().bytes() })
	if err != nil || len(pushes) == 0 {
		return nil, err
	}
	volatile := slices.ContainsFunc(pushes, func(p Push) bool { return p.Volatile })
	return call[[]Receipt](ctx, c, request{method: http.MethodPost, path: "/v1/pushes", body: body, once: volatile})
}

func (p Push) object() *object {
	if p.ID == "" {
		p.ID = rand.Text()
	}
	o := new(object)
	putIfSet(o, "channel", p.Channel)
	putIfSet(o, "user", p.User)
	putIfSet(o, "all", p.All)
	putIfSet(o, "event", p.Event)
	putIfSet(o, "volatile", p.Volatile)
	putIfSet(o, "exclude", p.Exclude)
	o.put("id", p.ID)
	o.put("data", p.Data)
	return o
}
