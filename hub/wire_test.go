package hub

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzTheTrackerFindsTheEndOfAMessageHoweverItIsCutUp(f *testing.F) {
	for _, size := range []int{0, 125, 126, 65535, 65536} {
		f.Add(bytes.Repeat([]byte{textFrame}, size), uint16(0))
		f.Add(bytes.Repeat([]byte{textFrame}, size), uint16(1000))
	}
	f.Fuzz(func(t *testing.T, payload []byte, cut uint16) {
		masked := func(first byte, payload []byte) []byte {
			frame := appendFrame(nil, first, payload)
			frame[1] |= maskBit
			return slices.Insert(frame, len(frame)-len(payload), 0, 0, 0, 0)
		}
		message := slices.Concat(masked(textFrame&^finalBit, payload), masked(pingFrame, nil), masked(finalBit, payload))
		var tracker frameTracker
		left := len(message)
		for piece := range slices.Chunk(message, 1+int(cut)) {
			left -= tracker.track(piece)
			if tracker.fault != nil || tracker.betweenMessages() != (left == 0) {
				t.Fatalf("with %d bytes left: %+v", left, tracker)
			}
		}
	})
}
