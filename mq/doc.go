// Package mq carries bytes over RabbitMQ and keeps doing so through restarts,
// cut links and deleted queues. It knows nothing of what the bytes mean.
//
// A [Broker] offers four things:
//
//   - a [Bus] sends each message to every process that is connected now;
//   - a [Queue] gives each job to one worker, with a delay, a priority and retries;
//   - an [OrderedQueue] hands what other programs publish to one process, in order;
//   - a [Topic] publishes events for other programs.
//
// [Dial] gives a Broker on RabbitMQ 3.10 or later, with no plugin. [InProcess]
// gives one in memory, which also runs under testing/synctest.
//
// Jobs and messages are handled at least once, so handlers must bear repeats.
// A publish that returns an error may still have been delivered.
//
// What cannot be handled moves to the queue <namespace>.invalid, with the
// reason in the header x-thump-error. That queue keeps the newest 10,000
// messages, up to 64 MiB, and of each the first 8 MiB. With
// [Config.Replicate] it is the quorum queue <namespace>.invalid_quorum.
package mq
