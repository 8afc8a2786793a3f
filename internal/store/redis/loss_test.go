package redis

import (
	"testing"

	"github.com/thump/thump/internal/store"
	"github.com/thump/thump/internal/store/storetest"
	"github.com/thump/thump/internal/testenv"
)

func TestAHeadSaysWhenRedisLostPushes(t *testing.T) {
	r := openRedis(t, testenv.Namespace(t))
	h, meta := r.Histories(storetest.Roomy.ForAll())[0], r.records.prefix+"meta"
	for name, lose := range map[string]func(){
		"a flush":    func() { r.client.Del(t.Context(), meta) },
		"a rollback": func() { r.client.HIncrBy(t.Context(), meta, "serial", -1) },
	} {
		storetest.Add(t, h, "a", name)
		r.client.HDel(t.Context(), meta, "began", "lost")
		before := storetest.HeadOf(t, h, "a", store.Look)
		lose()
		// The time of a flush is kept in whole seconds.
		if after := storetest.HeadOf(t, h, "a", store.Look); before.LostAt != 0 || after.LostAt < before.Now-1000 {
			t.Errorf("the head was %+v before %s and %+v after it", before, name, after)
		}
	}
}
