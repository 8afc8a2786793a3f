//go:build linux && long

package faults

import (
	"testing"

	"github.com/thump/thump/internal/testenv"
)

// The crowd needs the machine to itself, so this test is not parallel.
func TestCrowdReconnectsAtOnce(t *testing.T) { crowd.alone(t, setup{}) }

// Not parallel either: the readers' buffers must fill before their node closes them for missing a ping.
func TestFrozenReadersHoldUpNobody(t *testing.T) { frozenReaders.alone(t, setup{}) }

func TestFaultsOfRabbitMQ(t *testing.T) {
	t.Parallel()
	rabbit := testenv.PrivateRabbit(t)
	for _, f := range faults {
		if f.harms == rabbitServer && f.heavy {
			t.Run(f.name, func(t *testing.T) { f.alone(t, setup{rabbit: rabbit}) })
		}
	}
}

func TestFault(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		if !f.heavy {
			t.Run(f.name, func(t *testing.T) {
				t.Parallel()
				f.alone(t, setup{})
			})
		}
	}
}
