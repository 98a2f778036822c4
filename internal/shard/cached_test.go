package shard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cache"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/store/storetest"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A farStore can refuse to be read. It takes writes all the same, so that tests can go on.
type farStore struct {
	store.Store
	down     atomic.Bool
	refused  atomic.Int64
	fetching func() // or nil
}

func (s *farStore) Open(ctx context.Context, name string) ([]byte, func(), error) {
	if s.down.Load() {
		s.refused.Add(1)
		return nil, nil, errors.New("connection refused")
	}
	return s.Store.Open(ctx, name)
}

func (s *farStore) Fetch(ctx context.Context, name string, to io.Writer) error {
	data, _, err := s.Open(ctx, name)
	if err == nil {
		_, err = to.Write(data)
	}
	if s.fetching != nil {
		s.fetching()
	}
	return err
}

func (s *farStore) FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	data, _, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return data[offset:][:length], nil
}

func (s *farStore) put(t *testing.T, name string, data []byte) {
	w, err := s.Create(ctx, name)
	must(t, err)
	_, err = w.Write(data)
	must(t, errors.Join(err, w.Commit()))
}

// A cachedNode is a shard whose segments lie in a farStore.
type cachedNode struct {
	*node
	far   *farStore
	cache *cache.Cache
	dir   string
}

func startCached(t *testing.T, limit int64, config Config) *cachedNode {
	var err error
	config.Log = logtest.NewMemoryTopic(1).Log(0)
	config.Head, err = dir.OpenHead(faultfs.New(1), "/data/head")
	must(t, err)
	n := &cachedNode{node: &node{tb: t, config: config}, far: &farStore{Store: storetest.NewMemory()}}
	n.startEmpty(limit)
	return n
}

// startEmpty starts the shard on a new disk.
func (n *cachedNode) startEmpty(limit int64) {
	n.dir = n.tb.TempDir()
	c, err := cache.Open(n.dir, limit)
	must(n.tb, err)
	n.cache, n.config.Store = c, c.Wrap("shard", n.far)
	s, err := Open(ctx, n.config)
	must(n.tb, err)
	n.Shard = s
	n.tb.Cleanup(func() {
		s.Stop()
		must(n.tb, c.Close())
	})
}

func (n *cachedNode) wipe(limit int64) {
	must(n.tb, n.Close())
	n.startEmpty(limit)
}

// awaitRefusals returns once the store has been asked again and again.
func (n *cachedNode) awaitRefusals() {
	before := n.far.refused.Load()
	eventually(n.tb, "the store is tried again", func() bool { return n.far.refused.Load() > before+3 })
}

// A table of notes has text that takes a dictionary, and text that does not.
const noteColumn = vColumn + 1

func defineNotes(s style) *catalog.Table {
	def := define(1, s)
	def.Columns, def.LastColumnID = append(def.Columns, catalog.Column{ID: noteColumn, Name: "note", Type: types.Text.Type()}), noteColumn
	return def
}

func noteOf(r pair) string { return fmt.Sprintf("note %d of version %d", r.k, r.v) }

func (n *cachedNode) writeNotes(def *catalog.Table, rows []pair) error {
	b := batchOf(def.Columns[:vColumn], rows)
	b.Cols = append(b.Cols, vector.New(types.Text.Type()))
	for _, r := range rows {
		vector.Push(b.Cols[vColumn], noteOf(r))
	}
	w := n.NewWriter(def, Expectation{})
	defer w.Close()
	if err := w.Append(ctx, b); err != nil {
		return err
	}
	c, err := w.Finish(ctx)
	if err == nil {
		_, err = n.Commit(ctx, c)
	}
	return err
}

type snapshotSource struct{ *Snapshot }

func (s snapshotSource) Parts(id catalog.TableID) (all []plan.Part, _ error) {
	parts, err := s.Snapshot.Parts(id)
	for _, p := range parts {
		all = append(all, p)
	}
	return all, err
}

// queryNotes scans a table with one plan. It looks at the rows only afterwards, when most segments have been evicted.
func (n *cachedNode) queryNotes(def *catalog.Table) (map[int64]int64, error) {
	snapshot := n.Snapshot()
	defer snapshot.Release()
	scan := &plan.Scan{Table: def.ID}
	for _, c := range def.Columns {
		scan.Read = append(scan.Read, plan.ScanColumn{Column: expr.Column{ID: expr.ColumnID(c.ID), Type: c.Type}, Stored: c.ID})
	}
	var batches []*vector.Batch
	err := exec.Run(ctx, scan, exec.Config{Source: snapshotSource{snapshot}, Workers: 2}, func(b *vector.Batch) error {
		held := new(vector.Batch)
		held.Hold(b)
		batches = append(batches, held)
		return nil
	})
	found := map[int64]int64{}
	for _, b := range batches {
		for i := range b.Len {
			r := pair{intOrZero(b.Cols[0], i), intOrZero(b.Cols[2], i)}
			if _, twice := found[r.k]; twice || vector.At[string](b.Cols[1], i) != nameOf(r.k) || vector.At[string](b.Cols[3], i) != noteOf(r) {
				return nil, fmt.Errorf("key %d is live twice or has the wrong text", r.k)
			}
			found[r.k] = r.v
		}
	}
	return found, err
}

func TestATableMayExceedTheCache(t *testing.T) {
	const rows, segmentRows, limit = 30_000, 1000, 200 << 10
	for _, s := range []style{intKey, sortedCompositeKey} {
		n, def := startCached(t, limit, Config{BulkRows: 200, SegmentRows: segmentRows, FlushInterval: time.Hour}), defineNotes(s)
		var peak atomic.Int64
		n.far.fetching = func() { peak.Store(max(peak.Load(), n.cache.Usage().Bytes)) }
		n.commit(n.put(def))
		want, random := map[int64]int64{}, newGenerator(1)
		upsert := func(rows []pair) {
			must(t, n.writeNotes(def, rows))
			for _, r := range rows {
				want[r.k] = r.v
			}
		}
		upsert(span(0, rows, 1))

		var readers sync.WaitGroup
		readers.Go(func() {
			for range 4 {
				if found, err := n.queryNotes(def); err != nil || len(found) != rows {
					t.Errorf("a query found %d rows: %v", len(found), err)
				}
			}
		})
		for step := range int64(6) {
			from := random.Int64N(rows - 2000)
			upsert(append(span(from, from+100+step%2*1500, step+2), pair{random.Int64N(rows), step + 2}))
			n.flush()
		}
		must(t, n.VacuumFull(ctx))
		readers.Wait()

		found, err := n.queryNotes(def)
		if must(t, err); !maps.Equal(found, want) {
			t.Fatal("the table has the wrong rows")
		}
		var size int
		for _, p := range n.parts(def) {
			size += p.File().Size
		}
		// Two workers, the apply loop and two compactions may each hold a segment or write one.
		if allowed := int64(limit + 5*size/(rows/segmentRows)); size < 4*limit || peak.Load() == 0 || peak.Load() > allowed {
			t.Fatalf("a table of %d bytes filled the cache with %d, and %d are allowed", size, peak.Load(), allowed)
		}
	}
}

func TestWhatWasReadOutlivesItsEviction(t *testing.T) {
	n, def := startCached(t, 1, Config{BulkRows: 10, SegmentRows: 2000, FlushInterval: time.Hour}), defineNotes(intKey)
	n.commit(n.put(def))
	must(t, n.writeNotes(def, span(0, 2000, 1)))
	snapshot := n.Snapshot()
	defer snapshot.Release()
	p := snapshot.state.version(def.ID).Parts()[0]
	var k, name, note, gathered, lent vector.Vector
	giveBack, err := p.Lend(ctx, noteColumn, 0, &lent)
	must(t, errors.Join(err, p.Read(kColumn, 0, &k), p.Read(nameColumn, 0, &name), p.Read(noteColumn, 0, &note), p.Gather(noteColumn, []uint32{9}, &gathered)))
	giveBack(false)
	eventually(t, "the segment is evicted", func() bool { return !p.AtHand() })
	must(t, sqlerr.Guard(func() error {
		want := noteOf(pair{9, 1})
		if intOrZero(&k, 9) != 9 || vector.At[string](&name, 9) != nameOf(9) ||
			vector.At[string](&note, 9) != want || vector.At[string](&lent, 9) != want || gathered.Strings[0] != want {
			return errors.New("the values have changed")
		}
		return nil
	}))
}

func TestAWipedNodeFetchesOnlyWhatItNeeds(t *testing.T) {
	n, def := startCached(t, 1<<20, tiny), define(1, intKey)
	def.Indexes = indexByV
	n.commit(n.put(def))
	n.do(write{def: def, rows: span(0, 200, 1)})
	must(t, n.BuildIndexes(ctx))
	size := n.parts(def)[0].File().Size
	n.wipe(1 << 20)
	must(t, errors.Join(n.BuildIndexes(ctx), n.compactNow(ctx, nil, n.compactions)))
	if usage := n.cache.Usage(); usage.Fetches != 1 || n.parts(def)[0].File().Size != size {
		t.Fatalf("more than the manifest was fetched, or a size is lost: %+v", usage)
	}
	n.do(write{def: def, rows: span(45, 46, 2)})
	if x, _ := n.parts(def)[7].IndexOn(vColumn); x == nil || n.cache.Usage().Fetches != 3 {
		t.Fatalf("one key and one index took %+v", n.cache.Usage())
	}
	n.expect(def, span(0, 200, 1), span(45, 46, 2))
}

func TestAnOutageFailsQueriesAndDelaysWrites(t *testing.T) {
	n, warm, cold := startCached(t, 1<<20, tiny), define(1, intKey), define(2, intKey)
	n.commit(n.put(warm, cold))
	n.do(write{def: warm, rows: span(0, 40, 1)}, write{def: cold, rows: span(0, 40, 1)})
	n.wipe(1 << 20)
	n.expect(warm, span(0, 40, 1))

	n.far.down.Store(true)
	n.do(write{def: warm, rows: span(0, 3, 2)})
	_, err := n.read(cold)
	if wantCode(t, err, sqlerr.IOError, "connection refused"); !errors.Is(err, cache.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	snapshot := n.Snapshot()
	_, _, err = snapshot.Lookup(cold.ID, batchOf(cold.KeyColumns(), span(1, 2, 0)))
	snapshot.Release()
	wantCode(t, err, sqlerr.IOError, "connection refused")
	wantCode(t, n.VacuumFull(ctx, cold.ID), sqlerr.IOError, "connection refused")

	written := make(chan error)
	go func() {
		_, err := n.try(write{def: cold, rows: span(18, 22, 3)})
		written <- err
	}()
	n.awaitRefusals()
	n.expect(warm, span(0, 40, 1), span(0, 3, 2))
	n.far.down.Store(false)
	must(t, errors.Join(<-written, n.VacuumFull(ctx), n.newest().failure()))
	n.expect(cold, span(0, 40, 1), span(18, 22, 3))
}

// An outageObserver has the store go down, and the cache lose its files, just before it reads the rows that a record replaced.
type outageObserver struct {
	ledger
	strike *func()
}

func (o outageObserver) Observe(seen *Observation) error {
	if *o.strike != nil {
		(*o.strike)()
	}
	return o.ledger.Observe(seen)
}

func TestObserversWaitOutAnOutage(t *testing.T) {
	var strike func()
	config := tiny
	config.Observers = map[catalog.Role]Observer{catalog.Feed: outageObserver{strike: &strike}}
	n, def := startCached(t, 1, config), define(1, intKey)
	def.Changes = 1 << 50
	n.commit(n.put(def))
	n.do(write{def: def, rows: span(0, 20, 1)})
	strike = func() {
		n.far.down.Store(true)
		for n.cache.Usage().Files > 0 {
			time.Sleep(time.Millisecond)
		}
	}
	written := make(chan error)
	go func() {
		_, err := n.try(write{def: def, rows: span(0, 2, 5)})
		written <- err
	}()
	n.awaitRefusals()
	n.far.down.Store(false)
	must(t, errors.Join(<-written, n.newest().failure()))
	st := n.newest()
	sum, err := sumOf(table.Delta{After: st.version(st.catalog.Hidden(def.ID, catalog.Feed).ID)}.Added(), catalog.FeedColumn(vColumn))
	if err != nil || sum != 28 {
		t.Fatalf("the ledger sums to %d: %v", sum, err)
	}
}

func TestAShardCanStopDuringAnOutage(t *testing.T) {
	n := startCached(t, 1<<20, tiny)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 40, 1)})
	n.wipe(1 << 20)
	n.far.down.Store(true)
	written := make(chan error)
	go func() {
		_, err := n.try(write{def: def, rows: span(0, 2, 2)})
		written <- err
	}()
	n.awaitRefusals()
	n.Stop()
	wantCode(t, <-written, sqlerr.StatementCompletionUnknown, "shutting down")

	brief, cancel := context.WithTimeout(ctx, 30*time.Millisecond)
	defer cancel()
	if _, err := Open(brief, n.config); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a recovery that needs the store gave %v", err)
	}
	n.far.down.Store(false)
	n.startEmpty(1 << 20)
	n.expect(def, span(0, 40, 1), span(0, 2, 2))
}

func TestAReplicaThatStopsLeavesTheOutcomeToItsSuccessor(t *testing.T) {
	n := startCached(t, 1<<20, tiny)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 40, 1)})
	n.wipe(1 << 20)
	n.Stop()
	port := NewPort(n.config)
	first, err := port.OpenReplica(ctx, n.config.Head, false)
	must(t, err)
	n.far.down.Store(true)
	w := port.NewWriter(def, Expectation{})
	defer w.Close()
	must(t, w.Append(ctx, batchOf(def.Columns, span(0, 2, 2))))
	change, err := w.Finish(ctx)
	must(t, err)
	proposal, err := port.Propose(0, change)
	must(t, err)
	sequence, err := port.Append(ctx, proposal)
	must(t, err)
	n.awaitRefusals()
	first.Stop()

	n.far.down.Store(false)
	second, err := port.OpenReplica(ctx, n.config.Head, false)
	must(t, err)
	defer second.Stop()
	if counts, err := second.Outcome(ctx, sequence, proposal.Request); err != nil || counts[0].Written != 2 {
		t.Fatalf("the outcome is %v, %v", counts, err)
	}
}

func TestDamagedCopiesAreFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func(*os.File) error{
		"overwritten": func(f *os.File) error { _, err := f.WriteAt([]byte(strings.Repeat("x", 64)), 0); return err },
		"cut short":   func(f *os.File) error { return f.Truncate(0) },
	} {
		t.Run(name, func(t *testing.T) {
			n := startCached(t, 1<<20, tiny)
			def := n.create(noKey)
			n.do(write{def: def, rows: span(0, 40, 1)})
			paths, err := filepath.Glob(filepath.Join(n.dir, "shard", "*"+segmentSuffix+"*"))
			must(t, err)
			for _, path := range paths {
				f, err := os.OpenFile(path, os.O_WRONLY, 0)
				must(t, err)
				must(t, errors.Join(damage(f), f.Close()))
			}
			if n.expect(def, span(0, 40, 1)); n.cache.Usage().Damaged != 2 {
				t.Fatalf("the usage is %+v", n.cache.Usage())
			}
		})
	}
}

func TestDamageInTheStoreIsReported(t *testing.T) {
	n := startCached(t, 1<<20, tiny)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 20, 1)})
	n.wipe(1 << 20)
	name := n.parts(def)[0].File().Name
	must(t, n.far.Delete(ctx, name))
	_, err := n.read(def)
	wantCode(t, err, sqlerr.DataCorrupted, name+" is damaged: it is missing")

	n.far.put(t, name, make([]byte, n.parts(def)[0].File().Size))
	for range 3 {
		_, err = n.read(def)
		wantCode(t, err, sqlerr.DataCorrupted, "is not a segment")
	}
	if usage := n.cache.Usage(); usage.Fetches != 2 {
		t.Fatalf("more than the manifest and the segment were fetched: %+v", usage)
	}
}

func TestAWriteThatMeetsDamageOnceLoggedHasAnUnknownOutcome(t *testing.T) {
	for _, expect := range []Expectation{{}, Absent()} { // met while it is carried out, and while it is judged
		n := startCached(t, 1<<20, tiny)
		def := n.create(intKey)
		n.do(write{def: def, rows: []pair{{0, 1}, {9, 1}}})
		n.wipe(1 << 20)
		name := n.parts(def)[0].File().Name
		sound, _, err := n.far.Open(ctx, name)
		must(t, errors.Join(err, n.far.Delete(ctx, name)))

		_, err = n.try(write{def: def, rows: span(5, 6, 2), expect: expect})
		wantCode(t, n.Explain(err), sqlerr.StatementCompletionUnknown, name+" is damaged")
		wantCode(t, n.Explain(err), sqlerr.StatementCompletionUnknown, `table "`+def.Name+`"`)
		_, err = n.try(write{def: def, rows: span(6, 7, 3)}) // which is refused before the log
		wantCode(t, err, sqlerr.DataCorrupted, name)

		n.far.put(t, name, sound)
		n.wipe(1 << 20)
		n.expect(def, []pair{{0, 1}, {9, 1}}, span(5, 6, 2))
	}
}

var indexByV = []catalog.Index{{Name: "by_v", Columns: []catalog.Order{{Column: vColumn}}}}

func TestANewerIndexFileInTheStoreIsBuiltAgain(t *testing.T) {
	n, def := startCached(t, 1<<20, tiny), define(1, intKey)
	def.Indexes = indexByV
	n.commit(n.put(def))
	n.do(write{def: def, rows: span(0, 3, 1)})
	n.wipe(1 << 20)
	name := n.objectNames(indexSuffix)[0]
	data, _, err := n.far.Open(ctx, name)
	must(t, errors.Join(err, n.far.Delete(ctx, name)))
	n.far.put(t, name, slices.Concat(data[:8], []byte{99}, data[9:]))
	for _, served := range []bool{false, true} {
		if x, _ := n.parts(def)[0].IndexOn(vColumn); (x != nil) != served {
			t.Fatalf("it is %v that an index serves", !served)
		}
		must(t, n.BuildIndexes(ctx))
	}
}

func TestAnOutageEndsABuildOfIndexesAtOnce(t *testing.T) {
	n := startCached(t, 1<<20, tiny)
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 1000, 1)})
	n.wipe(1 << 20)
	for _, p := range n.parts(def) { // as a query would, so that only the builders ask the store
		_, _, err := p.Bounds(vColumn)
		must(t, err)
	}
	n.far.down.Store(true)
	n.indexing <- struct{}{} // keeps the background away
	defer n.indexing.give()
	def = def.Clone()
	def.Indexes = indexByV
	n.commit(n.put(def))
	wantCode(t, n.buildIndexes(ctx, nil), sqlerr.IOError, "connection refused")
	if refused := n.far.refused.Load(); refused > indexBuilders {
		t.Errorf("the store was tried %d times for %d segments", refused, len(n.parts(def)))
	}
	n.far.down.Store(false)
	must(t, n.buildIndexes(ctx, nil))
}
