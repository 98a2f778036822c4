package rollup

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/optimize"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// Fewer rows than this are summed up on one core, as merging the cores' groups would cost what they save.
const parallelRows = 128 << 10

// errTooMany ends the entries of a bulk write that are better built into segments.
var errTooMany = errors.New("too many entries for a memtable")

// An Observer fills the tables whose role is catalog.LedgerRole, for one shard.
type Observer struct {
	Resources
	// BulkBytes is the most memory that a bulk write's entries may take in one ledger. Beyond it the ledger is marked
	// dirty instead, and a fold builds it again.
	BulkBytes int64

	mu        sync.Mutex
	summaries map[catalog.TableID]*summary
}

// A summary is the plans that turn a commit's rows into the entries of one ledger.
type summary struct {
	ledger
	added, removed plan.Node
	removedKind    catalog.EntryKind
	reads          []catalog.ColumnID // of the base table
}

// Observe appends a commit's entries.
func (o *Observer) Observe(c *shard.Observation) error {
	s, err := o.summaryOf(c.Catalog(), c.Into)
	if err != nil && o.lacksFunction(c.Catalog(), c.Into) { // the engine lets no row expire meanwhile
		maker := entryMaker{def: c.Into, record: int64(c.Stamp.Sequence)}
		return c.Write(table.Edit{Batch: maker.allDirty()})
	}
	if err != nil {
		return err
	}
	w := &entryWriter{Observer: o, summary: s, commit: c, entryMaker: entryMaker{def: c.Into, record: int64(c.Stamp.Sequence)}}
	if c.Expired {
		return w.freeze()
	}
	unseen := c.New && !c.Truncated && c.Before.LiveRows() > 0
	// A fold meets the same error, if it lasts, and so does every read until then.
	if unseen || sqlerr.Guard(w.account) != nil {
		return c.Write(table.Edit{Batch: w.allDirty()})
	}
	return nil
}

func (o *Observer) summaryOf(c *catalog.Catalog, def *catalog.Table) (*summary, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s := o.summaries[def.ID]; s != nil {
		return s, nil
	}
	l, err := bindLedger(c, o.Functions, def)
	if err != nil {
		return nil, err
	}
	if o.summaries == nil {
		o.summaries = map[catalog.TableID]*summary{}
	}
	maps.DeleteFunc(o.summaries, func(id catalog.TableID, _ *summary) bool { return c.Table(id) == nil })
	o.summaries[def.ID] = newSummary(l)
	return o.summaries[def.ID], nil
}

func newSummary(l ledger) *summary {
	s := &summary{ledger: l, removedKind: catalog.LiveEntry}
	removed := l.Summary(plan.Numbering())
	if !l.Retracts {
		removed.Calls, s.removedKind = removed.Calls[:1], catalog.DirtyEntry
	}
	for i := range removed.Calls {
		removed.Calls[i].Negated = true
	}
	s.removed, _ = optimize.Optimize(nonEmpty(removed), source{})
	s.added, _ = optimize.Optimize(nonEmpty(l.Summary(plan.Numbering())), source{})
	s.reads = scanned(s.added)
	return s
}

// scanned returns the stored columns that a plan reads.
func scanned(root plan.Node) (columns []catalog.ColumnID) {
	plan.Visit(root, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok {
			for _, c := range scan.Scanned() {
				columns = append(columns, c.Stored)
			}
		}
	})
	return columns
}

// An entryWriter appends the entries of one commit to one ledger.
type entryWriter struct {
	*Observer
	*summary
	entryMaker
	commit *shard.Observation
	bytes  int64 // of the entries so far
}

// account writes what the commit has taken away and added.
func (w *entryWriter) account() error {
	c := w.commit
	if !c.Truncated {
		if same, err := sameRows(c.Delta, w.reads); same || err != nil {
			return err
		}
		if err := w.write(w.removedKind, w.removed, selectionOf(c.Removed())); err != nil {
			return err
		}
	}
	return w.write(catalog.LiveEntry, w.added, selectionOf(c.Added()))
}

func (w *entryWriter) write(kind catalog.EntryKind, node plan.Node, rows *selection) error {
	workers := 0
	if rows.rows == 0 {
		return nil
	} else if rows.rows < parallelRows {
		workers = 1
	}
	from := source{w.commit.Table.ID: rows.parts}
	return w.run(context.Background(), w.Resources, node, from, workers, func(states *vector.Batch) error {
		if w.commit.Bulk && kind != catalog.FrozenEntry { // which no fold could make again
			if w.bytes += size(states); w.bytes > w.BulkBytes {
				return errTooMany
			}
		}
		return w.commit.Write(table.Edit{Batch: w.entries(kind, states)})
	})
}

// size estimates the memory that entries take in a memtable.
func size(states *vector.Batch) int64 {
	const perEntry, perValue = 48, 8
	bytes := states.Len * (perEntry + perValue*len(states.Cols))
	var flat vector.Vector
	for _, col := range states.Cols {
		for _, s := range col.Flat(&flat).Strings {
			bytes += len(s)
		}
	}
	return int64(bytes)
}

// freeze keeps what expired rows contributed. A row on which an expression fails can no longer be mended, and has
// never been counted, so it is left out.
func (w *entryWriter) freeze() error {
	err := w.write(catalog.FrozenEntry, w.added, selectionOf(w.commit.Removed()))
	if !isRowError(err) || w.made > 0 {
		return err
	}
	for p, rows := range w.commit.Removed() {
		if err := w.freezeSound(p, rows); err != nil {
			return err
		}
	}
	return nil
}

// freezeSound finds the rows that fail by halving, and freezes the others.
func (w *entryWriter) freezeSound(p *table.Part, rows []uint32) error {
	var some selection
	some.add(p, rows)
	if err := w.write(catalog.FrozenEntry, w.added, &some); !isRowError(err) {
		return err
	}
	if len(rows) == 1 {
		return nil
	}
	if err := w.freezeSound(p, rows[:len(rows)/2]); err != nil {
		return err
	}
	return w.freezeSound(p, rows[len(rows)/2:])
}

// sameRows reports whether a commit has replaced rows by ones that are the same in some columns, bit for bit and in
// the same order. That is so for a resend and for an update of other columns. It stops at the first difference.
func sameRows(d table.Delta, columns []catalog.ColumnID) (bool, error) {
	if d.Before.LiveRows() != d.After.LiveRows() {
		return false, nil
	}
	nextRemoved, stop := iter.Pull2(d.Removed())
	defer stop()
	var old piece
	var values vector.Vector
	var encoded [2][]byte
	for p, added := range d.Added() {
		for len(added) > 0 {
			if len(old.rows) == 0 {
				old.part, old.rows, _ = nextRemoved() // there are as many as were added
			}
			n := min(len(added), len(old.rows))
			for _, column := range columns {
				for i, side := range []piece{old, {p, added}} {
					if err := side.part.Gather(column, side.rows[:n], &values); err != nil {
						return false, err
					}
					encoded[i] = vector.AppendBatch(encoded[i][:0], &vector.Batch{Len: n, Cols: []*vector.Vector{&values}})
				}
				if !bytes.Equal(encoded[0], encoded[1]) {
					return false, nil
				}
			}
			added, old.rows = added[n:], old.rows[n:]
		}
	}
	return true, nil
}
