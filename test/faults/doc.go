// Package faults tries to break Thump's promises. Its tests run real nodes,
// RabbitMQ and Redis under a recorded load, harm them, and give the record to a
// checker. docs/guarantees.md says what each fault may and may not do.
package faults
