package task

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/store"
)

const (
	// unrecordedIndex has each campaign that is being recorded, ranked by how many of its tasks are left.
	unrecordedIndex = "tasks-unrecorded"
	// maxPageData is the most data that one step of a campaign records, unless one task has more.
	maxPageData = 2 << 20
)

// A campaign is a spec with Users, while its tasks are being recorded. The users are in the pages
// of its job, and the data is stored apart.
type campaign struct {
	model.TaskSpec
	DataKey string `json:"data_key"`
	// Left is how many tasks have yet to be recorded.
	Left int `json:"left"`
}

func campaignOf(spec model.TaskSpec) campaign {
	spec.At, spec.Delay = spec.DueAt(), nil
	return campaign{TaskSpec: spec, DataKey: model.NewID(), Left: len(spec.Users)}
}

// requests returns the campaign's request for each user of a page.
func (c *campaign) requests(p page, data string) []request {
	requests := make([]request, len(p.Users))
	for i, user := range p.Users {
		requests[i] = request{TaskSpec: c.TaskSpec, data: data, coreUser: i < p.Core, stampedEarlier: true}
		requests[i].ID, requests[i].Target = model.UserTaskID(c.ID, user), model.User(user)
	}
	return requests
}

// AddForUsers accepts a spec with Users. It records the first of the tasks, and leaves the rest to
// a job that any node finishes. It fails as Add does.
func (t *Tasks) AddForUsers(ctx context.Context, spec model.TaskSpec) (err error) {
	if err := t.admitUsers(ctx, spec); err != nil {
		return err
	}
	pages, err := t.paginate(ctx, spec)
	if err != nil {
		return err
	}
	if spec.Stamp == 0 {
		if spec.Stamp, err = t.Stamps(ctx, 1); err != nil {
			return err
		}
		spec.ReadAt = spec.Stamp.Time()
	}
	c, data := campaignOf(spec), string(spec.Data)
	if err := t.recordPage(ctx, &c, pages[0], data); err != nil || len(pages) == 1 {
		return err
	}
	t.counts.Load().added.Add(int64(c.Left))
	return t.startJob(ctx, bulkJob{Campaign: &c}, pages[1:], t.data.Insert(c.DataKey, storedData{data}))
}

// admitUsers asks for room for all the tasks, or failing that for those that are not on record.
func (t *Tasks) admitUsers(ctx context.Context, spec model.TaskSpec) error {
	if len(spec.Users) > t.MaxTasks {
		return model.TooLarge.Errorf("users has %d, and only %d tasks may be unfinished (--max-tasks)", len(spec.Users), t.MaxTasks)
	}
	ask := func(added, written int) error {
		if err := t.checkLimit(ctx, added, spec.ID); err != nil {
			return err
		}
		return t.reserve(ctx, written, written*len(spec.Data))
	}
	if err := ask(len(spec.Users), len(spec.Users)); !errors.Is(err, ErrNoRoom) {
		return err
	}
	missing, err := t.countMissing(ctx, each(spec.Users, func(user string) string { return model.UserTaskID(spec.ID, user) }))
	if err != nil {
		return err
	}
	if spec.Replace {
		return ask(missing, len(spec.Users))
	}
	return ask(missing, missing)
}

// paginate puts core users first, so that theirs are recorded, and if due sent, before any other.
func (t *Tasks) paginate(ctx context.Context, spec model.TaskSpec) (pages []page, err error) {
	var core map[string]bool
	if spec.Priority == nil {
		if core, err = t.coreAmong(ctx, spec.Users); err != nil {
			return nil, err
		}
	}
	var first, rest []string
	for _, user := range spec.Users {
		if core[user] {
			first = append(first, user)
		} else {
			rest = append(rest, user)
		}
	}
	size := min(max(maxPageData/len(spec.Data), 1), maxPage)
	for users := range slices.Chunk(append(first, rest...), size) {
		pages = append(pages, page{Users: users, Core: max(len(first)-size*len(pages), 0)})
	}
	return pages, nil
}

func (t *Tasks) stepCampaign(ctx context.Context, c campaign, p page) (*campaign, error) {
	found, _, err := t.data.Get(ctx, c.DataKey)
	if err != nil || found[0] == nil { // the data was damaged and set aside, or another node has just finished
		return &c, err
	}
	// Room was found when it was accepted, but other work may have taken that since.
	if err := t.reserve(ctx, len(p.Users), len(p.Users)*len(found[0].Data)); err != nil {
		return nil, fmt.Errorf("recording %q: %w", c.ID, err)
	}
	return &c, t.recordPage(ctx, &c, p, found[0].Data)
}

func (t *Tasks) recordPage(ctx context.Context, c *campaign, p page, data string) error {
	requests := c.requests(p, data)
	changes, err := t.record(ctx, requests)
	if err != nil {
		return err
	}
	var skipped []string
	for i, change := range changes {
		if change.err != nil {
			skipped = append(skipped, requests[i].ID)
		}
	}
	c.Left -= len(requests)
	return t.noteSkipped(ctx, c.Group, skipped)
}

func (t *Tasks) countUnrecorded(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	return counts, t.jobs.Table.Walk(ctx, unrecordedIndex, func(members []string) error {
		for i, id := range idsOf(members) {
			counts[id] = max(counts[id], int(store.Rank(members[i]))) // two campaigns with one id are most likely a repeat
		}
		return nil
	})
}
