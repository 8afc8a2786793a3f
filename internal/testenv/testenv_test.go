package testenv

import (
	"errors"
	"strings"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

func TestAddressIsHandedOutOnce(t *testing.T) {
	addr, err := FreeAddr()
	Require(t, err)
	if claim(addr) == nil {
		t.Errorf("%s could be claimed twice", addr)
	}
}

func TestFailedStartQuotesTheServer(t *testing.T) {
	Program(t, "redis-server")
	_, err := StartRedis("no-such-setting yes")
	if err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("got %v, want Redis's complaint", err)
	}
}

func TestMissingProgramIsToldApart(t *testing.T) {
	if _, err := FindProgram("no-such-program"); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("got %v, want ErrNotInstalled", err)
	}
}
