package mq_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/thump/thump/mq"
)

// On RabbitMQ everything works as in the other examples, which use InProcess so that they run anywhere.
func ExampleDial() {
	broker, err := mq.Dial(mq.Config{URLs: []string{"amqp://localhost"}, Namespace: "shop"})
	if err != nil {
		log.Fatal(err)
	}
	defer broker.Close()

	// Other programs publish to the exchange "shop" with the routing key "order".
	broker.OrderedQueue("orders", mq.OrderedQueueConfig{
		Keys: []string{"order"},
		Handle: func(_ context.Context, messages []mq.Message) []error {
			for _, message := range messages {
				fmt.Printf("%s\n", message.Body)
			}
			return nil
		},
	})
	select {}
}

func ExampleBus() {
	broker := mq.InProcess()
	defer broker.Close()

	received := make(chan string, 1)
	bus := broker.Bus(mq.BusConfig{Receive: func(m mq.Message) { received <- string(m.Body) }})
	if err := bus.Publish(context.Background(), []byte("hello, everyone")); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(<-received)
	// Output: hello, everyone
}

// A job whose handler fails comes again after the retry interval.
func ExampleQueue_retry() {
	broker := mq.InProcess()
	defer broker.Close()

	sent := make(chan struct{})
	queue := broker.Queue("mail", mq.QueueConfig{
		RetryInterval: 10 * time.Millisecond,
		Handle: func(_ context.Context, d mq.Delivery) error {
			fmt.Printf("attempt %d at %s\n", d.Retries+1, d.Body)
			if d.Retries < 2 {
				return errors.New("the mail server is busy")
			}
			close(sent)
			return nil
		},
	})
	if err := queue.Put(context.Background(), mq.Job{Body: []byte("the invoice"), MaxRetries: 5}); err != nil {
		fmt.Println(err)
		return
	}
	<-sent
	// Output:
	// attempt 1 at the invoice
	// attempt 2 at the invoice
	// attempt 3 at the invoice
}

// A short delay does not wait behind a long one.
func ExampleQueue_delay() {
	broker := mq.InProcess()
	defer broker.Close()

	due := make(chan string, 2)
	queue := broker.Queue("reminders", mq.QueueConfig{Handle: func(_ context.Context, d mq.Delivery) error {
		due <- string(d.Body)
		return nil
	}})
	err := queue.Put(context.Background(),
		mq.Job{Body: []byte("renew the domain"), Delay: 300 * 24 * time.Hour},
		mq.Job{Body: []byte("blink"), Delay: 20 * time.Millisecond},
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(<-due)
	// Output: blink
}

// Priority orders a backlog.
func ExampleQueue_priority() {
	broker := mq.InProcess()
	defer broker.Close()

	// With no Handle a process only puts jobs.
	err := broker.Queue("mail", mq.QueueConfig{}).Put(context.Background(),
		mq.Job{Body: []byte("newsletter")},
		mq.Job{Body: []byte("password reset"), Priority: 9},
	)
	if err != nil {
		fmt.Println(err)
		return
	}

	handled := make(chan string, 2)
	broker.Queue("mail", mq.QueueConfig{Workers: 1, Handle: func(_ context.Context, d mq.Delivery) error {
		handled <- string(d.Body)
		return nil
	}})
	fmt.Println(<-handled)
	fmt.Println(<-handled)
	// Output:
	// password reset
	// newsletter
}
