package shard

import (
	"context"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cache"
	"github.com/millrace-db/millrace/internal/table"
)

// Close waits so long for a store that is down.
const closingPatience = 10 * time.Second

// newPatience returns how a replica's tables wait for a store that is read through a cache, or nil for any other.
func newPatience(from store.Store) (_ *table.Patience, stopWaiting func()) {
	if _, cached := from.(*cache.Store); !cached {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	return table.NewPatience(ctx), cancel
}

func (m *machine) newTable(def *catalog.Table) *table.Table {
	return m.patience.NewTable(def, m.segmentRows, m.sequence)
}

// applyPatiently is apply, which waits for the files that it needs. If the shard stops meanwhile, the record may be half
// carried out, so no table can be read or saved any more.
func (m *machine) applyPatiently(r *record) ([]Count, error) {
	counts, err := m.apply(r)
	if !m.patience.GaveUp() {
		return counts, err
	}
	for _, t := range m.tables {
		t.Fail(errClosed)
	}
	m.reshaped = true
	return nil, UnknownOutcome(errClosed)
}
