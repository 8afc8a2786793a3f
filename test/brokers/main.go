// Brokers runs a command with a private RabbitMQ and Redis named in its environment, so that the
// packages of a test run share them. RabbitMQ starts slowly on a machine that tests keep busy.
package main

import (
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/thump/thump/internal/testenv"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: brokers COMMAND [ARGUMENT...]")
	}
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		log.Fatal(err)
	}
}

func run(cmd *exec.Cmd) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C ends the command, and with it the brokers
	amqpURL, redisURL := os.Getenv("THUMP_TEST_AMQP_URL"), os.Getenv("THUMP_TEST_REDIS_URL")
	if amqpURL == "" {
		rabbit, err := testenv.StartRabbit()
		if err != nil {
			return err
		}
		defer rabbit.Close()
		amqpURL = rabbit.URL
	}
	if redisURL == "" {
		redis, err := testenv.StartRedis()
		if err != nil {
			return err
		}
		defer redis.Close()
		redisURL = redis.URL
	}
	cmd.Env = append(os.Environ(), "THUMP_TEST_AMQP_URL="+amqpURL, "THUMP_TEST_REDIS_URL="+redisURL)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
