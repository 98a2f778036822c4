package engine

import (
	"cmp"
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/rollup"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
)

// A summary is how one table is stored, for the system tables.
type summary struct {
	Parts        []partSummary
	Damaged      bool  // so it has no parts, which must not hide the other tables
	Horizon      int64 // before which some shard would skip a write
	DirtyEntries int64 // of a ledger
}

type partSummary struct {
	Shard             int
	File              string // or "" for a memtable
	Rows, Live, Bytes int64
	Indexes           map[catalog.ColumnID]indexSummary
}

type indexSummary struct {
	Bytes   int64
	Pending bool
	Damage  string
}

type summaryRequest struct {
	Tables []catalog.TableID
	Now    int64
}

var summarizeShard = newQuestion("summarize", func(s *shard.Snapshot, q summaryRequest) ([]summary, error) {
	summaries := make([]summary, len(q.Tables))
	for n, id := range q.Tables {
		sum, def := &summaries[n], s.Catalog().Table(id)
		stored, err := s.Version(id)
		if sum.Horizon = types.NegInfinity; def != nil {
			sum.Horizon = s.HorizonAt(id, q.Now)
		}
		if err == nil && def.Role == catalog.LedgerRole {
			sum.DirtyEntries, err = rollup.DirtyEntries(stored)
		}
		if sum.Damaged = err != nil; !sum.Damaged {
			for _, part := range stored.Parts() {
				sum.Parts = append(sum.Parts, summarizePart(def, part))
			}
		}
	}
	return summaries, nil
})

func summarizePart(def *catalog.Table, part *table.Part) partSummary {
	p := partSummary{Rows: int64(part.Rows()), Live: int64(part.LiveRows()), Indexes: map[catalog.ColumnID]indexSummary{}}
	if file := part.File(); file != nil {
		p.File, p.Bytes = file.Name, int64(file.Size)
	}
	for _, index := range def.Indexes {
		for _, term := range index.Columns {
			state := part.IndexState(term.Column)
			sum := indexSummary{Bytes: int64(state.Bytes), Pending: state.Pending}
			if state.Damage != nil {
				sum.Damage = state.Damage.Error()
			}
			p.Indexes[term.Column] = sum
		}
	}
	return p
}

// summarize returns a summary of each table, over all shards.
func (v *view) summarize(ctx context.Context, now int64, tables ...*catalog.Table) ([]summary, error) {
	q, summaries := summaryRequest{Now: now}, make([]summary, len(tables))
	for n, t := range tables {
		q.Tables, summaries[n].Horizon = append(q.Tables, t.ID), types.NegInfinity
	}
	answers, err := summarizeShard.askAll(ctx, v, q)
	for i := 0; i < len(answers) && err == nil; i++ {
		for n, some := range answers[i] {
			sum := &summaries[n]
			sum.Damaged, sum.Horizon = cmp.Or(sum.Damaged, some.Damaged), max(sum.Horizon, some.Horizon)
			sum.DirtyEntries += some.DirtyEntries
			for _, part := range some.Parts {
				part.Shard = i
				sum.Parts = append(sum.Parts, part)
			}
		}
	}
	return summaries, err
}

func (s *tableSource) summarize(tables ...*catalog.Table) ([]summary, error) {
	return s.view.summarize(s.context(), s.session.db.now(), tables...)
}

// total adds up the parts, and counts the segments among them.
func (s summary) total() (sum partSummary, segments int) {
	for _, p := range s.Parts {
		if sum.Rows, sum.Live, sum.Bytes = sum.Rows+p.Rows, sum.Live+p.Live, sum.Bytes+p.Bytes; p.File != "" {
			segments++
		}
	}
	return sum, segments
}

// unlessDamaged makes a figure NULL if it cannot be known.
func (s summary) unlessDamaged(figure int64) any { return onlyIf(!s.Damaged, figure) }
