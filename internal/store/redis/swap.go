package redis

import (
	"context"
	"slices"
	"strings"

	"github.com/thump/thump/internal/store"
)

// maxMembers is the most members in one command, since Lua unpacks at most 8,000 words.
const maxMembers = 1000

var swapScript = script("swap")

// Swap implements [store.Records]. The script makes all its changes or none, which lets them share
// commands. Those that a stale one held back are sent again.
func (r *Store) Swap(ctx context.Context, changes []store.Change) ([]bool, error) {
	made, places := make([]bool, len(changes)), make([]int, len(changes))
	for i := range places {
		places[i] = i
	}
	for len(changes) > 0 {
		answers, err := r.records.run(ctx, swapScript, r.swapArgs(changes)...)
		if err != nil {
			return nil, err
		}
		var ready []store.Change
		for i, change := range changes {
			made[places[i]] = len(answers) == 0 || answers[i] == "made"
			if len(answers) > 0 && answers[i] == "ready" {
				places[len(ready)], ready = places[i], append(ready, change)
			}
		}
		changes = ready
	}
	return made, nil
}

func (r *Store) swapArgs(changes []store.Change) []any {
	records := r.records.prefix + "record:"
	size := 5
	for _, change := range changes {
		size += 3 + 4*len(change.Ops)
	}
	args := append(make([]any, 0, size), store.ETagLength-1, store.JournalLength, store.NewTag(), "", len(changes))
	for _, change := range changes {
		args = append(args, records+change.Key, change.Before, change.After)
	}
	added, removed := map[string][]string{}, map[string][]string{}
	var noted []string
	for _, change := range changes {
		for _, op := range change.Ops {
			switch op.Kind {
			case store.OpPut:
				args = append(args, 3, "SET", records+op.Key, op.Value)
			case store.OpDelete:
				args = append(args, 2, "DEL", records+op.Key)
			case store.OpIndex:
				added[op.Key] = append(added[op.Key], op.Value)
			case store.OpUnindex:
				removed[op.Key] = append(removed[op.Key], op.Value)
			case store.OpNotify:
				noted = append(noted, op.Key)
			}
		}
	}
	args[3] = strings.Join(noted, "\n")
	// In this order, since a change may prune an entry and add it again.
	args = r.appendIndexCommands(args, "ZREM", removed)
	return r.appendIndexCommands(args, "ZADD", added, "0")
}

// appendIndexCommands appends a command for each index, with the score, if any, before each member.
func (r *Store) appendIndexCommands(commands []any, name string, members map[string][]string, score ...any) []any {
	for index, all := range members {
		for some := range slices.Chunk(all, maxMembers) {
			commands = append(commands, 2+len(some)*(1+len(score)), name, r.records.prefix+"index:"+index)
			for _, member := range some {
				commands = append(append(commands, score...), member)
			}
		}
	}
	return commands
}
