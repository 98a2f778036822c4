package engine

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vector"
)

// In a cluster, a bulk write's rows go to the owners of their shards, which sort them, build and upload the segments, and
// keep those in their caches. The asking node commits them all. A builder needs no replica, so shards can move meanwhile.

const (
	// A write with more than this for one shard is a bulk write, however few its rows.
	handOverBytes = 4 << 20
	// Rows travel in requests of about this size, of which one is under way while the next is filled.
	parcelBytes = 1 << 20
)

// A changeWriter is a shard.Writer, here or on another node.
type changeWriter interface {
	Append(context.Context, *vector.Batch) error
	Finish(context.Context) (shard.Change, error)
	Rows() int64
	Close()
}

// A sharedWriter is a shard.Writer of upserts that hands its work over once it has many rows.
type sharedWriter struct {
	*shard.Writer // until then
	db            *DB
	build         buildRequest
	def           *catalog.Table
	decided       bool
	rows          int64

	node    string // that has taken over, or ""
	id      uint64
	end     func()
	parcel  []byte
	ctx     context.Context // of the parcels, which in a transaction outlast the statement that sent them
	cancel  context.CancelFunc
	sending sync.WaitGroup
	sendErr error
	release func() // the finished change's files
}

type buildRequest struct {
	Shard                    int
	Table                    []byte // as JSON
	Unconditional, Truncated bool
}

func (q buildRequest) newWriter(db *DB, def *catalog.Table) *shard.Writer {
	w := db.ports[q.Shard].NewWriter(def, shard.Expectation{})
	if q.Unconditional {
		w.IgnoreVersions()
	}
	if q.Truncated {
		w.FollowTruncate()
	}
	return w
}

// newUpserter returns a writer of rows that expect nothing.
func (db *DB) newUpserter(def *catalog.Table, q buildRequest) changeWriter {
	if db.cluster == nil {
		return q.newWriter(db, def)
	}
	return &sharedWriter{Writer: q.newWriter(db, def), db: db, build: q, def: def}
}

func (w *sharedWriter) Rows() int64 { return w.rows }

func (w *sharedWriter) Append(ctx context.Context, rows *vector.Batch) error {
	w.rows += int64(rows.Len)
	if inline, _ := w.Bytes(); !w.decided && (w.rows > int64(w.db.ports[0].BulkRows()) || inline > handOverBytes) {
		w.decided = true
		w.handOver(ctx)
	}
	if w.node == "" {
		return w.Writer.Append(ctx, rows)
	}
	if w.parcel = vector.AppendBatch(w.parcel, rows); len(w.parcel) < parcelBytes {
		return nil
	}
	return w.send(ctx)
}

// handOver leaves the work here if no other node is the owner, or that does not take it.
func (w *sharedWriter) handOver(ctx context.Context) {
	c, inline := w.db.cluster, w.Inline()
	topology := c.Topology()
	nodes := c.Route(topology, w.build.Shard, cluster.OwnerFirst)
	if len(nodes) == 0 || nodes[0] == c.Name() || inline == nil {
		return
	}
	q := w.build
	var err error
	if q.Table, err = json.Marshal(w.def); err != nil {
		return
	}
	if w.end, err = c.open(ctx, nodes[0], "build", q, &w.id); err == nil {
		w.node, w.parcel = nodes[0], vector.AppendBatch(nil, inline)
		w.ctx, w.cancel = context.WithCancel(telemetry.Carry(w.db.life, ctx))
		w.Writer.Close()
	}
}

func (w *sharedWriter) send(ctx context.Context) error {
	if err := w.awaitSent(ctx); err != nil {
		return err
	}
	parcel := w.parcel
	w.parcel = nil
	w.sending.Go(func() { _, w.sendErr = deliverRows.on(w.ctx, w.db, w.node, delivery{ID: w.id, Rows: parcel}) })
	return nil
}

func (w *sharedWriter) awaitSent(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.cancel)()
	w.sending.Wait()
	return w.failure(w.sendErr)
}

func (w *sharedWriter) failure(err error) error {
	if !cluster.IsPassing(err) {
		return err
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "the node that was building the rows of shard %d has failed: %v", w.build.Shard, err).
		WithHint("Nothing was committed. Run the statement again.")
}

func (w *sharedWriter) Finish(ctx context.Context) (shard.Change, error) {
	if w.node == "" {
		return w.Writer.Finish(ctx)
	}
	if err := w.awaitSent(ctx); err != nil {
		return shard.Change{}, err
	}
	built, err := deliverRows.on(ctx, w.db, w.node, delivery{ID: w.id, Rows: w.parcel, Last: true})
	if err != nil {
		return shard.Change{}, w.failure(err)
	}
	w.end()
	changes, release, err := w.db.ports[w.build.Shard].Review(ctx, built)
	if err != nil {
		return shard.Change{}, err
	}
	w.parcel, w.release = nil, release
	return changes[0], nil
}

func (w *sharedWriter) Close() {
	if w.Writer.Close(); w.node == "" {
		return
	}
	w.cancel()
	w.end()
	if w.sending.Wait(); w.release != nil {
		w.release()
	}
	w.node, w.parcel, w.release = "", nil, nil
}

// A build is a node's side of a sharedWriter. It lasts as long as the call that began it.
type build struct {
	mu     sync.Mutex
	writer *shard.Writer
	port   *shard.Port
}

func init() {
	addVerb("build", func(ctx context.Context, db *DB, q buildRequest, send func([]byte) error) error {
		def := new(catalog.Table)
		if err := json.Unmarshal(q.Table, def); err != nil {
			return err
		}
		done, ok := db.cluster.Undertake()
		if !ok {
			return cluster.ErrNotHere
		}
		defer done()
		b, id := &build{writer: q.newWriter(db, def), port: db.ports[q.Shard]}, rand.Uint64()
		db.cluster.builds.Store(id, b)
		defer func() {
			db.cluster.builds.Delete(id)
			b.mu.Lock()
			defer b.mu.Unlock()
			b.writer.Close()
		}()
		return keepOpen(ctx, send, id)
	})
}

type delivery struct {
	ID   uint64
	Rows []byte // batches
	Last bool
}

// deliverRows answers the last delivery with the finished change.
var deliverRows = newCall("deliver", func(ctx context.Context, db *DB, q delivery) (built shard.Proposal, err error) {
	found, ok := db.cluster.builds.Load(q.ID)
	if !ok {
		return built, cluster.ErrNotHere
	}
	b := found.(*build)
	b.mu.Lock()
	defer b.mu.Unlock()
	for rest := q.Rows; len(rest) > 0 && err == nil; {
		var rows *vector.Batch
		if rows, rest, err = vector.ReadBatch(rest); err == nil {
			err = b.writer.Append(ctx, rows)
		}
	}
	if err != nil || !q.Last {
		return built, err
	}
	change, err := b.writer.Finish(ctx)
	if err != nil {
		return built, err
	}
	return b.port.Propose(0, change)
})
