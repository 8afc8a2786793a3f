package client

import (
	"context"
	"encoding/json"
	"net/http"
)

// Presence is who is in a presence channel.
type Presence struct {
	Members []Member `json:"members"`
	// Total is more than len(Members) if the channel has too many to list.
	Total int `json:"total"`
}

// Member is a user in a presence channel.
type Member struct {
	User string          `json:"user"`
	Info json.RawMessage `json:"info,omitempty"` // from the user's token
}

// Presence lists a channel's members. Only presence channels have any.
func (c *Client) Presence(ctx context.Context, channel string) (Presence, error) {
	presence, err := getByName[Presence](ctx, c, "/v1/channels/{channel}/presence", channel, nil)
	presence.Total = max(presence.Total, len(presence.Members))
	return presence, err
}

// Subscribers is the number of connections on a channel, across the cluster.
type Subscribers struct {
	Channel string `json:"channel"`
	Count   int    `json:"subscribers"`
	// Unanswered names the live nodes whose connections may be missing from the count.
	Unanswered []string `json:"unanswered,omitempty"`
}

// Subscribers counts the connections on any channel, or on "@all".
func (c *Client) Subscribers(ctx context.Context, channel string) (Subscribers, error) {
	return getByName[Subscribers](ctx, c, "/v1/channels/{channel}", channel, nil)
}

// ChannelQuery chooses channels. The zero value is the first 100 by name.
type ChannelQuery struct {
	Prefix string // the start of a name, not a pattern
	Sort   string // "name", or for the top "subscribers" or "rate"
	Limit  int    // up to 1,000
	After  string // the Next of the page before
}

// ChannelList is a page of the channels that have a subscriber.
type ChannelList struct {
	Channels []Channel `json:"channels"`
	// Next is empty on the last page. Only a list by name has more than one.
	Next string `json:"next,omitempty"`
	// Unanswered names the live nodes whose connections may be missing from the figures.
	Unanswered []string `json:"unanswered,omitempty"`
}

// Channel is a channel's figures across the cluster.
type Channel struct {
	Name            string  `json:"channel"`
	Subscribers     int     `json:"subscribers"`
	PushesPerSecond float64 `json:"pushes_per_second"`
}

// Channels lists the channels that have a subscriber.
func (c *Client) Channels(ctx context.Context, query ChannelQuery) (ChannelList, error) {
	given := parameters{"prefix": query.Prefix, "sort": query.Sort, "limit": intParameter(query.Limit), "after": query.After}
	return call[ChannelList](ctx, c, request{method: http.MethodGet, path: "/v1/channels" + given.encode()})
}
