//go:build unix

// Package acceptance holds real nodes against the public contract, alone and as a cluster.
package acceptance

import (
	"testing"

	"github.com/thump/thump/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
