// This backend broadcasts that a sale has begun, and schedules a reminder for a user.
//
// Usage: go run . [-user 42] [-in 1h]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/thump/thump/client"
)

func main() {
	user := flag.String("user", "42", "whom to remind")
	delay := flag.Duration("in", time.Hour, "when to remind them")
	flag.Parse()

	thump, err := client.New(client.Config{
		URL:    cmp.Or(os.Getenv("THUMP_URL"), "http://127.0.0.1:8080"),
		APIKey: os.Getenv("THUMP_API_KEY"),
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	if _, err := thump.Publish(ctx, client.Push{Channel: "public:demo", Data: map[string]string{"text": "The sale has begun"}}); err != nil {
		log.Fatal(err)
	}

	// With a fixed id and Replace, running this again moves the reminder instead of adding one.
	task, err := thump.AddTask(ctx, client.NewTask{
		ID: "sale-" + *user, Replace: true,
		User: *user, Event: "reminder", Data: map[string]string{"text": "The sale ends soon"},
		Delay: *delay, Hold: 24 * time.Hour,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Task", task.ID, "is", task.State)
}
