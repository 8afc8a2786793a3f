package server_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"

	"github.com/thump/thump/client"
	"github.com/thump/thump/server"
)

// A single node inside another program, which sends it a push twice.
func Example() {
	dir, err := os.MkdirTemp("", "thump-data")
	check(err)
	defer os.RemoveAll(dir)

	config := server.DefaultConfig()
	config.Listen = "127.0.0.1:0"
	config.DataDir = dir
	config.APIKeys = []string{rand.Text()}
	config.Logger = slog.New(slog.DiscardHandler)
	node, err := server.New(config)
	check(err)

	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- node.Run(ctx) }()

	backend, err := client.New(client.Config{URL: "http://" + node.AdminAddr().String(), APIKey: config.APIKeys[0]})
	check(err)
	for range 2 {
		receipt, err := backend.Publish(ctx, client.Push{Channel: "public:scores", ID: "goal-1", Data: "1:0"})
		check(err)
		fmt.Println(receipt.ID, "duplicate:", receipt.Duplicate)
	}

	stop() // Run drains and returns
	check(<-stopped)
	// Output:
	// goal-1 duplicate: false
	// goal-1 duplicate: true
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
