package task

import (
	"context"
	"fmt"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// publishRetry is how long a task waits when its channel's history is out of reach.
const publishRetry = time.Second

// publish returns the tasks whose history is out of reach. They wait in the queue, since workers
// that waited for one shard of Redis would soon leave none for the other tasks.
func (t *Tasks) publish(ctx context.Context, claimed []*record) (unpublished []*record, err error) {
	lost, waiting := map[string]bool{}, map[string]bool{}
	err = t.withData(ctx, claimed, func(records []*record) error {
		var pushes []model.Push
		var whole []*record
		for _, r := range records {
			if r.lacksData() {
				lost[r.ID] = true
				continue
			}
			key := store.Join(r.ID, fmt.Sprint(r.Revision, r.CreatedAt.UnixMicro()))
			pushes = append(pushes, model.Push{Target: r.Target, Message: r.Attempt().Message, Key: key})
			whole = append(whole, r)
		}
		stored, err := t.Streams.PublishAccepted(ctx, pushes...)
		if len(pushes) > 0 {
			t.loops.publish.Note(err)
		}
		for i, r := range whole {
			if !stored[i] {
				waiting[r.ID], unpublished = true, append(unpublished, r)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	_, err = t.change(ctx, each(claimed, func(r *record) string { return r.ID }), func(i int, r *record, clock store.Clock) (*record, error) {
		switch {
		case !r.unfinished() || r.Generation != claimed[i].Generation || waiting[r.ID]:
			return nil, nil
		case lost[r.ID]:
			return t.die(*r, r.unansweredReason(), clock.Now), nil
		}
		return t.finish(*r, model.Done, clock.Now), nil
	})
	return unpublished, err
}
