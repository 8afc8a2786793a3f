// Package server runs one Thump node: alone, or with RabbitMQ and Redis as a part of a cluster.
// It holds the settings, the route table, the wiring, and start-up and drain. It has no rules
// about pushes or tasks.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/thump/thump/internal/run"
	"github.com/thump/thump/internal/session/auth"
)

// closeTime is the end of a drain that is kept for answering requests and letting go of the brokers.
const closeTime = 3 * time.Second

// A Server is one node.
type Server struct {
	config    Config
	listeners []*listener // the last has the API
	node      *node
}

// New checks the settings, takes the addresses and opens the data directory, or starts connecting
// to the brokers. The caller must call [Server.Run], which is what lets go of them.
func New(config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Server{config: config}
	if err := s.open(); err != nil {
		for _, l := range s.listeners {
			_ = l.Close()
		}
		return nil, err
	}
	return s, nil
}

func (s *Server) open() error {
	c := &s.config
	if c.generatesApp() {
		generated, err := auth.EnsureAppSecrets(c.DataDir)
		if err != nil {
			return err
		}
		c.fillApp(generated)
	}
	p, err := c.parse()
	if err != nil {
		return err
	}
	for _, a := range c.addresses() {
		l, err := a.listen(p.tls, c.Logger)
		if err != nil {
			return err
		}
		s.listeners = append(s.listeners, l)
	}
	s.node, err = newNode(c, p)
	return err
}

// Addr returns the address for clients.
func (s *Server) Addr() net.Addr { return s.listeners[0].Addr() }

// AdminAddr returns the address of the API and the console.
func (s *Server) AdminAddr() net.Addr { return s.listeners[len(s.listeners)-1].Addr() }

// Run serves until ctx ends, then drains and returns nil, all within [Config.Drain]. It returns
// an error only if a listener fails. Call it once.
func (s *Server) Run(ctx context.Context) (err error) {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	s.config.Logger.Info("listening", "address", s.Addr().String(), "admin_address", s.AdminAddr().String(),
		"mode", s.node.backend.mode, "node", s.node.name, "version", run.Version())
	failed := make(chan error, len(s.listeners))
	for i, l := range s.listeners {
		l.http.Handler = s.node.router(i == len(s.listeners)-1)
		running.Go(func() { failed <- l.http.Serve(l.Listener) })
	}
	running.Go(func() { s.node.awaitBrokers(ctx) })

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.drain()
	return err
}

func (s *Server) drain() {
	c, n := &s.config, s.node
	ctx, cancel := context.WithTimeout(context.Background(), max(c.Drain, time.Second))
	defer cancel()
	c.Logger.Info("draining", "connections", n.hub.Stats().Connections)

	// The load balancer needs the delay to see that readiness fails.
	n.draining.Store(true)
	time.Sleep(c.drainDelay())
	left := c.Drain - c.drainDelay()
	reserve := min(closeTime, left/2)
	n.Sessions.Drain(left - reserve)

	// Closing waits for brokers, and one that is out of reach must not hold the process past its time.
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		answering, cancel := context.WithTimeout(ctx, closeTime)
		defer cancel()
		for _, l := range s.listeners {
			if l.http.Shutdown(answering) != nil {
				_ = l.http.Close()
			}
		}
		n.close()
	}()
	select {
	case <-closed:
		c.Logger.Info("stopped")
	case <-ctx.Done():
		c.Logger.Warn("stopped before everything was closed; other nodes take over what is left")
	}
}
