package auth

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALinkWorksOnceWithinTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links Links
		prompt, _ := links.Issue("key")
		late, _ := links.Issue("key")
		time.Sleep(10*time.Minute - time.Second)
		if secret, ok := links.Redeem(prompt); !ok || secret != "key" {
			t.Errorf("the first use gives %q, %v", secret, ok)
		}
		if _, ok := links.Redeem(prompt); ok {
			t.Error("a link works twice")
		}
		time.Sleep(2 * time.Second)
		for _, code := range []string{late, "", "key"} {
			if secret, ok := links.Redeem(code); ok || secret != "" {
				t.Errorf("%q gives %q", code, secret)
			}
		}
	})
}

func TestAKeysManyLinksEndOnlyItsOwn(t *testing.T) {
	var links Links
	other, _ := links.Issue("other")
	var codes []string
	for range 100 {
		code, _ := links.Issue("busy")
		codes = append(codes, code)
	}
	for i, code := range codes {
		if _, ok := links.Redeem(code); ok != (i >= len(codes)-linksPerSecret) {
			t.Errorf("link %d works: %v", i, ok)
		}
	}
	if secret, _ := links.Redeem(other); secret != "other" {
		t.Errorf("the other key's link gives %q", secret)
	}
}
