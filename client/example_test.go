package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/thump/thump/client"
)

func Example() {
	thump, err := client.New(client.Config{URL: nodeURL, APIKey: apiKey})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := thump.Publish(context.Background(), client.Push{
		Channel: "public:scores",
		ID:      "match-7-goal-3", // optional; the same id is delivered once
		Data:    map[string]int{"home": 2, "away": 1},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("published", receipt.ID)
	// Output: published match-7-goal-3
}

func ExampleClient_AddTask() {
	ctx, thump := context.Background(), connect()
	task, err := thump.AddTask(ctx, client.NewTask{User: "42", Data: "Stand up", Delay: time.Hour, Priority: new(9)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(task.State, task.Revision)

	// To reschedule a task, replace it.
	task, err = thump.AddTask(ctx, client.NewTask{ID: task.ID, Replace: true, User: "42", Data: "Stand up", Delay: 2 * time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(task.State, task.Revision)
	// Output:
	// scheduled 1
	// scheduled 2
}

func ExampleClient_CancelTask() {
	_, err := connect().CancelTask(context.Background(), "reminder-7")
	if errors.Is(err, client.ErrNotFound) {
		fmt.Println("there was nothing to cancel")
	}
	// Output: there was nothing to cancel
}

func ExampleClient_Listen() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	thump := connect()
	receipts, err := thump.PublishBatch(ctx, []client.Push{{Channel: "room:7", Data: "seen"}, {Channel: "room:7", Data: "missed"}})
	if err != nil {
		log.Print(err)
		return
	}

	err = thump.Listen(ctx, client.Listener{
		Channels: []string{"room:7"},
		Since:    map[string]string{"room:7": receipts[0].Cursor},
		Token: func(ctx context.Context) (string, error) {
			return thump.Token(ctx, client.Grant{User: "ada", Channels: []string{"room:*"}})
		},
		OnFrame: func(frame client.Frame) error {
			if frame.Type == "push" {
				fmt.Println(frame.Channel, string(frame.Data))
				stop()
			}
			return nil
		},
	})
	fmt.Println(err)
	// Output:
	// room:7 "missed"
	// context canceled
}
