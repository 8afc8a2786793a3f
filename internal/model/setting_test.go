package model

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestASecretThatWasLeftUnfinishedIsRefusedWithItsCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"quotes": {
			`""`, `''`, `"hunter2"`, `'hunter2'`, " \"hunter2\"\r\n", "“hunter2”", "`cat hunter2`", `\"hunter2\"`,
			`"hunter2" # for orders`, `"hunter2,other"`, `["hunter2","other"]`, `"amqp://u:hunter2@rabbit"`,
		},
		"placeholder": {
			"${HUNTER}", "${hunter:-}", "${HUNTER:?write .env}", "prod-${HUNTER}", "${A}${HUNTER}", "${{ secrets.HUNTER }}",
			"$(HUNTER)", "$(cat /run/hunter)", "$(< hunter)", "whsec_$(openssl rand -base64 32)",
			"$HUNTER_KEY", "$hunter_key", "$env:HUNTER", "whsec_$HUNTER", "%HUNTER_KEY%", "{{ .Values.hunter | b64enc }}", "{{hunter}}",
			"<your-hunter-key>", "<no value>",
			"amqp://u:$(HUNTER)@rabbit:5672/", "amqp://$USER:$HUNTER@rabbit", "redis://:%HUNTER%@redis", "redis://s:26379?master_name=m&password=$HUNTER",
			"redis+cluster://:${HUNTER}@${HOST}:6379", "https://app.example.com/hook?token={{ hunter }}",
		},
		"comment": {"# hunter's keys, the newest first"},
	} {
		for _, text := range texts {
			if got := fmt.Sprint(CheckSecret(text)); !strings.Contains(got, cause) || strings.Contains(strings.ToLower(got), "hunter") {
				t.Errorf("%q: got %s, want %q and no secret", text, got, cause)
			}
		}
	}
}

func TestASecretMayHavePunctuation(t *testing.T) {
	for _, text := range []string{
		"whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw+/=", "correct horse battery staple", "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9",
		"$Tr0ub4dor3xKq81mZ", "$ecretpassphrase", "pa$$WORD-0123456789", "100%SURE%of-this-one", `"opens-and-never-closes`, "it's-bob's-own-secret",
		"#9fK2-starts-with-a-hash", "k#2$(ab)!x^7*m_q=+z@4", "a<b>c-0123456789abcdef",
		"amqp://u:p%40ss%2F1@rabbit/%2F", "redis://:%C3%A9%C3%A9@redis", "amqp://u:pa$WORD@rabbit", "https://app.example.com/odata/$batch",
	} {
		if err := CheckSecret(text); err != nil {
			t.Errorf("%q %v", text, err)
		}
	}
}

func TestGeneratedPasswordsAreHardlyEverRefused(t *testing.T) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	for _, c := range []struct {
		maker, alphabet string
		length, most    int
	}{
		{"base64", letters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ+/-_", 44, 0},
		{"Django", letters + "!@#$%^&*(-_=+)", 50, 0},
		// About one in a thousand of these both starts and ends with a quote.
		{"a password manager", letters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", 24, 10},
	} {
		random, refused := rand.New(rand.NewPCG(1, 2)), 0
		for range 5000 {
			secret := make([]byte, c.length)
			for i := range secret {
				secret[i] = c.alphabet[random.IntN(len(c.alphabet))]
			}
			if CheckSecret(string(secret)) != nil {
				refused++
			}
		}
		if refused > c.most {
			t.Errorf("%d of 5000 secrets from %s were refused", refused, c.maker)
		}
	}
}
