package table

import (
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The key index holds only the parts that are worth it. In the others a key is found through their boxes and digest
// orders. Which parts it holds changes no outcome, so replicas may differ in that.

// Rough costs, in nanoseconds.
const (
	indexCost   = 20  // to enter a row
	searchCost  = 120 // to look for a key in a digest order
	compareCost = 16  // to hold a key against a box, unless it is all integers
	scanCost    = 1   // to pass over a memtable's row

	enteringShare = 4 // a write may spend this many times as long on entering parts as on searching them

	sampledKeys = 32 // of a batch or a file, to tell which segments its keys lead to

	// A segment whose box meets those of more others than this would make most keys be searched for several times.
	fewNeighbours = 2
)

// prepareIndex comes before looking for an edit's keys. It enters the parts in which searching would then have cost
// more than entering them, but only in proportion to the edit's own searches, so that no small write waits for a
// whole table.
func (t *Table) prepareIndex(e Edit) error {
	if !t.hasUnindexedRows() {
		return nil
	}
	var budget int64
	err := t.sampleKeys(e, func(sample *vector.Batch, keys int) {
		box := boxAround(sample, nil)
		for _, p := range t.parts {
			if !p.indexed && p.LiveRows() > 0 {
				cost := t.costOfSearching(p, sample, box, int64(keys))
				p.searched, budget = p.searched+cost, budget+cost
			}
		}
	})
	t.enterSome(enteringShare * budget)
	return err
}

func (p *Part) costOfEntering() int64 { return indexCost * int64(p.LiveRows()) }

// expectedRows counts those that will soon be entered. The index makes room for all at once, rather than grow for each part.
func (t *Table) expectedRows() (rows int64) {
	for _, p := range t.parts {
		if !p.indexed && 2*p.searched > p.costOfEntering() {
			rows += int64(p.LiveRows())
		}
	}
	return rows
}

func (t *Table) shrinkIndex() { t.index.shrink(t.expectedRows()) }

func (t *Table) enterSome(budget int64) {
	var due []*Part
	for _, p := range t.parts {
		if cost := p.costOfEntering(); !p.indexed && budget > 0 && p.searched > cost {
			due, budget = append(due, p), budget-cost
		}
	}
	if len(due) > 0 {
		t.index.reserve(t.index.len() + t.expectedRows())
	}
	var bulk bulkScratch
	for _, p := range due {
		// The edit's keys may not lead to the damage that stops this.
		_ = sqlerr.Guard(func() error { return t.enter(p, &bulk) })
		p.searched = 0
	}
}

// keysEdit returns an edit that names the given keys.
func keysEdit(keys *vector.Batch) Edit { return Edit{Delete: true, Batch: keys} }

func (t *Table) hasUnindexedRows() bool {
	return slices.ContainsFunc(t.parts, func(p *Part) bool { return !p.indexed && p.LiveRows() > 0 })
}

// sampleKeys visits a few Flat keys from each of an edit's batch and files, with the number that they stand for.
func (t *Table) sampleKeys(e Edit, visit func(sample *vector.Batch, keys int)) error {
	spread := func(keys int) []uint32 {
		rows := make([]uint32, min(keys, sampledKeys))
		for i := range rows {
			rows[i] = uint32((2*i + 1) * keys / (2 * len(rows)))
		}
		return rows
	}
	sample := &t.finder.newKeys
	if e.Batch != nil && e.Batch.Len > 0 {
		t.finder.oldKeys.Gather(t.keysOf(e).Batch, spread(e.Batch.Len))
		sample.Flatten(&t.finder.oldKeys)
		visit(sample, e.Batch.Len)
	}
	for _, file := range e.Files {
		if err := t.finder.gatherKeys(&Part{layout: t.layout, file: file, rows: file.Rows}, spread(file.Rows), sample); err != nil {
			return err
		}
		visit(sample, file.Rows)
	}
	return nil
}

// costOfSearching estimates that of looking in p for so many keys, from a sample of them and its box.
func (t *Table) costOfSearching(p *Part, sample *vector.Batch, around keyBox, keys int64) int64 {
	if p.file == nil {
		return scanCost*int64(p.rows)*(1+keys/vector.BlockRows) + searchCost*keys
	}
	box, err := p.keyBox()
	if err != nil || !box.meets(around) {
		return 0 // the search will report the error
	}
	cost := searchCost * keys * int64(len(t.finder.sieve.pick(sample, box))) / int64(sample.Len)
	for _, c := range t.key {
		if c.Type.Class() != types.IntClass {
			return cost + compareCost*keys
		}
	}
	return cost
}

// enter adds a part's live rows to the index. After an error it has added none.
func (t *Table) enter(p *Part, bulk *bulkScratch) (err error) {
	if p.LiveRows() > 0 {
		if bulk.digests, err = p.liveDigests(bulk.digests); err == nil {
			_, err = bulk.inserter.insert(t.index, bulk.digests, locate(p.slot, 0), false)
		}
	}
	p.indexed = err == nil
	return err
}

// neighbours counts the other parts with live rows that may share a key with a segment.
func (t *Table) neighbours(p *Part) (segments, memtables int) {
	own, ownErr := p.keyBox()
	for _, other := range t.parts {
		switch {
		case other == p || other.LiveRows() == 0:
		case other.file == nil:
			memtables++
		default:
			if box, err := other.keyBox(); ownErr != nil || err != nil || box.meets(own) {
				segments++
			}
		}
	}
	return segments, memtables
}

// dropIndex takes all parts out of the index.
func (t *Table) dropIndex() {
	t.index.clear()
	for _, p := range t.parts {
		p.indexed = false
	}
}

func (t *Table) indexedRows() (rows int64) {
	for _, p := range t.parts {
		if p.indexed {
			rows += int64(p.LiveRows())
		}
	}
	return rows
}
