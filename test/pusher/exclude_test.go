//go:build unix

package pusher

import (
	"strings"
	"testing"
)

func TestAnEventMovesItsSendersCursor(t *testing.T) { onStage(t, onlyTheAddOnHearsOfItsOwnEvent) }

func onlyTheAddOnHearsOfItsOwnEvent(s stage) {
	for _, channel := range []string{s.name("chat"), s.name("cache-")} {
		s.trigger(shop, channel, "before")
		resume := func(cursors object) *client {
			c := s.connect(s.b, shop)
			c.ask("thump:resume", object{"cursors": cursors})
			c.ask("pusher:subscribe", object{"channel": channel})
			c.expect("pusher_internal:thump_cursor")
			c.expect("pusher_internal:subscription_succeeded")
			return c
		}
		addOn, stock := resume(object{}), s.connect(s.b, shop)
		stock.subscribe(channel)
		if strings.HasPrefix(channel, "cache-") {
			addOn.expect("pusher_internal:thump_next")
			addOn.expect("before")
			stock.expect("before")
		}

		s.answer(shop.post("/events", object{"name": "of the add-on", "channel": channel, "socket_id": addOn.id}))
		s.answer(shop.post("/events", object{"name": "of the stock client", "channel": channel, "socket_id": stock.id}))
		s.trigger(shop, channel, "after")
		stock.expect("of the add-on")
		stock.expect("after")

		cursor := strings.Split(addOn.expect("pusher_internal:thump_cursor"), `"`)[3]
		again := resume(object{channel: cursor})
		again.expect("pusher_internal:thump_next")
		again.expect("of the stock client")
	}
}
