package auth

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestSecretsAreMadeOnceAndKeptPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	if _, err := ReadSecrets(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before they are made: %v", err)
	}
	var racers [8]Secrets
	var group sync.WaitGroup
	for i := range racers {
		group.Go(func() { racers[i], _ = EnsureSecrets(dir) })
	}
	group.Wait()

	kept, err := ReadSecrets(dir)
	if err != nil || kept.APIKey == kept.TokenSecret || len(kept.TokenSecret) < strongSecret {
		t.Fatalf("got %+v, %v", kept, err)
	}
	for _, got := range racers {
		if got != kept {
			t.Errorf("a caller got %+v, and the file has %+v", got, kept)
		}
	}
	entries, _ := os.ReadDir(dir)
	if info, _ := entries[0].Info(); len(entries) != 1 || info.Mode().Perm() != 0o600 {
		t.Errorf("the directory holds %v, the first with mode %v", entries, info.Mode())
	}
}

func TestUnreadableSecretsAreNeverReplaced(t *testing.T) {
	for content, words := range map[string]string{
		``:                            "damaged",
		`{"version":1,"api_key":"k"}`: "damaged",
		`{"version":2,"api_key":[]}`:  "upgrade",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, SecretsFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := EnsureSecrets(dir)
		wantError(t, err, words)
	}
}
