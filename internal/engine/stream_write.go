package engine

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A streamRun is what the offsets [from, to) of one partition came to. Those with neither a row nor a reject
// count as markers, or with skip as skipped.
type streamRun struct {
	partition int32
	from, to  int64
	skip      bool

	rows    table.Mutations      // of the table's columns, where a nil one is absent throughout; Rows may be nil
	kept    []vector.Bitmap      // by column, absent values that are kept though the stream is not partial
	offsets []int64              // of each row, ascending
	raw     func(row int) []byte // its message
	rejects []ingest.Reject      // whose Line is the offset
}

// writeStream commits the rows, rejects and positions of some runs as one record, which has the rows inline. It
// fails with shard.ErrMoved if the subscription is not where they begin, and with catalog.ErrStale if the table
// has become stricter than def. The source is what millrace.rejects calls the stream.
func (x *execution) writeStream(id catalog.SubscriptionID, source string, def *catalog.Table, partial bool, runs []streamRun) error {
	r, err := x.streamRecords(id, source, def, partial, runs)
	if err != nil {
		return err
	}
	return x.db.commit(x.ctx, r)
}

func (x *execution) streamRecords(id catalog.SubscriptionID, source string, def *catalog.Table, partial bool, runs []streamRun) (records, error) {
	w, err := x.newStreamWriter(id, source, def, partial)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if err := sqlerr.Guard(func() error { return w.add(&run) }); err != nil {
			return nil, err
		}
	}
	return w.records, nil
}

func (x *execution) newStreamWriter(id catalog.SubscriptionID, source string, def *catalog.Table, partial bool) (*streamWriter, error) {
	mutator, err := x.newMutator(def, partial, true)
	if err != nil {
		return nil, err
	}
	w := &streamWriter{mutator: mutator, id: id, source: source, records: make(records, len(x.db.ports))}
	w.stored, err = onView(x.db.snapshot, func(v *view) ([][]shard.Position, error) { return storedPositions.askAll(x.ctx, v, id) })
	return w, err
}

// A streamWriter turns runs into the records of one commit.
type streamWriter struct {
	*mutator
	id      catalog.SubscriptionID
	source  string
	stored  [][]shard.Position // by shard
	records records
	divert  func(shard int, rows *vector.Batch) error // if set, takes the table's rows in place of the records
}

func (w *streamWriter) add(run *streamRun) error {
	// A shard that is ahead takes only the offsets that it lacks.
	from := make([]int64, len(w.stored))
	for i, positions := range w.stored {
		at, _ := positionIn(positions, run.partition)
		from[i] = max(run.from, at.Next)
	}
	if slices.Min(from) > run.from {
		return shard.ErrMoved
	}
	if err := w.complete(run); err != nil {
		return err
	}
	rejects, rejected := w.rejectRows(*run)
	if err := cmp.Or(
		w.distribute(w.table, run.rows, run.partition, run.offsets, from),
		w.distribute(w.db.catalog().Table(catalog.RejectsTable), rejects, run.partition, rejected, from),
	); err != nil {
		return err
	}
	for i, start := range from {
		if start >= run.to {
			continue
		}
		moved := shard.Run{Subscription: w.id, Partition: run.partition, From: start, To: run.to}
		if i == 0 { // each shard counts its own rows, and the first the rest
			moved.Rejected = countFrom(rejected, start)
			if moved.Markers = run.to - start - moved.Rejected - countFrom(run.offsets, start); run.skip {
				moved.Markers, moved.Skipped = 0, moved.Markers
			}
		}
		w.records[i] = append(w.records[i], shard.Advance(w.table.ID, moved))
	}
	return nil
}

// countFrom returns how many of some ascending offsets are at least the given one.
func countFrom(offsets []int64, least int64) int64 {
	below, _ := slices.BinarySearch(offsets, least)
	return int64(len(offsets) - below)
}

// complete makes a run's rows whole, and moves those that break a constraint to its rejects.
func (w *streamWriter) complete(run *streamRun) (err error) {
	if len(run.offsets) == 0 {
		return nil
	}
	var broken map[int]*violation
	if run.rows, broken, err = w.prepare(run.rows, run.kept); err != nil || len(broken) == 0 {
		return err
	}
	all := run.offsets
	run.offsets, run.rejects = nil, slices.Clone(run.rejects)
	for row, offset := range all {
		if v := broken[row]; v != nil {
			run.rejects = append(run.rejects, ingest.Reject{Place: ingest.Place{Line: offset}, Column: v.column, Raw: run.raw(row), Err: v.err})
		} else {
			run.offsets = append(run.offsets, offset)
		}
	}
	return nil
}

// rejectRows returns a run's rows of millrace.rejects, and their offsets in order.
func (w *streamWriter) rejectRows(run streamRun) (m table.Mutations, offsets []int64) {
	if len(run.rejects) == 0 {
		return m, nil
	}
	m.Rows = vector.NewBatch(catalog.Types(w.db.catalog().Table(catalog.RejectsTable).Columns))
	for _, bad := range slices.SortedFunc(slices.Values(run.rejects), func(a, b ingest.Reject) int { return cmp.Compare(a.Line, b.Line) }) {
		bad.File, offsets = w.source, append(offsets, bad.Line)
		w.x.pushReject(m.Rows, w.table, int64(run.partition), bad)
	}
	return m, offsets
}

// distribute gives each shard its own rows from the offset at which it stands.
func (w *streamWriter) distribute(def *catalog.Table, m table.Mutations, partition int32, offsets, from []int64) error {
	if len(offsets) == 0 {
		return nil
	}
	key := w.key
	if len(def.Key) == 0 {
		// A message read again has the same hidden key, and so the same shard. No statement's batch is negative.
		var batch, ordinal vector.Vector
		number := w.id.Batch(partition)
		batch.SetPacked(types.Int8.Type(), len(offsets), vector.Codes{}, vector.Frame{Base: number, Step: 1}, nil)
		vector.SetValues(&ordinal, types.Int8.Type(), offsets, nil)
		m.Rows = &vector.Batch{Len: m.Rows.Len, Cols: append(slices.Clip(m.Rows.Cols), &batch, &ordinal)}
		key = []int{len(def.Columns), len(def.Columns) + 1}
	}
	if len(from) == 1 {
		return w.put(0, def, m)
	}
	for i, rows := range w.router.route(m.Rows.Pick(key), len(from)) {
		if rows = slices.DeleteFunc(rows, func(row uint32) bool { return offsets[row] < from[i] }); len(rows) > 0 {
			if err := w.put(i, def, m.Gather(rows)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *streamWriter) put(i int, def *catalog.Table, m table.Mutations) error {
	if w.divert != nil && def.ID == w.table.ID {
		return w.divert(i, m.Rows)
	}
	w.records[i] = append(w.records[i], shard.Mutate(def, m))
	return nil
}
