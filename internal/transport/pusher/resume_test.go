package pusher

import (
	"testing"

	"github.com/thump/thump/internal/model"
)

func keysOf(t testing.TB, secrets ...string) cursorKeys {
	t.Helper()
	keys, err := newCursorKeys(secrets)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestACursorIsGoodForAsLongAsTheSecretThatSignedIt(t *testing.T) {
	const target model.Target = "pusher:1:private-a"
	cursor := target.Cursor(model.Position{Seq: 7, Tag: 99})
	signed := signCursor(keysOf(t, "old")[0], target, cursor)
	if got := keysOf(t, "new", "old").verify(target, signed); got != cursor {
		t.Errorf("during a rotation it reads as %q", got)
	}
	if got := keysOf(t, "new").verify(target, signed); got != unreadableCursor {
		t.Errorf("after a rotation it reads as %q", got)
	}
	if _, readable := target.Position(unreadableCursor); readable {
		t.Error("unreadableCursor is a cursor")
	}
}

func BenchmarkSigningACursor(b *testing.B) {
	const target model.Target = "pusher:1001:private-orders.7"
	key, cursor := keysOf(b, "secret")[0], target.Cursor(model.Position{Seq: 7, Tag: 99})
	for b.Loop() {
		signCursor(key, target, cursor)
	}
}
