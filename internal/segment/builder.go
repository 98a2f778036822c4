package segment

import (
	"cmp"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/invariant"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// MaxRows is the most rows that a segment holds.
const MaxRows = 1 << rowBits

const (
	rowBits = 20

	// A builder is full once it holds this much, so wide rows make shorter segments, not larger ones.
	fullBytes = 256 << 20

	// A batch with fewer values is encoded in less time than it takes to wake another core.
	parallelValues = 32 << 10
)

// A Builder encodes rows as they arrive, and so needs little more memory than the finished file.
// It is for one goroutine at a time.
type Builder struct {
	columns  []catalog.Column
	key      []catalog.ColumnID
	keyAt    []int // the key's positions among the columns
	encoders []*codec.Encoder
	digester *vector.Digester // nil if the digests are not needed
	digests  []int64
	rows     int
}

// NewBuilder returns a builder for rows of the given columns. The key names one or more of them, in key
// order; they must hold no NULLs, but several rows may have the same key.
func NewBuilder(columns []catalog.Column, key []catalog.ColumnID) *Builder {
	b := &Builder{columns: columns, key: key}
	for _, c := range columns {
		b.encoders = append(b.encoders, codec.NewEncoder(c.Type))
	}
	for _, id := range key {
		b.keyAt = append(b.keyAt, catalog.Position(columns, id))
	}
	if b.storesOrder() {
		b.KeepDigests()
	}
	return b
}

// storesOrder is false for a hidden key. Few tables with one are ever read by digest, and the order would often be
// their largest part.
func (b *Builder) storesOrder() bool { return b.key[0] > 0 }

// KeepDigests makes Digests work under a hidden key too. It must come before Append.
func (b *Builder) KeepDigests() { b.digester = new(vector.Digester) }

// A Heritage is what a segment hands on to the next of the same columns: a dictionary for each, or nil.
type Heritage []*vector.Vector

// Heritage ends the appending of rows. The result stays valid during and after Finish.
func (b *Builder) Heritage() Heritage {
	heritage := make(Heritage, len(b.encoders))
	for i, e := range b.encoders {
		heritage[i] = e.Heritage()
	}
	return heritage
}

// Inherit has values keep the codes that they had in an earlier segment, where that pays. It must come before Append.
func (b *Builder) Inherit(heritage Heritage) {
	for i, dictionary := range heritage {
		b.encoders[i].Inherit(dictionary)
	}
}

// AdoptNothing keeps out the dictionary entries that come with the rows but that no row has. It must come before Append.
func (b *Builder) AdoptNothing() {
	for _, e := range b.encoders {
		e.AdoptNothing()
	}
}

// Rows returns the number of rows appended.
func (b *Builder) Rows() int { return b.rows }

// Bytes returns the memory that the rows take.
func (b *Builder) Bytes() int64 {
	bytes := 8 * int64(len(b.digests))
	for _, e := range b.encoders {
		bytes += e.Bytes()
	}
	return bytes
}

// Room returns the most rows that the next Append may bring. It drops to zero early if the rows are large.
func (b *Builder) Room() int {
	if b.Bytes() >= fullBytes {
		return 0
	}
	return MaxRows - b.rows
}

// Append adds a batch of at most Room rows, whose columns are the builder's, in any form. It keeps nothing
// that the batch borrows. It fails only if the batch points into a damaged file; the builder is then useless.
func (b *Builder) Append(batch *vector.Batch) error {
	invariant.Check(b.rows+batch.Len <= MaxRows, "a segment's row numbers fit their bits")
	b.rows += batch.Len
	return spread(len(b.encoders)+1, batch.Len*len(b.encoders) >= parallelValues, func(i int) {
		if i < len(b.encoders) {
			b.encoders[i].Append(batch.Cols[i])
		} else if b.digester != nil {
			b.appendDigests(batch.Pick(b.keyAt))
		}
	})
}

func (b *Builder) appendDigests(keys *vector.Batch) {
	if need := len(b.digests) + keys.Len; need > cap(b.digests) {
		b.digests = append(make([]int64, 0, max(need, min(4*need, MaxRows))), b.digests...)
	}
	var piece vector.Batch
	for from := 0; from < keys.Len; from += vector.BlockRows {
		piece.Slice(keys, from, min(from+vector.BlockRows, keys.Len))
		b.digests = append(b.digests, b.digester.Digests(&piece)...)
	}
}

// Digests returns the digest of each row appended, in order. The caller must not change them.
func (b *Builder) Digests() []int64 { return b.digests }

// Finish writes the segment and returns its size. No rows may be appended afterwards.
func (b *Builder) Finish(out io.Writer) (int64, error) {
	w := &writer{out: out}
	f := &footer{footerHead: footerHead{Rows: uint32(b.rows)}, key: b.key}
	for i, c := range b.columns {
		f.columns = append(f.columns, w.column(c.ID, c.Type, b.encoders[i]))
	}
	var order []byte
	if b.storesOrder() {
		_, order = encodeOrder(b.digests)
	}
	f.Order = w.section(order)
	return w.finish(f)
}

// encoding counts the goroutines that all builders have at work, so that together they do not crowd the cores.
var encoding atomic.Int32

// spread runs tasks 0 to n-1 on this goroutine and, if they are worth it, on the cores that no builder uses.
func spread(n int, worthIt bool, task func(int)) error {
	workers := 1
	if worthIt {
		workers = max(1, min(n, runtime.GOMAXPROCS(0)-int(encoding.Load())))
	}
	encoding.Add(int32(workers))
	defer encoding.Add(int32(-workers))

	var next atomic.Int32
	work := func() error {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			task(i - 1)
		}
		return nil
	}
	var others sync.WaitGroup
	errs := make([]error, workers)
	for w := 1; w < workers; w++ {
		others.Go(func() { errs[w] = sqlerr.Guard(work) })
	}
	errs[0] = sqlerr.Guard(work)
	others.Wait()
	return cmp.Or(errs...)
}
