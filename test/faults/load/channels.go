//go:build unix

package load

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/thump/thump/test/faults/record"
	"github.com/thump/thump/test/harness"
)

// LatestChannel needs the rule latest, and the channels that match Chats a history of ChatTTL.
const (
	LatestChannel = "public:latest"
	Chats         = chatPrefix + "*"
	ChatTTL       = 4 * time.Second
)

// Rules is the configuration file that says so.
var Rules = fmt.Sprintf(`channels: [{match: %q, latest: true}, {match: %q, history-ttl: %v}]`, LatestChannel, Chats, ChatTTL)

const (
	chatPrefix = "public:chat:"
	// listEvent marks a push to a list, which the record has once for each target.
	listEvent = "list"
)

func listedID(id, channel string) string { return id + " to " + channel }

func (l *Load) post(body harness.Object, pushes ...*record.Push) {
	l.deliver(func() bool {
		_, ok := l.call(l.anyGateway(), http.MethodPost, "/v1/pushes", body, http.StatusOK)
		return ok
	}, pushes...)
}

func (l *Load) publishValue(size int) {
	push, body := l.newPush(record.Push{Channel: LatestChannel, Latest: true}, size)
	l.post(body, push)
}

// publishExcluding leaves out the newest connection of one of the channel's subscribers.
func (l *Load) publishExcluding(size int) {
	l.publishWithout(l.regulars[l.Dice.Pick("client", len(l.regulars))], size)
}

// publishWithout publishes to the client's last channel, and excludes its newest connection.
func (l *Load) publishWithout(c *Client, size int) (id string) {
	push, body := l.newPush(record.Push{Channel: c.Channels[len(c.Channels)-1], Exclude: *c.connection.Load()}, size)
	body["exclude"] = push.Exclude
	l.post(body, push)
	return push.ID
}

// ReturnToQuietChats has a client of each transport write the last push of a chat, which excludes
// it, and reconnect once that push has left history. None of them has missed anything, so a reset is
// a violation. The nodes must be in service meanwhile, since a chat's history outlasts no fault.
func (l *Load) ReturnToQuietChats(home *Gateway) {
	l.t.Helper()
	var writers, readers []*Client
	for _, transport := range []Transport{WebSocket, Stream, EventSource} {
		chat := []string{l.newID(chatPrefix)}
		writers = append(writers, l.Join(Habits{Name: l.newID("writer"), Channels: chat, Transport: transport, Home: home}))
		readers = append(readers, l.Join(Habits{Name: l.newID("reader"), Channels: chat, Home: home}))
	}
	AwaitSubscribed(l.t, slices.Concat(writers, readers)...)
	for i, writer := range writers {
		readers[i].await(l.publishWithout(writer, 0))
	}
	time.Sleep(ChatTTL + time.Second)
	for i, writer := range writers {
		writer.hangUp()
		harness.Eventually(l.t, writer.Name+" to resume", func() bool { return writer.subscribed.Load() > 1 })
		next := l.Publish(home, writer.Channels[0], 1, 0) // a reset would come before it
		for _, c := range []*Client{writer, readers[i]} {
			c.await(next)
			c.Leave()
		}
	}
}

// publishToList publishes to every channel, or to every user.
func (l *Load) publishToList(size int) {
	field, count, name, recorded := "channels", l.Channels, channelName, func(name string) string { return name }
	if l.Dice.Pick("list", 2) == 0 {
		field, count, name, recorded = "users", l.Clients/2, userName, meOf
	}
	id, data := l.newID("list"), json.RawMessage(strconv.Itoa(size))
	names, pushes := make([]string, count), make([]*record.Push, count)
	l.rec.With(func(r *record.Record) {
		for i := range count {
			names[i] = name(i)
			channel := recorded(names[i])
			pushes[i] = &record.Push{ID: listedID(id, channel), Channel: channel, Sum: crc32.ChecksumIEEE(data), Sent: l.rec.Now()}
			r.Pushes[pushes[i].ID] = pushes[i]
		}
	})
	l.post(harness.Object{field: names, "id": id, "event": listEvent, "data": data}, pushes...)
}
