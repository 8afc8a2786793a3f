package task

import (
	"context"
	"slices"
	"time"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

// A Result is what became of a spec.
type Result struct {
	model.Task
	// Duplicate says that the id was on record, and nothing changed.
	Duplicate bool
	// Refusal says why there is no task.
	Refusal error
}

// Check refuses a batch in which an id belongs to another target, before any of it is added.
func (t *Tasks) Check(ctx context.Context, specs []model.TaskSpec) error {
	var ids []string
	for _, spec := range specs {
		if spec.Key != "" {
			ids = append(ids, spec.ID)
		}
	}
	targets := map[string]model.Target{}
	err := t.eachRecord(ctx, ids, func(_ int, r *record) {
		if r.exists() {
			targets[r.ID] = r.Target
		}
	})
	for i, spec := range specs {
		if target, ok := targets[spec.ID]; ok && target != spec.Target {
			return model.InItem(i, errOtherTarget(spec.ID))
		}
		targets[spec.ID] = spec.Target
	}
	return err
}

// eachRecord reads the records in pages that grow for as long as the records are small.
func (t *Tasks) eachRecord(ctx context.Context, ids []string, visit func(i int, r *record)) error {
	for done, limit := 0, readPage; done < len(ids); {
		records, _, err := t.table.Get(ctx, ids[done:min(done+limit, len(ids))]...)
		if err != nil {
			return err
		}
		limit = maxPage
		for _, r := range records {
			if r != nil && len(r.Data) > maxInlineData {
				limit = readPage
			}
			visit(done, r)
			done++
		}
	}
	return nil
}

// Add records the specs in turn, and returns a result for each. None may have Users. If there is no
// room for those that are new, it fails with [ErrNoRoom] and records none. After another error, any may be recorded.
func (t *Tasks) Add(ctx context.Context, specs []model.TaskSpec) ([]Result, error) {
	if err := t.admit(ctx, specs); err != nil {
		return nil, err
	}
	var users []string
	for _, spec := range specs {
		if user, ok := spec.Target.User(); ok && spec.Priority == nil {
			users = append(users, user)
		}
	}
	slices.Sort(users)
	core, err := t.coreAmong(ctx, slices.Compact(users))
	if err != nil {
		return nil, err
	}
	changes, err := t.post(ctx, each(specs, func(spec model.TaskSpec) post {
		user, _ := spec.Target.User()
		return post{TaskSpec: spec, data: string(spec.Data), core: core[user], late: spec.Stamp != 0}
	}))
	if err != nil {
		return nil, err
	}

	records, err := t.loadData(ctx, each(changes, func(c change) *record { return c.after }))
	results := make([]Result, len(records))
	for i, r := range records {
		results[i] = Result{Task: r.shown().Task, Duplicate: changes[i].after == changes[i].before, Refusal: changes[i].err}
	}
	return results, err
}

// post records the posts. Those that have no stamp yet share one moment, and are stamped in order.
func (t *Tasks) post(ctx context.Context, posts []post) ([]change, error) {
	cancels, err := t.groups.Read(ctx, each(posts, func(p post) string { return p.Group })...)
	if err != nil {
		return nil, err
	}
	var first model.Stamp
	var readAt time.Time
	changes, err := t.change(ctx, each(posts, func(p post) string { return p.ID }), func(i int, r *record, clock store.Clock) (*record, error) {
		if first == 0 {
			first, readAt = t.stampsAt(clock.Now, len(posts)), clock.Now
		}
		p := posts[i]
		if p.Stamp == 0 {
			p.Stamp, p.ReadAt = first+model.Stamp(i), readAt
		}
		if clock.Format < 2 && newFeature(p.TaskSpec) == "" {
			p.Stamp = 0
		}
		p.cancelled = cancels.Cover(p.Group, p.Target, p.Stamp)
		return t.add(r, p, clock.Now)
	})
	if err != nil {
		return nil, err
	}
	t.countAdded(changes)
	t.followUp(ctx, changes...)
	return changes, nil
}

// Require says why the specs cannot be taken until every node has been upgraded.
func (t *Tasks) Require(ctx context.Context, specs ...model.TaskSpec) error {
	for _, spec := range specs {
		if feature := newFeature(spec); feature != "" {
			return t.Cluster.Require(ctx, 2, feature)
		}
	}
	return nil
}

// newFeature names what the spec asks for that a node of format 1 would get wrong, if anything.
func newFeature(spec model.TaskSpec) string {
	switch {
	case spec.Users != nil:
		return "users"
	case spec.Inbox:
		return "inbox"
	case spec.Group != "":
		return "group"
	case spec.Retry != nil:
		return "retry"
	case spec.Expires > 0:
		return "expires"
	case len(spec.Data) > maxPlainData:
		return "a task with over 7 MiB of data"
	}
	return ""
}
