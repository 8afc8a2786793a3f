package session_test

import (
	"context"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/thump/thump/internal/model"
	"github.com/thump/thump/internal/node/services"
	"github.com/thump/thump/internal/node/services/servicestest"
	"github.com/thump/thump/internal/session/auth"
	"github.com/thump/thump/internal/store"
)

// stalledProvider is an identity provider that never answers.
type stalledProvider struct{}

func (stalledProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAStalledJWKSDelaysNoRevocation(t *testing.T) {
	var tokens *auth.Tokens
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		defer tokens.Close()
		encode := base64.RawURLEncoding.EncodeToString
		unknownKey := encode([]byte(`{"alg":"ES256","kid":"new"}`)) + "." + encode([]byte(`{}`)) + ".AAAA"
		refreshing, joining, idle := n.ConnectAs("ann"), n.ConnectAs("ann"), n.ConnectAs("bob")
		var waiting sync.WaitGroup
		defer waiting.Wait()
		waiting.Go(func() { wantCode(t, refreshing.Refresh(unknownKey, nil), model.Unavailable, "--jwks-url") })
		waiting.Go(func() { wantCode(t, joining.Join("a", unknownKey), model.Unavailable, "--jwks-url") })
		synctest.Wait()

		n.Must(errors.Join(n.Revocations.Disconnect(t.Context(), "ann", false), n.Revocations.Disconnect(t.Context(), "bob", false)))
		for _, c := range []*servicestest.Client{refreshing, joining, idle} {
			c.Want("closed disconnected")
		}
	}, func(c *services.Config) {
		var err error
		tokens, err = auth.NewTokens(auth.Config{
			Secrets: []string{strings.Repeat("s", 32)}, JWKSURL: "https://id.test/jwks", Audience: "app", Issuer: "id",
			Transport: stalledProvider{}, Logger: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		c.Tokens = tokens
	})
}

// stalledHistory keeps those who ask for the channel "stalled" waiting until it is released.
type stalledHistory struct {
	store.History
	reached, released chan struct{}
}

func (h stalledHistory) Heads(ctx context.Context, targets []model.Target, touch store.Touch) ([]store.Head, error) {
	if slices.Contains(targets, "stalled") {
		close(h.reached)
		<-h.released
	}
	return h.History.Heads(ctx, targets, touch)
}

func TestASessionThatWaitsForTheStoreDelaysOnlyItsOwnRevocation(t *testing.T) {
	var history stalledHistory
	servicestest.Run(t, func(t *testing.T, n *servicestest.Node) {
		busy, other, bob := n.ConnectAs("ann", "*"), n.ConnectAs("ann"), n.ConnectAs("bob")
		synctest.Wait()
		var joining sync.WaitGroup
		joining.Go(func() { _ = busy.Join("stalled", "") })
		<-history.reached

		n.Must(n.Revocations.Disconnect(t.Context(), "ann", false))
		other.Want("closed disconnected")
		n.Must(n.Revocations.Disconnect(t.Context(), "bob", false))
		bob.Want("closed disconnected")
		close(history.released)
		joining.Wait()
		busy.Want("subscribed stalled", "closed disconnected")
	}, func(c *services.Config) {
		history = stalledHistory{c.Histories[0], make(chan struct{}), make(chan struct{})}
		c.Histories = store.Histories{history}
	})
}
