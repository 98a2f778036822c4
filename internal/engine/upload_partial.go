package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// maxPatchBytes bounds the rows of a partial write, which cannot bypass the log.
const maxPatchBytes = 16 << 20

// A patch gathers the rows of an upload whose absent fields keep their stored values.
type patch struct {
	*mutator
	in     *intake // for bad rows
	all    *vector.Batch
	absent [][]int // by column, the rows that lack it
	bytes  int
}

// writePartial is write for such an upload.
func (l *loader) writePartial(into *plan.CopyFrom) error {
	w, err := l.x.newMutator(l.table, true, false)
	if err != nil {
		return err
	}
	if l.intake, err = w.newIntake(into); err != nil {
		return err
	}
	p := &patch{mutator: w, in: l.intake, all: vector.NewBatch(catalog.Types(l.table.Columns)), absent: make([][]int, len(l.table.Columns))}
	r, err := w.gather(func() error { return l.read(p.sink()) }) // which has the rejects
	if err != nil {
		return err
	}
	defer w.close()
	l.countRows()
	p.addTo(r)
	if r, err = l.claim(r); err != nil {
		return err
	}
	if err = l.commit(l.x.ctx, r); errors.Is(err, catalog.ErrStale) && !slices.Contains(r.committed(), true) {
		return errRedefined
	}
	l.loaded.Stale, l.loaded.Expired = r.count().Stale, r.count().Expired
	return err
}

func (p *patch) sink() *ingest.Sink {
	columns := slices.Clone(p.in.into.Columns)
	for i := range columns { // readers tell an absent field from a null only where it has a default
		columns[i].Default = cmp.Or(columns[i].Default, "NULL")
	}
	return &ingest.Sink{Columns: columns, Emit: p.emit}
}

func (p *patch) emit(rows *ingest.Rows) error {
	given := &vector.Batch{Len: rows.Len, Cols: make([]*vector.Vector, len(p.table.Columns))}
	for i, col := range rows.Cols {
		given.Cols[p.in.positions[i]] = col
	}
	good, broken, err := p.prepare(table.Mutations{Rows: given}, nil)
	if err != nil {
		return err
	}
	for _, row := range slices.Sorted(maps.Keys(broken)) {
		at, raw := rows.Origin(row)
		if err := p.in.reject(ingest.Reject{Place: at, Column: broken[row].column, Raw: raw, Err: broken[row].err}); err != nil {
			return err
		}
	}
	if good.Rows.Len == 0 {
		return nil
	}
	var flat vector.Batch
	flat.Flatten(good.Rows)
	for i, col := range flat.Cols {
		p.bytes += 8 * flat.Len
		for _, text := range col.Strings {
			p.bytes += len(text)
		}
		for row := range good.Absent[i].Ones() {
			p.absent[i] = append(p.absent[i], p.all.Len+row)
		}
	}
	if p.bytes > maxPatchBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the rows of a partial write take more than the limit of %d MiB", maxPatchBytes>>20).
			WithHint("Send them in several requests.")
	}
	p.all.Append(&flat)
	p.rows = int64(p.all.Len)
	return nil
}

// addTo gives each shard its own rows.
func (p *patch) addTo(r records) {
	m := table.Mutations{Rows: p.all, Absent: make([]vector.Bitmap, len(p.absent))}
	for i, rows := range p.absent {
		m.Absent[i] = m.Absent[i].Cleared(p.all.Len)
		for _, row := range rows {
			m.Absent[i].Set(row)
		}
	}
	for i, rows := range p.router.route(p.all.Pick(p.key), len(r)) {
		if len(rows) > 0 {
			r[i] = slices.Insert(r[i], 0, shard.Mutate(p.table, m.Gather(rows)))
		}
	}
}
