package shard

import (
	"cmp"
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	inlineBytes = 8 << 20 // of memory; more goes into segments, however few the rows

	// With the one being built, this many segments bound a Writer's memory.
	segmentsInFlight = 2
	// Below this size, segments are too small to be worth the memory that they save.
	leastSegmentBytes = 4 << 20
)

var errWriterClosed = sqlerr.New(sqlerr.InternalError, "a write was used after it ended")

// A Writer collects the rows of one statement or load, or the keys that it deletes, as one Change. A few stay
// in memory and go into the log. Many are built into segments in the store, which mean nothing until the
// change is committed. Either way, of rows with the same key the last one wins, or the highest version.
//
// A Writer is for one goroutine at a time, and must be closed.
type Writer struct {
	port    *Port
	change  Change
	shape   *catalog.Table // whose stored columns the batches have
	columns []catalog.Column
	keys    []catalog.Column
	emptied bool // the table is, earlier in the same commit

	inline   *vector.Batch // nil once the rows go into segments
	builder  *table.Builder
	heritage segment.Heritage // of the last builder
	piece    vector.Batch
	err      error

	uploads []*upload
	settled int // the uploads before this one are done
	ctx     context.Context
	cancel  context.CancelFunc
}

// An upload finishes and stores one segment in the background.
type upload struct {
	running sync.WaitGroup
	file    *table.File
	err     error
}

// NewWriter returns a Writer of rows to upsert, which have def's stored columns. The table need not exist
// before the commit, and may be altered before it.
func (p *Port) NewWriter(def *catalog.Table, expect Expectation) *Writer {
	c := Change{Table: def.ID, Expect: expect, kind: upsertRows, strictness: def.Strictness}
	c.data.Columns = catalog.IDs(def.StoredColumns())
	return p.newWriter(c, def)
}

// NewDeleter returns a Writer of keys to delete, which have def's key columns.
func (p *Port) NewDeleter(def *catalog.Table, expect Expectation) *Writer {
	return p.newWriter(Change{Table: def.ID, Expect: expect, kind: deleteKeys}, table.KeysOf(def))
}

func (p *Port) newWriter(c Change, shape *catalog.Table) *Writer {
	columns := shape.StoredColumns()
	c.count = new(Count)
	return &Writer{
		port: p, change: c, shape: shape, columns: columns, keys: shape.KeyColumns(),
		inline: vector.NewBatch(catalog.Types(columns)),
	}
}

// BulkRows returns the most rows that a Writer keeps inline.
func (p *Port) BulkRows() int { return p.config.BulkRows }

// Bytes returns the memory of the rows that would go into the log, and of those in the segment being built.
func (w *Writer) Bytes() (inline, building int64) {
	if w.inline != nil {
		inline = w.inline.Bytes()
	}
	if w.builder != nil {
		building = w.builder.Bytes()
	}
	return inline, building
}

// Rows returns how many have been appended.
func (w *Writer) Rows() int64 { return w.change.rows }

// Inline returns the rows so far, or nil if they have gone into segments.
func (w *Writer) Inline() *vector.Batch { return w.inline }

// IgnoreVersions makes the rows replace those with their keys whatever their versions. No key may come twice.
func (w *Writer) IgnoreVersions() { w.change.data.Unconditional = true }

// FollowTruncate says that the commit truncates the table before these rows, and so frees its horizon.
func (w *Writer) FollowTruncate() { w.emptied = true }

// heldHorizon only saves work, as the commit skips the same rows. In a cluster the replica at hand may have missed a TRUNCATE.
func (w *Writer) heldHorizon() int64 {
	replica := w.port.replica.Load()
	if replica == nil || w.emptied || w.port.config.shared {
		return types.NegInfinity
	}
	if v := replica.newest().version(w.change.Table); v != nil {
		return v.Reached()
	}
	return types.NegInfinity
}

// Append adds rows in any form, and keeps nothing that they borrow. After an error the Writer only fails.
func (w *Writer) Append(ctx context.Context, rows *vector.Batch) error {
	if w.err == nil {
		w.err = sqlerr.Guard(func() error { return w.append(ctx, rows) })
	}
	return w.err
}

func (w *Writer) append(ctx context.Context, rows *vector.Batch) error {
	if err := w.check(rows); err != nil {
		return err
	}
	w.change.rows += int64(rows.Len)
	if w.inline == nil {
		return w.build(ctx, rows)
	}
	config := &w.port.config
	few := w.inline.Len+rows.Len <= config.BulkRows
	if few {
		if w.inline.Append(rows); w.inline.Bytes() <= int64(min(inlineBytes, config.Log.MaxRecord()/2)) {
			return nil
		}
	}
	if config.Follower {
		return errFollower
	}
	buffered := w.inline
	w.inline = nil
	w.ctx, w.cancel = context.WithCancel(telemetry.Carry(context.Background(), ctx))
	if err := w.build(ctx, buffered); err != nil || few {
		return err
	}
	return w.build(ctx, rows)
}

func (w *Writer) check(rows *vector.Batch) error {
	if !hasClasses(rows, w.columns) {
		return errMisfit
	}
	var scratch vector.Bitmap
	for _, key := range w.keys {
		if rows.Cols[catalog.Position(w.columns, key.ID)].NullRows(&scratch).Any() {
			return sqlerr.New(sqlerr.NotNullViolation,
				"null value in column %q of relation %q violates not-null constraint", key.Name, w.shape.Name)
		}
	}
	return nil
}

func (w *Writer) build(ctx context.Context, rows *vector.Batch) error {
	for from := 0; from < rows.Len; from += w.piece.Len {
		if err := ctx.Err(); err != nil {
			return err
		}
		if w.builder == nil {
			w.startBuilder()
		}
		w.piece.Slice(rows, from, min(rows.Len, from+w.builder.Room()))
		if err := w.builder.Append(&w.piece); err != nil {
			return err
		}
		if w.builder.Room() == 0 || w.builder.Bytes() >= w.port.segmentSize().Bytes {
			if err := w.startUpload(); err != nil {
				return err
			}
		}
	}
	return nil
}

// startBuilder hands on the dictionaries of the write's last segment, or for its first those of the table's.
func (w *Writer) startBuilder() {
	config := &w.port.config
	w.builder = table.NewBuilder(w.shape, config.SegmentRows, w.heldHorizon(), config.Clock().UnixMicro())
	if len(w.uploads) > 0 {
		w.builder.Inherit(w.heritage)
		return
	}
	replica := w.port.replica.Load()
	if replica == nil {
		return
	}
	snapshot := replica.Snapshot()
	defer snapshot.Release()
	if v := snapshot.state.version(w.change.Table); v != nil && v.HasColumns(w.columns) {
		w.builder.Inherit(v.Heritage(nil, config.SegmentRows))
	}
}

func (w *Writer) startUpload() error {
	if err := w.awaitUploads(len(w.uploads) + 1 - segmentsInFlight); err != nil {
		return err
	}
	u, builder := new(upload), w.builder
	stale, expired := builder.Dropped()
	w.change.stale, w.change.expired, w.builder = w.change.stale+stale, w.change.expired+expired, nil
	w.heritage = builder.Heritage()
	if builder.Rows() == 0 {
		return nil
	}
	w.uploads = append(w.uploads, u)
	u.running.Go(func() {
		timer := w.port.config.Telemetry.Time(w.ctx, telemetry.Build)
		file, err := w.port.objects.create(w.ctx, builder.Rows(), builder.Write)
		u.file, u.err = file, timer.Stop(err)
	})
	return nil
}

// awaitUploads waits for the first n.
func (w *Writer) awaitUploads(n int) error {
	var err error
	for ; w.settled < n; w.settled++ {
		u := w.uploads[w.settled]
		u.running.Wait()
		if err = cmp.Or(err, u.err); u.file != nil {
			w.change.data.Files = append(w.change.data.Files, u.file)
		}
	}
	return err
}

// Finish returns the rows as a change, which can be committed or laid over snapshots until Close.
func (w *Writer) Finish(ctx context.Context) (Change, error) {
	err := w.err
	if err == nil && w.inline == nil {
		defer context.AfterFunc(ctx, w.cancel)()
		if w.builder != nil {
			err = w.startUpload()
		}
		err = cmp.Or(err, w.awaitUploads(len(w.uploads)))
	}
	if w.err = cmp.Or(err, error(errWriterClosed)); err != nil {
		return Change{}, err
	}
	if w.inline == nil && len(w.uploads) == 0 { // every row had expired
		w.inline = vector.NewBatch(catalog.Types(w.columns))
	}
	w.change.data.Batch, w.change.time = w.inline, w.port.config.Clock().UnixMicro()
	return w.change, nil
}

// Close ends the Writer, and deletes its segments unless they were committed. Further calls do nothing.
func (w *Writer) Close() {
	w.err, w.inline, w.builder, w.heritage = errWriterClosed, nil, nil, nil
	if w.cancel == nil {
		return
	}
	w.cancel()
	_ = w.awaitUploads(len(w.uploads))
	w.port.objects.release(w.change.data.Files)
	w.port.objects.collect(w.ctx)
	w.change, w.cancel = Change{}, nil
}
