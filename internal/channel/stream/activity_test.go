package stream

import (
	"testing"
	"time"
)

func TestARateFollowsTheLastFiveSeconds(t *testing.T) {
	var m meter
	now := time.Unix(1_000_001, 0)
	for range 230 {
		now = now.Add(100 * time.Millisecond)
		m.mark(now)
	}
	if rate := m.perSecond(now); rate < 9.8 || rate > 10.2 {
		t.Errorf("ten a second count as %v", rate)
	}
	if rate := m.perSecond(now.Add(2 * rateWindow)); rate != 0 {
		t.Errorf("silence counts as %v", rate)
	}
}
