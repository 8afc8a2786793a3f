package presence

import "context"

// Online returns those of the users who have a connection on any node.
func (t *Tracker) Online(ctx context.Context, users []string) (map[string]bool, error) {
	ids := make([]string, len(users))
	for i, user := range users {
		ids[i] = recordID("", user)
	}
	records, _, err := t.table.Get(ctx, ids...)
	online := make(map[string]bool, len(records))
	for i, r := range records {
		if r.present() {
			online[users[i]] = true
		}
	}
	return online, err
}
