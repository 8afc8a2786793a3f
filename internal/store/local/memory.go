package local

import (
	"log/slog"
	"sync"

	"github.com/tidwall/btree"

	"github.com/thump/thump/internal/store"
)

type memoryEngine struct {
	mu      sync.RWMutex
	values  map[string]string
	indexes map[string]*btree.Set[string] // none is empty
}

// NewMemoryRecords returns records that end with the process.
func NewMemoryRecords() store.Records {
	return newRecords(&memoryEngine{values: map[string]string{}, indexes: map[string]*btree.Set[string]{}}, store.NewTag(), slog.Default())
}

func (m *memoryEngine) view(read func(txn)) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	read(m)
	return nil
}

func (m *memoryEngine) update(write func(txn) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return write(m)
}

func (m *memoryEngine) get(key string) string { return m.values[key] }

func (m *memoryEngine) count(index string) int {
	if m.indexes[index] == nil {
		return 0
	}
	return m.indexes[index].Len()
}

func (m *memoryEngine) apply(op store.Op) error {
	switch op.Kind {
	case store.OpPut:
		m.values[op.Key] = op.Value
	case store.OpDelete:
		delete(m.values, op.Key)
	case store.OpIndex:
		if m.indexes[op.Key] == nil {
			m.indexes[op.Key] = new(btree.Set[string])
		}
		m.indexes[op.Key].Insert(op.Value)
	case store.OpUnindex:
		if m.indexes[op.Key] != nil {
			m.indexes[op.Key].Delete(op.Value)
		}
		if m.count(op.Key) == 0 {
			delete(m.indexes, op.Key)
		}
	}
	return nil
}

func (m *memoryEngine) scan(index, after string, limit int) (members []string) {
	if m.indexes[index] == nil {
		return nil
	}
	m.indexes[index].Ascend(after, func(member string) bool {
		if member != after {
			members = append(members, member)
		}
		return len(members) < limit
	})
	return members[:min(limit, len(members))]
}
