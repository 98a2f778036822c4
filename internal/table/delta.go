package table

import (
	"iter"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Delta is the net effect of one record on one table. Nothing is worked out or read until it is asked for.
// Before is nil if the record created the table, and After if it dropped it.
type Delta struct {
	Table         catalog.TableID
	Before, After *Version
}

// Removed yields the rows that were replaced or deleted, up to a block at a time, for Part.Gather.
// The row numbers are valid until the next.
func (d Delta) Removed() iter.Seq2[*Part, []uint32] { return liveOnlyIn(d.Before, d.After) }

// Added yields the rows that were written and are live, as Removed does.
func (d Delta) Added() iter.Seq2[*Part, []uint32] { return liveOnlyIn(d.After, d.Before) }

func liveOnlyIn(v, other *Version) iter.Seq2[*Part, []uint32] {
	return func(yield func(*Part, []uint32) bool) {
		if v == nil {
			return
		}
		twins := map[*Part]*Part{}
		if other != nil {
			for _, p := range other.parts {
				twins[p.master] = p
			}
		}
		var rows []uint32
		for _, p := range v.parts {
			twin := twins[p.master]
			if twin == nil {
				twin = new(Part)
			}
			for b := 0; b < p.blocks() && twin != p; b++ {
				if rows = p.liveOnlyHere(twin, b, rows[:0]); len(rows) > 0 && !yield(p, rows) {
					return
				}
			}
		}
	}
}

// liveOnlyHere appends the rows of a block that are live in p and not in another state of it.
func (p *Part) liveOnlyHere(twin *Part, block int, rows []uint32) []uint32 {
	first := block * vector.BlockRows
	end := first + p.blockRows(block)
	if p.deleted.block(block) == twin.deleted.block(block) {
		first = max(first, twin.rows)
	}
	for row := uint32(first); int(row) < end; row++ {
		if !p.deleted.has(row) && (int(row) >= twin.rows || twin.deleted.has(row)) {
			rows = append(rows, row)
		}
	}
	return rows
}
