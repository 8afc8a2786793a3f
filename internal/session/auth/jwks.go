package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
)

const (
	jwksLifetime = 5 * time.Minute // bounds how long a withdrawn key is trusted
	jwksRetry    = 10 * time.Second
	jwksPause    = 2 * time.Second // between fetches, however many tokens name unknown keys
	jwksTimeout  = 5 * time.Second
	maxJWKS      = 1 << 20
)

// provider keeps an identity provider's public keys. It does its own fetching
// because callers must tell a key that does not exist, which stops a client
// for good, from one that cannot be looked up just now.
type provider struct {
	url       string
	transport http.RoundTripper
	logger    *slog.Logger
	wanted    chan struct{} // asks run for an early fetch
	stop      context.CancelFunc
	stopped   chan struct{}

	skipped []skippedKey // in the last good fetch; owned by run

	mu   sync.Mutex
	keys keyfunc.Keyfunc // of the last good fetch; nil before it
	next *fetch          // the one that has yet to start
}

type fetch struct {
	done chan struct{}
	err  error // set before done is closed
}

func startProvider(address string, transport http.RoundTripper, logger *slog.Logger) *provider {
	ctx, stop := context.WithCancel(context.Background())
	p := &provider{
		url:       address,
		transport: transport,
		logger:    logger,
		wanted:    make(chan struct{}, 1),
		stop:      stop,
		stopped:   make(chan struct{}),
		next:      &fetch{done: make(chan struct{})},
	}
	go p.run(ctx)
	return p
}

func (p *provider) close() {
	p.stop()
	<-p.stopped
}

// checkSignature reads the set afresh before it calls a key unknown, so a
// provider may sign with a new key at once.
func (p *provider) checkSignature(ctx context.Context, token *jwt.Token) error {
	if p.signed(ctx, token) {
		return nil
	}
	if err := p.refresh(ctx); err != nil {
		return err
	}
	if !p.signed(ctx, token) {
		return errors.New("token is not signed by a key at --jwks-url; check its kid and alg")
	}
	return nil
}

func (p *provider) signed(ctx context.Context, token *jwt.Token) bool {
	p.mu.Lock()
	keys := p.keys
	p.mu.Unlock()
	if keys == nil {
		return false
	}
	key, err := keys.KeyfuncCtx(ctx)(token)
	if candidates, noKID := key.(jwt.VerificationKeySet); noKID {
		return signedByAny(token, candidates.Keys...)
	}
	return err == nil && signedByAny(token, key)
}

// refresh waits for a fetch that starts after the call.
func (p *provider) refresh(ctx context.Context) error {
	p.mu.Lock()
	next := p.next
	select {
	case p.wanted <- struct{}{}:
	default:
	}
	p.mu.Unlock()

	select {
	case <-next.done:
		if next.err == nil {
			return nil
		}
	case <-time.After(jwksPause + jwksTimeout):
	case <-ctx.Done():
	case <-p.stopped:
	}
	return ErrUnavailable
}

func (p *provider) run(ctx context.Context) {
	defer close(p.stopped)
	for failing := false; ; {
		err := p.update(ctx)
		if ctx.Err() != nil {
			return
		}
		rest := jwksLifetime
		if err != nil {
			rest = jwksRetry
		}
		if err != nil && !failing {
			p.logger.Warn("cannot read --jwks-url; keys already read stay in use", "error", err)
		} else if err == nil && failing {
			p.logger.Info("--jwks-url answers again")
		}
		failing = err != nil

		select {
		case <-time.After(jwksPause):
		case <-ctx.Done():
		}
		select {
		case <-time.After(rest - jwksPause):
		case <-p.wanted:
		case <-ctx.Done():
			return
		}
	}
}

// update makes one fetch on behalf of all who have asked so far.
func (p *provider) update(ctx context.Context) error {
	p.mu.Lock()
	current := p.next
	p.next = &fetch{done: make(chan struct{})}
	select {
	case <-p.wanted:
	default:
	}
	p.mu.Unlock()
	defer close(current.done)

	keys, err := p.download(ctx)
	if current.err = err; err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys = keys
	return nil
}

func (p *provider) download(ctx context.Context) (keyfunc.Keyfunc, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // fetches are minutes apart
	response, err := (&http.Client{Transport: p.transport, Timeout: jwksTimeout}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the URL, which may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxJWKS)).Decode(&set); err != nil {
		return nil, fmt.Errorf("it is not a JWK Set of at most 1 MiB: %w", err)
	}
	if set.Keys == nil {
		return nil, errors.New(`it has no "keys"; give the provider's jwks_uri, not its discovery document`)
	}
	keys, skipped := signingKeys(set.Keys)
	p.logSkipped(skipped)
	storage := jwkset.NewMemoryStorage()
	if err := storage.KeyReplaceAll(ctx, keys); err != nil {
		return nil, err
	}
	return keyfunc.New(keyfunc.Options{Storage: storage})
}

// logSkipped leaves out the keys that it logged after the fetch before.
func (p *provider) logSkipped(skipped []skippedKey) {
	for _, key := range skipped {
		if !slices.Contains(p.skipped, key) {
			p.logger.Log(context.Background(), key.level, "skipped a key at --jwks-url", "kid", key.id, "reason", key.reason)
		}
	}
	p.skipped = skipped
}
