package session

import "sync"

// A lock is a mutex that may be held while the store is called. Under testing/synctest, time stands
// still for as long as a goroutine waits for a [sync.Mutex], but not while it waits for a [sync.Cond].
// The zero value is unlocked.
type lock struct {
	mu       sync.Mutex
	unlocked *sync.Cond // made for the first goroutine that has to wait
	locked   bool
}

func (l *lock) Lock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.locked {
		if l.unlocked == nil {
			l.unlocked = sync.NewCond(&l.mu)
		}
		l.unlocked.Wait()
	}
	l.locked = true
}

// TryLock takes the lock if it is free, and reports whether it was.
func (l *lock) TryLock() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasFree := !l.locked
	l.locked = true
	return wasFree
}

func (l *lock) Unlock() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.locked = false
	if l.unlocked != nil {
		l.unlocked.Signal()
	}
}
