package storetest

import (
	"testing"

	"github.com/millrace-db/millrace/internal/store"
)

func TestMemory(t *testing.T) {
	RunStore(t, func(*testing.T) Opener[store.Store] {
		s := NewMemory()
		return func() (store.Store, error) { return s, nil }
	})
}
