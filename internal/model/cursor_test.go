package model

import (
	"net/url"
	"testing"
)

// Clients keep cursors, so these texts must mean the same in every release.
func TestReleasedCursorsKeepTheirMeaning(t *testing.T) {
	for cursor, want := range map[string]Position{
		"AbzSdDJt2xxDrAI":        {Seq: 300, Tag: 0x0123456789abcdef},
		"Ab3xMVXkcNGrAIDA4oXjaA": {Tag: 7, At: 1_800_000_000_000},
	} {
		if got, ok := Target("public:news").Position(cursor); !ok || got != want {
			t.Errorf("%s reads as %+v, %v, want %+v", cursor, got, ok, want)
		}
	}
}

func TestACursorMeansNothingToAnotherTarget(t *testing.T) {
	at := Position{Seq: 5, Tag: 9}
	if got, ok := Target("b").Position(Target("a").Cursor(at)); ok && got.Same(at) {
		t.Fatal("a's cursor is the same place in b")
	}
}

func FuzzCursor(f *testing.F) {
	f.Add("AQ", uint64(0), uint64(1), int64(5))
	f.Add("AgAAAAAAAAAAAQ", uint64(1<<60), uint64(1), int64(0))
	f.Fuzz(func(t *testing.T, text string, seq, tag uint64, at int64) {
		if p, ok := All.Position(text); ok && All.Cursor(p) != text {
			t.Fatalf("%q reads as %+v, whose cursor differs", text, p)
		}
		want := Position{Seq: seq, Tag: tag}
		if seq == 0 {
			want.At = at
		}
		cursor := All.Cursor(want)
		if got, ok := All.Position(cursor); !ok || got != want || url.QueryEscape(cursor) != cursor {
			t.Fatalf("%+v became %q and then %+v", want, cursor, got)
		}
	})
}
