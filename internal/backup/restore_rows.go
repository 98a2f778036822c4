package backup

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// Neighbouring segments are divided together up to this size, so that the new ones need no compaction at once.
const divisionBytes = 256 << 20

// carry copies a table's segments from an old shard to its first heir, less the rows that adapt deletes.
func (r *restoration) carry(ctx context.Context, def *catalog.Table, old int, adapt func(piece) (piece, error)) error {
	heir, _ := r.heirs(old)
	segments := r.old[old].Rows[def.ID].Segments
	installed := make([][]table.StoredPart, len(segments))
	err := inParallel(ctx, len(segments), func(ctx context.Context, i int) error {
		p, release, err := r.open(ctx, def, segments[i])
		if err != nil {
			return err
		}
		defer release()
		if p, err = adapt(p); err == nil {
			installed[i], err = install(ctx, def, p, r.stores[heir])
		}
		return err
	})
	r.add(def.ID, heir, slices.Concat(installed...))
	return err
}

// open is openPiece, and notes the hidden keys that new rows must stay clear of.
func (r *restoration) open(ctx context.Context, def *catalog.Table, s table.StoredPart) (piece, func(), error) {
	p, release, err := openPiece(ctx, r.from, s)
	if err != nil || len(def.Key) > 0 || def.IsHidden() {
		return p, release, err
	}
	err = p.eachBlock(def, []catalog.ColumnID{catalog.BatchColumn}, func(_ int, block *vector.Batch) {
		r.lastBatch.raise(slices.Max(block.Cols[0].Ints))
	})
	if err != nil {
		release()
	}
	return p, release, err
}

// A highest is the greatest of the values that it was given, and of 0. It is safe for concurrent use.
type highest struct {
	mu    sync.Mutex
	value int64
}

func (h *highest) raise(to int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.value = max(h.value, to)
}

// A division is some neighbouring segments of an old shard, with the new shard of each row.
type division struct {
	pieces   []piece
	heirs    [][]uint16 // by piece and row
	releases []func()
	rows     []int // by new shard, deleted ones too
	bytes    int
}

func (d *division) release() {
	for _, release := range d.releases {
		release()
	}
	*d = division{rows: make([]int, len(d.rows))}
}

// divide routes a table's rows from an old shard to its heirs, by their digests.
func (r *restoration) divide(ctx context.Context, def *catalog.Table, old int) error {
	d := &division{rows: make([]int, r.shards)}
	defer d.release()
	for _, s := range r.old[old].Rows[def.ID].Segments {
		p, release, err := r.open(ctx, def, s)
		if err != nil {
			return err
		}
		heirs, rows, err := r.route(def, p)
		if err == nil && !d.takes(def, p, rows) {
			err = r.finishDivision(ctx, def, old, d)
		}
		if d.releases = append(d.releases, release); err != nil {
			return err
		}
		d.pieces, d.heirs, d.bytes = append(d.pieces, p), append(d.heirs, heirs), d.bytes+len(p.data)+2*len(heirs)
		for heir, n := range rows {
			d.rows[heir] += n
		}
	}
	return r.finishDivision(ctx, def, old, d)
}

// route returns the new shard of each row, and how many rows each gets.
func (r *restoration) route(def *catalog.Table, p piece) (heirs []uint16, rows []int, err error) {
	heirs, rows = make([]uint16, 0, p.Rows), make([]int, r.shards)
	err = p.eachBlock(def, []catalog.ColumnID{catalog.PartitionColumn}, func(_ int, block *vector.Batch) {
		for _, partition := range block.Cols[0].Ints {
			heir := int(partition) * r.shards / partitions
			heirs = append(heirs, uint16(heir))
			rows[heir]++
		}
	})
	return heirs, rows, err
}

// takes reports whether one more piece fits. In a table with a retention it never does, which keeps the ages apart.
func (d *division) takes(def *catalog.Table, p piece, rows []int) bool {
	for heir, n := range rows {
		if d.rows[heir]+n > segment.MaxRows {
			return false
		}
	}
	return d.bytes+len(p.data) <= divisionBytes && def.Retention == catalog.Retention{}
}

func (r *restoration) finishDivision(ctx context.Context, def *catalog.Table, old int, d *division) error {
	defer d.release()
	if len(d.pieces) == 0 {
		return nil
	}
	from, to := r.heirs(old)
	return r.installEach(ctx, def, from, to, func(ctx context.Context, made int) (piece, error) {
		own := make([]piece, len(d.pieces))
		for i, p := range d.pieces {
			own[i] = p.without(func(row int) bool { return int(d.heirs[i][row]) != made })
		}
		return rewritten(ctx, def, own)
	})
}

// keepFrozen is for a ledger whose live entries would not match the rows of the new shards. Those can be made again from
// the rows, so each heir is marked all dirty. The frozen entries cannot, and stand for no row, so the first takes them all.
func (r *restoration) keepFrozen(ctx context.Context, ledger *catalog.Table, old int) error {
	err := r.carry(ctx, ledger, old, func(p piece) (piece, error) {
		p, err := p.withoutWhere(ledger, []catalog.ColumnID{catalog.EntryKindColumn}, func(block *vector.Batch, i int) bool {
			return catalog.EntryKind(block.Cols[0].Ints[i]) != catalog.FrozenEntry
		})
		if err != nil {
			return p, err
		}
		return rewritten(ctx, ledger, []piece{p})
	})
	if err != nil {
		return err
	}
	r.unfolded = true
	columns := ledger.StoredColumns()
	mark, values := vector.NewBatch(catalog.Types(columns)), make([]any, len(columns))
	values[0], values[len(values)-2], values[len(values)-1] = int64(catalog.AllDirtyEntry), 0, old // the last two are its hidden key
	mark.PushRow(values...)
	p, err := built(ledger, mark)
	if err != nil {
		return err
	}
	p.Stamp = &table.Stamp{Time: r.old[old].Time}
	from, to := r.heirs(old)
	return r.installEach(ctx, ledger, from, to, func(context.Context, int) (piece, error) { return p, nil })
}
