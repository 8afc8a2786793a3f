package client_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/thump/thump/client"
)

var errEnough = errors.New("the test has seen enough")

func tokens(user string, ttl time.Duration) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		return connect().Token(ctx, client.Grant{User: user, Channels: []string{"*"}, TTL: ttl})
	}
}

// cuttable returns a client, and a function that cuts its latest connection.
func cuttable() (thump *client.Client, cut func()) {
	var latest net.Conn
	transport := &http.Transport{DialContext: func(ctx context.Context, network, addr string) (conn net.Conn, err error) {
		latest, err = new(net.Dialer).DialContext(ctx, network, addr)
		return latest, err
	}}
	return must(client.New(client.Config{URL: nodeURL, HTTPClient: &http.Client{Transport: transport}})), func() { _ = latest.Close() }
}

func TestListenResumesAfterACutAndAnExpiry(t *testing.T) {
	t.Parallel()
	// On a slow machine the brief token may expire before it connects, which ends Listen.
	for _, ttl := range []time.Duration{2 * time.Second, 8 * time.Second, 30 * time.Second} {
		if resumeAfterACutAndAnExpiry(t, ttl) == nil {
			return
		}
	}
	t.Fatal("no brief token ever connected")
}

func resumeAfterACutAndAnExpiry(t *testing.T, ttl time.Duration) error {
	ctx, name := patient(t), rand.Text()
	thump, cut := cuttable()
	got := map[string][]string{}
	var causes []error
	err := thump.Listen(ctx, client.Listener{
		Channels: []string{name},
		Token: func(ctx context.Context) (string, error) {
			if len(causes) == 1 {
				return tokens(name, ttl)(ctx)
			}
			return tokens(name, time.Hour)(ctx)
		},
		OnRetry: func(cause error) {
			causes = append(causes, cause)
			must(connect().PublishBatch(ctx, []client.Push{{Channel: name, Data: len(causes)}, {User: name, Data: len(causes)}}))
		},
		OnFrame: func(frame client.Frame) error {
			if frame.Type == "subscribed" && frame.Channel == name && causes == nil {
				cut()
			}
			if frame.Type == "push" {
				got[frame.Channel] = append(got[frame.Channel], string(frame.Data))
			}
			if len(got[name])+len(got["@me"]) == 4 {
				return errEnough
			}
			return nil
		},
	})
	if len(causes) == 1 && errors.Is(err, client.ErrUnauthorized) {
		return err
	}
	if want := []string{"1", "2"}; !errors.Is(err, errEnough) || !slices.Equal(got[name], want) || !slices.Equal(got["@me"], want) {
		t.Fatalf("got %v, then %v", got, err)
	}
	if !errors.Is(causes[0], client.ErrUnavailable) || !errors.Is(causes[1], client.ErrUnauthorized) {
		t.Errorf("causes: %v", causes)
	}
	return nil
}

func TestListenDoesNotLoopOnATokenThatIsBadOrExpired(t *testing.T) {
	t.Parallel()
	for _, token := range []string{must(tokens("brief", time.Second)(t.Context())), "a.b.c"} {
		err := connect().Listen(patient(t), client.Listener{Token: func(context.Context) (string, error) { return token, nil }})
		if !errors.Is(err, client.ErrUnauthorized) {
			t.Errorf("with %.10s: %v", token, err)
		}
	}
}

func TestATaskRunsAgainAfterANackAndNotAfterALostAck(t *testing.T) {
	t.Parallel()
	ctx, user := patient(t), rand.Text()
	task := must(connect().AddTask(ctx, client.NewTask{User: user, MaxRetries: new(100), Retry: &[]time.Duration{200 * time.Millisecond, time.Second}}))
	thump, cut := cuttable()
	runs := 0
	err := thump.Listen(ctx, client.Listener{
		Token: tokens(user, time.Hour),
		OnTask: func(client.Frame) error {
			if runs++; runs == 1 {
				return errors.New("not now")
			}
			cut()
			return nil
		},
		OnFrame: func(frame client.Frame) error {
			if frame.Type == "task_end" {
				return errEnough
			}
			return nil
		},
	})
	task = must(connect().Task(ctx, task.ID))
	if !errors.Is(err, errEnough) || runs != 2 || task.State != "done" {
		t.Errorf("%d runs, the task is %s, and Listen returned %v", runs, task.State, err)
	}
}
