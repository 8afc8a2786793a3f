//go:build unix

package acceptance

import (
	"fmt"
	"testing"

	"github.com/thump/thump/test/harness"
)

func TestHistoryFrameReadsForwards(t *testing.T) {
	onPair(t, []string{"--history-size=4"}, func(p pair) {
		const channel = "public:forwards"
		var cursors []string
		for i := range 6 {
			cursors = append(cursors, p.a.Publish(channel, i))
		}
		socket := listen(p.b, channel)
		for since, want := range map[int]string{0: "[2 3] more reset", 1: "[2 3] more", 3: "[4 5]", 5: "[]"} {
			socket.Send(object{"type": "history", "channel": channel, "since": cursors[since], "limit": 2})
			var page struct {
				Pushes      []harness.Frame
				More, Reset bool
				Cursor      string
			}
			socket.Expect("history").Decode(p, &page)
			var data []string
			for _, push := range page.Pushes {
				data = append(data, string(push.Data))
			}
			got := fmt.Sprint(data)
			if page.More {
				got += " more"
			}
			if page.Reset {
				got += " reset"
			}
			equal(p, fmt.Sprint("since push ", since), got, want)
			equal(p, "the head", page.Cursor, cursors[5])
		}
		socket.Send(object{"type": "history", "channel": channel, "since": cursors[3], "before": cursors[5]})
		equal(p, "both directions", socket.Expect("error").Code, "invalid")
	})
}
