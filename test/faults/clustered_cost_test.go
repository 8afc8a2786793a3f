//go:build linux && long

package faults

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/thump/thump/internal/testenv"
	"github.com/thump/thump/mq"
	"github.com/thump/thump/test/harness"
)

// These benchmarks give the CPU time of three RabbitMQ nodes together, for docs/scaling.md.

const (
	pushBytes  = 250
	publishers = 32 // each waits for its confirm
)

func brokerCPU(b *testing.B) (sum time.Duration) {
	for _, rabbit := range sharedRabbits(b) {
		process, err := procfs.NewProc(rabbit.PID())
		testenv.Require(b, err)
		stat, err := process.Stat()
		testenv.Require(b, err)
		sum += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	return sum
}

// measureMessages sends count messages in each round, and waits until each has been received so many times.
func measureMessages(b *testing.B, count, copies int, send func() error, received *atomic.Int64) {
	var sent int64
	round := func(count int) {
		var sending sync.WaitGroup
		for range publishers {
			sending.Go(func() {
				for range count / publishers {
					if err := send(); err != nil {
						b.Error(err)
						return
					}
				}
			})
		}
		sending.Wait()
		sent += int64(count / publishers * publishers)
		harness.Eventually(b, "the messages to arrive", func() bool { return received.Load() >= sent*int64(copies) })
	}
	round(publishers)
	before, warmUp := brokerCPU(b), sent
	for b.Loop() {
		round(count)
	}
	b.ReportMetric(float64((brokerCPU(b)-before).Microseconds())/float64(sent-warmUp), "broker-µs/message")
	b.ReportMetric(0, "ns/op")
}

func dialBroker(b *testing.B, first int, cfg mq.Config, open func(*mq.Broker)) {
	cfg.URLs, cfg.Logger = strings.Split(sharedRabbits(b).From(first).URLs(), ","), slog.New(slog.DiscardHandler)
	broker, err := mq.Dial(cfg)
	testenv.Require(b, err)
	b.Cleanup(func() { testenv.Require(b, broker.Close()) })
	open(broker)
	harness.Eventually(b, "the broker to be set up", func() bool { return broker.Ready() == nil && broker.QueuesDown() == nil })
}

func publishConfirmed(channel *amqp.Channel, exchange, key string) error {
	confirm, err := channel.PublishWithDeferredConfirm(exchange, key, false, false,
		amqp.Publishing{DeliveryMode: amqp.Persistent, Body: make([]byte, pushBytes)})
	if err == nil && !confirm.Wait() {
		return fmt.Errorf("RabbitMQ refused a message for %s", key)
	}
	return err
}

// BenchmarkRabbitMQIdle comes first, before the others leave queues behind.
func BenchmarkRabbitMQIdle(b *testing.B) {
	for _, c := range []struct {
		nodes     int
		replicate bool
	}{{0, false}, {3, false}, {3, true}} {
		b.Run(fmt.Sprintf("nodes=%d/replicate=%t", c.nodes, c.replicate), func(b *testing.B) {
			rabbits := sharedRabbits(b)
			cluster := harness.NewClusterOn(b, "", testenv.Redis(b), fmt.Sprint("--replicate=", c.replicate))
			for i := range c.nodes {
				cluster.AMQPURL = rabbits.From(i).URLs()
				cluster.Start()
			}
			time.Sleep(5 * time.Second)
			before := brokerCPU(b)
			for b.Loop() {
				time.Sleep(10 * time.Second) // in which a node declares everything once
			}
			b.ReportMetric(100*(brokerCPU(b)-before).Seconds()/b.Elapsed().Seconds(), "broker-%-of-a-core")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// The nodes are spread over the brokers.
func BenchmarkRabbitMQBus(b *testing.B) {
	for _, pushes := range []int{1, 100} {
		for _, nodes := range []int{1, 3, 10, 30} {
			b.Run(fmt.Sprintf("pushes=%d/nodes=%d", pushes, nodes), func(b *testing.B) {
				var received atomic.Int64
				var bus *mq.Bus
				cfg, body := mq.Config{Namespace: testenv.Namespace(b)}, make([]byte, pushes*pushBytes)
				for i := range nodes {
					dialBroker(b, i, cfg, func(broker *mq.Broker) {
						bus = broker.Bus(mq.BusConfig{Receive: func(mq.Message) { received.Add(1) }})
					})
				}
				measureMessages(b, 30_000/(nodes+2), nodes, func() error { return bus.Publish(b.Context(), body) }, &received)
			})
		}
	}
}

func BenchmarkRabbitMQOrderedQueue(b *testing.B) {
	for _, replicate := range []bool{false, true} {
		b.Run(fmt.Sprint("replicate=", replicate), func(b *testing.B) {
			var received atomic.Int64
			cfg := mq.Config{Namespace: testenv.Namespace(b), Replicate: replicate}
			dialBroker(b, 0, cfg, func(broker *mq.Broker) {
				broker.OrderedQueue("push", mq.OrderedQueueConfig{Keys: []string{"push"}, Handle: func(_ context.Context, messages []mq.Message) []error {
					received.Add(int64(len(messages)))
					return nil
				}})
			})
			channel := confirmingChannel(b, 0)
			measureMessages(b, 10_000, 1, func() error { return publishConfirmed(channel, cfg.Namespace, "push") }, &received)
		})
	}
}

// declareHop declares a delay queue and the queue behind it, on the first broker, and counts what comes out at the second.
func declareHop(b *testing.B, queueType string, ttl time.Duration) (delay string, received *atomic.Int64) {
	name, channel := testenv.Namespace(b), confirmingChannel(b, 0)
	mainArgs := amqp.Table{"x-queue-type": queueType}
	delayArgs := amqp.Table{
		"x-queue-type": queueType, "x-message-ttl": ttl.Milliseconds(), "x-dead-letter-exchange": "", "x-dead-letter-routing-key": name,
	}
	if queueType == amqp.QueueTypeQuorum {
		delayArgs["x-dead-letter-strategy"], delayArgs["x-overflow"] = "at-least-once", "reject-publish"
	} else {
		mainArgs["x-max-priority"] = 9
	}
	for queue, args := range map[string]amqp.Table{name: mainArgs, name + "_delay": delayArgs} {
		_, err := channel.QueueDeclare(queue, true, false, false, false, args)
		testenv.Require(b, err)
	}

	channel, received = confirmingChannel(b, 1), new(atomic.Int64)
	testenv.Require(b, channel.Qos(64, 0, false))
	deliveries, err := channel.Consume(name, "", false, false, false, false, nil)
	testenv.Require(b, err)
	go func() {
		for delivery := range deliveries {
			received.Add(1)
			_ = delivery.Ack(false)
		}
	}()
	return name + "_delay", received
}

// BenchmarkRabbitMQHop compares the types that the task queues could have, under load and with one message at a time.
func BenchmarkRabbitMQHop(b *testing.B) {
	for _, queueType := range []string{amqp.QueueTypeClassic, amqp.QueueTypeQuorum} {
		b.Run(queueType+"/busy", func(b *testing.B) {
			delay, received := declareHop(b, queueType, 10*time.Millisecond)
			channel := confirmingChannel(b, 0)
			measureMessages(b, 5000, 1, func() error { return publishConfirmed(channel, "", delay) }, received)
		})
		b.Run(queueType+"/paced", func(b *testing.B) {
			delay, received := declareHop(b, queueType, 10*time.Millisecond)
			channel, pace := confirmingChannel(b, 0), time.Tick(10*time.Millisecond)
			measureMessages(b, 500, 1, func() error {
				<-pace
				return publishConfirmed(channel, "", delay)
			}, received)
		})
	}
}

// BenchmarkRabbitMQQuorumFailover kills the leader of both quorum queues while messages pass
// between them, and counts the confirmed ones that have not come out in time.
func BenchmarkRabbitMQQuorumFailover(b *testing.B) {
	const waiting = 3000
	var stalls, missing int64
	for b.Loop() {
		delay, received := declareHop(b, amqp.QueueTypeQuorum, time.Second)
		channel := confirmingChannel(b, 1)
		var sending sync.WaitGroup
		var confirmed atomic.Int64
		for range waiting {
			sending.Go(func() {
				if publishConfirmed(channel, "", delay) == nil {
					confirmed.Add(1)
				}
			})
		}
		sending.Wait()
		for received.Load() == 0 {
			time.Sleep(time.Millisecond)
		}
		restart := killUntil(b, sharedRabbits(b)[0])
		for deadline := time.Now().Add(failoverLimit); received.Load() < confirmed.Load() && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
		}
		if short := confirmed.Load() - received.Load(); short > 0 {
			stalls, missing = stalls+1, missing+short
		}
		restart()
	}
	b.ReportMetric(float64(stalls), "stalls")
	b.ReportMetric(float64(missing), "messages-held-up")
	b.ReportMetric(0, "ns/op")
}
