// Package sim runs whole nodes in one process, under the simulated clock of testing/synctest, and
// holds them to Thump's promises through seeded faults. The load and the checker are those of
// test/faults. The network, Redis and RabbitMQ are stand-ins, so this tests the nodes' logic, and
// neither the Lua scripts nor the AMQP client.
//
// Two things stop the simulated clock, and so hang a run until go test's timeout: a goroutine that
// waits for a sync.Mutex whose holder waits for time to pass, and one that waits in a system call.
package sim
