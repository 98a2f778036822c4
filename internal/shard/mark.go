package shard

import (
	"context"
	"slices"
	"time"
	"weak"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
)

// glanceInterval keeps those who wait for a quiet table from waking at every commit to a busy one.
const glanceInterval = 20 * time.Millisecond

// A Mark remembers how some tables stood. Unlike a Snapshot, it keeps neither files nor memory alive.
type Mark struct {
	shard    *Shard
	sequence uint64
	catalog  uint64
	tables   []catalog.TableID
	versions []weak.Pointer[table.Version]
}

// Mark marks the newest state of some tables.
func (s *Shard) Mark(tables []catalog.TableID) Mark {
	st := s.newest()
	m := Mark{shard: s, sequence: st.sequence, catalog: st.catalog.Version, tables: tables}
	for _, id := range tables {
		m.versions = append(m.versions, weak.Make(st.version(id)))
	}
	return m
}

// AwaitChange returns once a commit has changed the marked tables or any definition. It may also return when
// their rows have only moved between files.
func (m Mark) AwaitChange(ctx context.Context) error {
	for seen := m.sequence; ; {
		if err := m.shard.Await(ctx, seen+1); err != nil {
			return err
		}
		now := m.shard.Mark(m.tables)
		if seen = now.sequence; now.catalog != m.catalog || !slices.Equal(now.versions, m.versions) {
			return nil
		}
		select {
		case <-time.After(glanceInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// AwaitEdit is AwaitChange for a caller that knows only how far the log and the catalog had come.
func (s *Shard) AwaitEdit(ctx context.Context, tables []catalog.TableID, sequence, catalogVersion uint64) error {
	for {
		mark, now := s.Mark(tables), s.newest()
		if now.catalog.Version > catalogVersion || slices.ContainsFunc(tables, func(id catalog.TableID) bool {
			v := now.version(id)
			return v != nil && v.LastEdit() > sequence
		}) {
			return nil
		}
		if err := mark.AwaitChange(ctx); err != nil {
			return err
		}
	}
}
