package registrytest

import (
	"testing"

	"github.com/millrace-db/millrace/internal/registry"
)

func TestMemory(t *testing.T) {
	Run(t, func(*testing.T) registry.Registry { return NewMemory() })
}
