package hashtable

import (
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// replayRows leaves most of the cache to the table that the rows go into.
const replayRows = vector.BlockRows / 4

// A Replay reads Spools that have the same columns, which other goroutines may read too. Its zero value is ready.
type Replay struct {
	runs  []spooledRun
	rows  *vector.Batch
	tags  []uint32
	piece vector.Vector
}

// A spooledRun is the rows that one block has of one partition.
type spooledRun struct {
	*spooledBlock
	from, to int
}

// Each visits the rows of one partition in borrowed Flat batches, with the tags that Grouper.Insert takes. Their
// strings last until the Spool is Reset.
func (r *Replay) Each(s *Spool, partition int, visit func(rows *vector.Batch, tags []uint32) error) error {
	if r.rows == nil {
		r.rows = vector.NewBatch(s.types)
	}
	for blocks := s.blocks; len(blocks) > 0; {
		rows := 0
		for r.runs = r.runs[:0]; len(blocks) > 0 && rows < replayRows; blocks = blocks[1:] {
			run := spooledRun{&blocks[0], int(blocks[0].starts[partition]), int(blocks[0].starts[partition+1])}
			if run.from < run.to {
				r.runs, rows = append(r.runs, run), rows+run.to-run.from
			}
		}
		if rows == 0 {
			break
		}
		r.decode(rows)
		for _, v := range r.rows.Cols[s.keys:] { // the table fetches those of the keys, if it needs them
			for some := range slices.Chunk(v.Strings, prefetchedStrings) {
				kernel.PrefetchStrings(some, firstRows[:len(some)])
			}
		}
		if err := visit(r.rows, r.tags); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replay) decode(rows int) {
	// Runs are too short for the processor to notice that they are read in order.
	for _, run := range r.runs {
		prefetch(vector.Cast[byte](run.tags[run.from:run.to]))
		for i := range run.columns {
			prefetch(run.columns[i].cut(run.from, run.to).Raw)
		}
	}
	r.tags = r.tags[:0]
	for _, run := range r.runs {
		r.tags = append(r.tags, run.tags[run.from:run.to]...)
	}
	r.rows.Reset(rows)
	for i, dst := range r.rows.Cols {
		at := 0
		var nulls vector.Bitmap
		for _, run := range r.runs {
			c := &run.columns[i]
			if r.place(dst, at, c, run.from, run.to); c.nulls != nil {
				if nulls == nil {
					nulls = dst.OwnNulls(rows)
				}
				copyBits(nulls, at, c.nulls, run.from, run.to)
			}
			at += run.to - run.from
		}
		if nulls.Any() {
			dst.Nulls = nulls
		}
	}
}

func (c *spooledColumn) cut(from, to int) vector.Codes {
	return vector.Codes{Width: c.cells.Width, Raw: c.cells.Raw[from*c.cells.Width : to*c.cells.Width]}
}

// place writes the values of rows [from, to) of c into dst from row at.
func (r *Replay) place(dst *vector.Vector, at int, c *spooledColumn, from, to int) {
	switch {
	case c.form == vector.Packed:
		r.piece.SetPacked(dst.Type, to-from, c.cut(from, to), c.frame, nil)
		dst.Place(at, &r.piece)
	case c.form == vector.Dict:
		r.piece.SetDict(to-from, c.cut(from, to), c.dict)
		dst.Place(at, &r.piece)
	case c.decimals != nil:
		copy(dst.Decimals[at:], c.decimals[from:to])
	case dst.Type.Class() == types.StringClass:
		starts := vector.Cast[uint64](c.cut(from, to+1).Raw)
		for i := range to - from {
			dst.Strings[at+i] = c.text[starts[i]:starts[i+1]]
		}
	default:
		copy(cellsOf(dst).Raw[at*c.cells.Width:], c.cut(from, to).Raw)
	}
}

// copyBits sets the bits of dst from at onwards that are set in [from, to) of src.
func copyBits(dst vector.Bitmap, at int, src vector.Bitmap, from, to int) {
	for from < to {
		n := min(to-from, 64-from&63, 64-at&63)
		dst[at>>6] |= src[from>>6] >> (from & 63) & (^uint64(0) >> (64 - n)) << (at & 63)
		at, from = at+n, from+n
	}
}

// lineStarts are the first words of as many cache lines as are worth prefetching at once.
var lineStarts = [...]uint32{0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88}

func prefetch(b []byte) {
	words := vector.Cast[uint64](b[:cap(b)])
	kernel.Prefetch(words, lineStarts[:min(len(lineStarts), (len(b)+127)/64)])
}
