package shard

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/table"
)

// An operation is a commit that reaches every shard of a cluster or none. Operations are numbered, and a shard applies
// each once and in order, however often it is logged, so any node can finish one. No shard may reject it, so it cannot
// depend on rows.

// Operation returns the number of the last one that the snapshot sees.
func (s *Snapshot) Operation() uint64 { return s.state.operation }

// Operation returns the number of the last one that is visible on this replica.
func (s *Shard) Operation() uint64 { return s.newest().operation }

// AwaitOperation returns once an operation is visible on this replica.
func (s *Shard) AwaitOperation(ctx context.Context, number uint64) error {
	return s.waitUntil(ctx, func() bool { return s.current.operation >= number })
}

// HasReached reports whether a record and an operation are visible on this replica.
func (s *Shard) HasReached(sequence, operation uint64) bool {
	st := s.newest()
	return st.sequence >= sequence && st.operation >= operation
}

// Vet is the part of Check that depends only on operations, from the given one on. So any shard can do it for another.
func (s *Shard) Vet(ctx context.Context, after uint64, changes ...Change) error {
	if err := s.AwaitOperation(ctx, after); err != nil {
		return err
	}
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.Err(); err != nil || changesPin(changes) {
		return err
	}
	if _, err := validate(s.machine.catalog, changes); err != nil {
		return err
	}
	return s.machine.judgeClaim(changes)
}

// IsConditional reports whether one shard's rows or positions may reject the change while another's do not.
func (c Change) IsConditional() bool {
	return c.Expect.Kind != table.Anything || c.kind == advance || c.kind == retire
}

// IsShared reports whether the change is of a kind that every shard gets alike.
func (c Change) IsShared() bool { return !c.HasRows() && !c.IsConditional() }

// Defines reports whether the change edits the catalog.
func (c Change) Defines() bool { return c.kind == editCatalog }

// IsBulk reports whether the change's rows are in segments.
func (c Change) IsBulk() bool { return len(c.data.Files) > 0 }

// IsCommitted reports whether the change has been settled.
func (c Change) IsCommitted() bool { return c.committed }

// SharedOf returns the changes that are shared.
func SharedOf(changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.IsShared() })
}
