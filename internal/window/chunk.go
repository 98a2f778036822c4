package window

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Spec is what the calls of one window have in common.
type Spec struct {
	Partition, Order []vector.SortKey
	Env              *function.Env

	// Reserve is told how much memory a Chunk needs in all, beyond its rows and arguments. It is called between
	// short steps of work, and an error from it ends the work.
	Reserve func(bytes int64) error
}

// A Call is a function with its frame, and its arguments for the rows of one Chunk.
type Call struct {
	Func                   *Func
	Frame                  Frame
	StartOffset, EndOffset *vector.Vector // one Flat row that is not NULL, nor a negative count; or nil

	// Args are Flat. They have a row for each of the chunk's, except that an aggregate has only those that
	// pass its FILTER and are not NULL, whose numbers are in Taken.
	Args  *vector.Batch
	Taken []uint32
}

// A span is the rows [from, to) of a Chunk. It is empty if from is not less than to.
type span struct{ from, to uint32 }

func (s span) len() int { return max(int(s.to)-int(s.from), 0) }

// A Chunk is whole partitions, one after another, each in the window's order.
type Chunk struct {
	spec *Spec
	rows *vector.Batch
	held int64 // bytes of the layout, the scratch and the results so far

	partition  []span   // of each row
	peerGroup  []uint32 // of each row, numbered through the chunk
	peerStarts []uint32 // the first row of each group of peers, and the number of rows
}

// Enough for a chunk's layout, and the frames and row numbers of one call.
const scratchBytesPerRow = 56

// Load makes c the given Flat rows, which it borrows. It reuses c's memory.
func (c *Chunk) Load(spec *Spec, rows *vector.Batch) error {
	c.spec, c.rows, c.held = spec, rows, scratchBytesPerRow*int64(rows.Len)
	if err := c.reserve(0); err != nil {
		return err
	}
	n := rows.Len
	starts := vector.Bitmap(nil).Cleared(n + 1)
	starts.Set(n)
	c.markChanges(starts, spec.Partition)
	c.partition = vector.Resize(c.partition, n)
	from := 0
	for to := range starts.Ones() {
		fill(c.partition[from:to], span{uint32(from), uint32(to)})
		from = to
	}
	c.markChanges(starts, spec.Order)
	c.peerGroup, c.peerStarts = vector.Resize(c.peerGroup, n), append(c.peerStarts[:0], 0)
	for to := range starts.Ones() {
		group := len(c.peerStarts) - 1
		fill(c.peerGroup[c.peerStarts[group]:to], uint32(group))
		c.peerStarts = append(c.peerStarts, uint32(to))
	}
	return nil
}

// markChanges sets the bit of each row that differs from the one before it in one of the keys.
func (c *Chunk) markChanges(changes vector.Bitmap, keys []vector.SortKey) {
	for _, key := range keys {
		v := c.rows.Cols[key.Column]
		if v.Nulls == nil && v.Type.Class() == types.IntClass {
			for i := 1; i < v.Len; i++ {
				if v.Ints[i] != v.Ints[i-1] {
					changes.Set(i)
				}
			}
			continue
		}
		order := vector.Orderer(v, v)
		for i := 1; i < v.Len; i++ {
			if null := v.IsNull(i); null != v.IsNull(i-1) || !null && order(i, i-1) != 0 {
				changes.Set(i)
			}
		}
	}
}

func fill[T any](xs []T, x T) {
	for i := range xs {
		xs[i] = x
	}
}

func (c *Chunk) peers(row int) span {
	group := c.peerGroup[row]
	return span{c.peerStarts[group], c.peerStarts[group+1]}
}

func (c *Chunk) reserve(more int64) error { return c.spec.Reserve(c.held + more) }

// Compute returns a call's result for each row. It may borrow strings from the call's arguments.
func (c *Chunk) Compute(call *Call) (*vector.Vector, error) {
	compute := aggregateFrames
	if !call.Func.IsAggregate() {
		compute = find(call.Func.Name).compute
	}
	out, err := compute(c, call)
	if err != nil {
		return nil, err
	}
	out.Type = call.Func.Result
	c.held += out.Bytes()
	return out, c.reserve(0)
}

// newResult returns a vector with a row for each of c's.
func (c *Chunk) newResult(call *Call) *vector.Vector {
	out := new(vector.Vector)
	out.Reset(call.Func.Result, c.rows.Len)
	return out
}
