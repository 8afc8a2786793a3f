package run

import "time"

// Timers holds every wait that a test of a real process has to sit through. It is not a setting:
// the manual's promises are stated for these values. Only an init function may change it.
var Timers = struct {
	// Lease is how long a node's lease holds after its last renewal.
	Lease time.Duration
	// LeaseRenewal is the time between two renewals.
	LeaseRenewal time.Duration
	// LeaseGrace is how long a node must have reached the store before it takes others for dead.
	// After an outage of the store every lease has run out, and all nodes need the time to renew.
	LeaseGrace time.Duration
	// OfflineGrace is how long a user, a member or a channel's last subscriber may be gone without
	// the backend being told, as in a page reload.
	OfflineGrace time.Duration
	// HeadCheck is the time between two looks for a lost push that no later push reveals.
	HeadCheck time.Duration
	// TaskOverdue is how late a task's step may be before its message is looked for.
	TaskOverdue time.Duration
	// ProbeTimeout is how long a node waits for its probe of the task queue before it sends another.
	ProbeTimeout time.Duration
	// Claim is how long a node is left alone with due work that it has taken, beyond the time that
	// the work itself may need. If the node dies, another takes the work over after that.
	Claim time.Duration
	// RollbackCheck is how long, after a restart of Redis, histories wait for every node to compare
	// what Redis confirmed to it with what survived.
	RollbackCheck time.Duration
	// Redeclare is how often queues, exchanges and bindings are declared again. RabbitMQ tells
	// nobody when a queue with no consumer, an exchange or a binding is deleted.
	Redeclare time.Duration
	// OutageSettle is how long a disk or a webhook must work before it is logged as back.
	OutageSettle time.Duration
}{
	Lease:         8 * time.Second,
	LeaseRenewal:  2 * time.Second,
	LeaseGrace:    4 * time.Second,
	OfflineGrace:  5 * time.Second,
	HeadCheck:     3 * time.Second,
	TaskOverdue:   5 * time.Second,
	ProbeTimeout:  10 * time.Second,
	Claim:         5 * time.Second,
	RollbackCheck: 5 * time.Second,
	Redeclare:     10 * time.Second,
	OutageSettle:  5 * time.Second,
}
