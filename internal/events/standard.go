package events

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/thump/thump/internal/model"
)

// standard is Thump's own [Format], signed as Standard Webhooks specifies.
type standard struct {
	types   []Type
	signers []*standardwebhooks.Webhook // one for each secret
}

var errSecret = model.Blame(errors.New(`--webhook-url needs a --webhook-secret in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`),
	"--webhook-secret", "--webhook-url")

// NewStandardWebhook checks the flags of Thump's own webhook. Its errors quote neither the URL nor the secret.
func NewStandardWebhook(address string, secrets, patterns []string) (*Webhook, error) {
	format := new(standard)
	webhook, err := NewWebhook(string(toWebhook), address, format)
	if err != nil {
		return nil, model.Setting("--webhook-url").Errorf("%w", err)
	}
	for _, secret := range secrets {
		signer, err := standardwebhooks.NewWebhook(strings.TrimSpace(secret))
		if err != nil {
			return nil, errSecret
		}
		format.signers = append(format.signers, signer)
	}
	if format.signers == nil {
		return nil, errSecret
	}
	if format.types, err = ParseTypes(patterns); err != nil {
		return nil, model.Setting("--webhook-events").Wrap(err)
	}
	return webhook, nil
}

func (s *standard) Wants(t Type) bool { return slices.Contains(s.types, t) }

func (*standard) Body(e Event) []byte { return e.body() }

func (s *standard) Sign(header http.Header, id string, body []byte) error {
	now := time.Now()
	signatures := make([]string, len(s.signers))
	for i, signer := range s.signers {
		var err error
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return err
		}
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}
