package shard

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vfs"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.NewTextHandler(io.Discard, nil))) // tests break things on purpose
	goleak.VerifyTestMain(m)
}

var ctx = context.Background()

// tiny makes a few rows fill a segment, and leaves checkpoints to the test.
var tiny = Config{BulkRows: 12, SegmentRows: 20, FlushInterval: time.Hour}

// A node is an open shard and what it stands on.
type node struct {
	*Shard
	tb     testing.TB
	config Config
}

func tryOpen(tb testing.TB, disk vfs.FS, root string, config Config) (*node, error) {
	var err error
	if config.Store, err = dir.OpenStore(disk, root+"/objects"); err != nil {
		return nil, err
	}
	if config.Head, err = dir.OpenHead(disk, root+"/head"); err != nil {
		return nil, err
	}
	if config.Log, err = file.Open(disk, root+"/log"); err != nil {
		return nil, err
	}
	s, err := Open(ctx, config)
	if err != nil {
		_ = config.Log.Close()
		return nil, err
	}
	n := &node{s, tb, config}
	tb.Cleanup(n.crash)
	return n, nil
}

func open(tb testing.TB, disk vfs.FS, config Config) *node {
	tb.Helper()
	n, err := tryOpen(tb, disk, "/data", config)
	must(tb, err)
	return n
}

func (n *node) follower() *node {
	n.tb.Helper()
	config := n.config
	config.Follower, config.Store = true, readOnlyStore{config.Store, n.tb}
	s, err := Open(ctx, config)
	must(n.tb, err)
	n.tb.Cleanup(s.Stop)
	return &node{s, n.tb, config}
}

func (n *node) crash() {
	n.Stop()
	_ = n.config.Log.Close()
}

func (n *node) close() {
	n.tb.Helper()
	must(n.tb, n.Close())
	must(n.tb, n.config.Log.Close())
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantCode(tb testing.TB, err error, code sqlerr.Code, mention string) {
	tb.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error(), mention) {
		tb.Fatalf("got error %v, want %s that mentions %q", err, code, mention)
	}
}

// Every test table has the columns k, name and v, and may gain extra ones. Its key, whichever it is, follows from k.
const (
	kColumn catalog.ColumnID = iota + 1
	nameColumn
	vColumn
)

type style int

const (
	intKey style = iota
	sortedCompositeKey
	noKey
	styles
)

func define(id catalog.TableID, s style) *catalog.Table {
	def := &catalog.Table{ID: id, Schema: catalog.DefaultSchema, Name: fmt.Sprint("t", id), Columns: []catalog.Column{
		{ID: kColumn, Name: "k", Type: types.Int4.Type()},
		{ID: nameColumn, Name: "name", Type: types.Text.Type()},
		{ID: vColumn, Name: "v", Type: types.Int8.Type()},
	}}
	def.LastColumnID = vColumn
	switch s {
	case intKey:
		def.Key = []catalog.ColumnID{kColumn}
	case sortedCompositeKey:
		def.Key, def.OrderBy = []catalog.ColumnID{nameColumn, kColumn}, []catalog.Order{{Column: vColumn, Descending: true}}
	default:
	}
	return def
}

// A pair is a row. A v of zero is stored as NULL.
type pair struct{ k, v int64 }

func span(from, to, v int64) []pair {
	var rows []pair
	for k := from; k < to; k++ {
		rows = append(rows, pair{k, v})
	}
	return rows
}

func nameOf(k int64) string { return fmt.Sprint("name-", k%7) }

// extraOf is what a writer puts in an extra column, and fillOf what older rows hold there. They always differ.
func extraOf(id catalog.ColumnID, v int64) int64 {
	if v == 0 && fillOf(id) != 0 {
		return 0
	}
	return 10*int64(id) + v
}

func fillOf(id catalog.ColumnID) int64 { return -int64(id % 3) }

func pushOrNull(v *vector.Vector, x int64) {
	switch {
	case x == 0:
		v.PushNull()
	case v.Type.Class() == types.FloatClass:
		vector.Push(v, float64(x))
	case v.Type.Class() == types.DecimalClass:
		vector.Push(v, numeric.New(x, 0))
	default:
		vector.Push(v, x)
	}
}

func batchOf(columns []catalog.Column, rows []pair) *vector.Batch {
	b := vector.NewBatch(catalog.Types(columns))
	b.Len = len(rows)
	for i, c := range columns {
		for _, r := range rows {
			switch {
			case c.ID == nameColumn:
				vector.Push(b.Cols[i], nameOf(r.k))
			case c.ID == vColumn:
				pushOrNull(b.Cols[i], r.v)
			case c.ID > vColumn:
				pushOrNull(b.Cols[i], extraOf(c.ID, r.v))
			default:
				vector.Push(b.Cols[i], r.k)
			}
		}
	}
	return b
}

// A write is a change to rows that has not been made yet.
type write struct {
	def    *catalog.Table
	delete bool
	expect Expectation
	rows   []pair
}

func (w write) prepare(s *Shard) (*Writer, Change, error) {
	writer, columns := s.NewWriter(w.def, w.expect), w.def.StoredColumns()
	if w.delete {
		writer, columns = s.NewDeleter(w.def, w.expect), w.def.KeyColumns()
	}
	for rows := range slices.Chunk(w.rows, max(7, len(w.rows)/3)) {
		if err := writer.Append(ctx, batchOf(columns, rows)); err != nil {
			return writer, Change{}, err
		}
	}
	c, err := writer.Finish(ctx)
	return writer, c, err
}

// prepare returns a change whose Writer stays open until the test ends.
func (n *node) prepare(w write) Change {
	writer, c := n.start(w)
	n.tb.Cleanup(writer.Close)
	return c
}

// start is prepare for a caller that closes the Writer.
func (n *node) start(w write) (*Writer, Change) {
	writer, c, err := w.prepare(n.Shard)
	must(n.tb, err)
	return writer, c
}

func (n *node) try(writes ...write) (Outcome, error) {
	var changes []Change
	for _, w := range writes {
		writer, c, err := w.prepare(n.Shard)
		if err != nil {
			writer.Close()
			return Outcome{}, err
		}
		defer writer.Close()
		changes = append(changes, c)
	}
	return n.Commit(ctx, changes...)
}

func (n *node) do(writes ...write) Outcome {
	n.tb.Helper()
	outcome, err := n.try(writes...)
	must(n.tb, err)
	return outcome
}

func (n *node) commit(changes ...Change) {
	n.tb.Helper()
	_, err := n.Commit(ctx, changes...)
	must(n.tb, err)
}

func (n *node) create(s style) *catalog.Table {
	n.tb.Helper()
	def := define(n.newest().catalog.LastTableID+1, s)
	n.commit(n.put(def))
	return def
}

// put makes or alters tables.
func (n *node) put(defs ...*catalog.Table) Change {
	return Define(catalog.Edit{Base: n.newest().catalog.Version, Tables: defs})
}

func (n *node) drop(def *catalog.Table) Change {
	return Define(catalog.Edit{Base: n.newest().catalog.Version, Drop: []catalog.TableID{def.ID}})
}

func (n *node) flush() {
	n.tb.Helper()
	must(n.tb, n.Checkpoint(ctx))
}

func (n *node) objectNames(suffix string) []string {
	n.tb.Helper()
	names, err := n.config.Store.List(ctx, "")
	must(n.tb, err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// A row is what a table holds for a key.
type row struct {
	v        int64
	sequence uint64
	extra    catalog.ColumnID // the newest extra column that it was written with, or 0
}

// newestExtra returns the last of a table's extra columns up to the given one, or 0.
func newestExtra(def *catalog.Table, limit catalog.ColumnID) (newest catalog.ColumnID) {
	for _, c := range def.Columns {
		if vColumn < c.ID && c.ID <= limit {
			newest = c.ID
		}
	}
	return newest
}

type contents map[int64]row

func (c contents) values() map[int64]int64 {
	values := map[int64]int64{}
	for k, r := range c {
		values[k] = r.v
	}
	return values
}

func intOrZero(v *vector.Vector, i int) int64 {
	switch {
	case v.IsNull(i):
		return 0
	case v.Type.Class() == types.FloatClass:
		return int64(vector.At[float64](v, i))
	case v.Type.Class() == types.DecimalClass:
		x, _ := vector.At[numeric.Decimal](v, i).Int64()
		return x
	}
	return vector.At[int64](v, i)
}

// scan reads a table as a query would, and checks what must hold of any table.
func scan(snapshot *Snapshot, def *catalog.Table) (contents, error) {
	parts, err := snapshot.Parts(def.ID)
	if err != nil {
		return nil, err
	}
	found := contents{}
	err = sqlerr.Guard(func() error {
		for _, p := range parts {
			for block := 0; block*vector.BlockRows < p.Rows(); block++ {
				if err := scanBlock(p, block, snapshot.Catalog().Table(def.ID), found); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if live, _ := snapshot.LiveRows(def.ID); err == nil && live != int64(len(found)) {
		err = fmt.Errorf("%d live rows are reported, and %d were read", live, len(found))
	}
	return found, err
}

func scanBlock(p *table.Part, block int, def *catalog.Table, found contents) error {
	var k, name, v, sequence, digest, partition vector.Vector
	for id, dst := range map[catalog.ColumnID]*vector.Vector{
		kColumn: &k, nameColumn: &name, vColumn: &v,
		catalog.SequenceColumn: &sequence, catalog.DigestColumn: &digest, catalog.PartitionColumn: &partition,
	} {
		if err := p.Read(id, block, dst); err != nil {
			return err
		}
	}
	extras := vector.NewBatch(catalog.Types(def.Columns[vColumn:]))
	for i, c := range def.Columns[vColumn:] {
		if err := p.Read(c.ID, block, extras.Cols[i]); err != nil {
			return err
		}
	}
	if got := append([]types.Type{k.Type, name.Type, v.Type}, extras.Types()...); !slices.Equal(got, catalog.Types(def.Columns)) {
		return fmt.Errorf("the columns were read as %v", got)
	}
	keys := make([]pair, k.Len)
	for i := range keys {
		keys[i].k = intOrZero(&k, i)
	}
	digests := new(vector.Digester).Digests(batchOf(def.KeyColumns(), keys))
	for i, key := range keys {
		if deleted := p.Deleted(block); deleted != nil && deleted.Get(i) {
			continue
		}
		if _, twice := found[key.k]; twice {
			return fmt.Errorf("key %d is live twice", key.k)
		}
		if vector.At[string](&name, i) != nameOf(key.k) || intOrZero(&digest, i) != digests[i] ||
			intOrZero(&partition, i) != digests[i]>>vector.PartitionShift {
			return fmt.Errorf("key %d has the wrong name, digest or partition", key.k)
		}
		r := row{v: intOrZero(&v, i), sequence: uint64(intOrZero(&sequence, i))}
		for j, c := range def.Columns[vColumn:] {
			if x := intOrZero(extras.Cols[j], i); x == extraOf(c.ID, r.v) && r.extra == newestExtra(def, c.ID-1) {
				r.extra = c.ID
			} else if x != fillOf(c.ID) {
				return fmt.Errorf("key %d has %d in column %d", key.k, x, c.ID)
			}
		}
		found[key.k] = r
	}
	return nil
}

func (n *node) read(def *catalog.Table) (contents, error) {
	snapshot := n.Snapshot()
	defer snapshot.Release()
	return scan(snapshot, def)
}

func (n *node) expect(def *catalog.Table, rows ...[]pair) {
	n.tb.Helper()
	want := map[int64]int64{}
	for _, r := range slices.Concat(rows...) {
		want[r.k] = r.v
	}
	got, err := n.read(def)
	must(n.tb, err)
	if !maps.Equal(got.values(), want) {
		n.tb.Fatalf("table %s holds %v, want %v", def.Name, got.values(), want)
	}
}

func eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// parts is for counting and naming them, not for reading.
func (n *node) parts(def *catalog.Table) []*table.Part { return n.newest().version(def.ID).Parts() }

func (n *node) isFlushed(def *catalog.Table) bool {
	return !slices.ContainsFunc(n.parts(def), func(p *table.Part) bool { return p.File() == nil })
}
