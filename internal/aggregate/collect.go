package aggregate

import (
	"slices"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// NewOrdered returns an accumulator that takes each group's rows in the order of keys.
// The site's Args are those of f, followed by any other columns that the keys need. Those may be NULL.
func (f *Func) NewOrdered(site function.Site, keys []vector.SortKey) Accumulator {
	switch {
	case f.OrderedSet && len(f.Args) > 1:
		return newPercentile(site, keys[0], f.interpolates)
	case f.finish != nil:
		return newCollector(site, keys, f.finish)
	}
	return newCollector(site, keys, f.replay)
}

// replay feeds sorted rows to f's own accumulator.
func (f *Func) replay(site function.Site, c *collection) (*vector.Vector, error) {
	site.Args = site.Args[:len(f.Args)]
	inner := f.New(site)
	inner.Grow(c.groups())
	args := &vector.Batch{Len: c.rows.Len, Cols: c.rows.Cols[:len(f.Args)]}
	var picked vector.Batch
	var ids []uint32
	for rows := range slices.Chunk(c.order, vector.BlockRows) {
		ids = ids[:0]
		for _, row := range rows {
			ids = append(ids, c.ids[row])
		}
		if err := site.Env.Context.Err(); err != nil {
			return nil, err
		}
		picked.Gather(args, rows)
		if err := inner.Add(Groups{Rows: len(rows), IDs: ids}, picked.Cols); err != nil {
			return nil, err
		}
	}
	return inner.Result()
}

// A finisher makes the result of an aggregate that needs all the rows of a group at once.
type finisher func(site function.Site, c *collection) (*vector.Vector, error)

// collecting returns an overload of such an aggregate.
func collecting(result types.Kind, finish finisher, nullable uint8, args ...types.Kind) *Func {
	f := overload(result, func(site function.Site) Accumulator { return newCollector(site, nil, finish) }, args...)
	f.finish, f.nullable, f.OrderSensitive = finish, nullable, true
	return f
}

// A collector keeps the rows of all groups in one batch, in the order in which they came.
// Its state is an array of each column for each group.
type collector struct {
	site   function.Site
	keys   []vector.SortKey
	finish finisher

	groups int
	rows   *vector.Batch
	ids    []uint32 // the group of each row
}

func newCollector(site function.Site, keys []vector.SortKey, finish finisher) *collector {
	return &collector{site: site, keys: keys, finish: finish, rows: vector.NewBatch(site.Args)}
}

func (c *collector) Grow(groups int) { c.groups = max(c.groups, groups) }

func (c *collector) Bytes() int64 {
	const arrangingBytes, resultBytes = 12, 24 // for each row, and for each group
	return c.rows.Bytes() + bytesOf(c.ids) + arrangingBytes*int64(len(c.ids)) + resultBytes*int64(c.groups)
}

func (c *collector) Add(to Groups, args []*vector.Vector) error {
	added := &vector.Batch{Len: to.Rows, Cols: args}
	if err := c.site.Env.Scratch.Fit(added.TextBytes()); err != nil {
		return err
	}
	c.rows.Append(added)
	c.ids = grown(c.ids, c.rows.Len)
	for row := range to.Rows {
		c.ids[c.rows.Len-to.Rows+row] = to.Of(row)
	}
	return nil
}

func (c *collector) Merge(to Groups, state []*vector.Vector) error {
	for i := range to.Rows {
		n := vector.ArrayLen(state[0].Strings[i])
		for k, column := range c.rows.Cols {
			column.AppendElements(state[k].Strings[i], 0, n)
		}
		c.ids = grown(c.ids, c.rows.Len+n)
		for row := c.rows.Len; row < len(c.ids); row++ {
			c.ids[row] = to.Of(i)
		}
		c.rows.Len += n
	}
	return nil
}

func (c *collector) State() ([]*vector.Vector, error) {
	arranged := c.arrange(vector.Sequence(nil, c.rows.Len))
	state := make([]*vector.Vector, len(c.rows.Cols))
	for i, column := range c.rows.Cols {
		state[i] = arranged.arrays(types.Bytea.Type(), column) // bytea, since the column may itself hold arrays
		state[i].Nulls = nil
	}
	return state, nil
}

func (c *collector) Result() (*vector.Vector, error) {
	sorted, err := c.sorted()
	if err != nil {
		return nil, err
	}
	return c.finish(c.site, sorted)
}

// Groups of this many rows are worth a sort of their own, which stays in a core's cache.
const largeGroup = 512

func (c *collector) sorted() (*collection, error) {
	ctx := c.site.Env.Context
	if c.keys == nil || c.groups == 1 || c.rows.Len < largeGroup*c.groups {
		return c.arrange(vector.SortedRowsUntil(ctx.Done(), c.rows, c.keys)), ctx.Err()
	}
	arranged := c.arrange(vector.Sequence(nil, c.rows.Len))
	var members vector.Batch
	for group := 0; group < c.groups && ctx.Err() == nil; group++ {
		rows := arranged.rowsOf(group)
		members.Gather(c.rows, rows)
		order := vector.SortedRowsUntil(ctx.Done(), &members, c.keys)
		for i, member := range order {
			order[i] = rows[member]
		}
		copy(rows, order)
	}
	return arranged, ctx.Err()
}

// arrange deals the rows out to their groups, in the given order.
func (c *collector) arrange(sorted []uint32) *collection {
	if c.groups == 1 {
		return &collection{rows: c.rows, ids: c.ids, order: sorted, starts: []uint32{0, uint32(len(sorted))}}
	}
	next := make([]uint32, c.groups+2)
	for _, id := range c.ids {
		next[id+2]++
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	order := make([]uint32, len(sorted))
	for _, row := range sorted {
		at := &next[c.ids[row]+1]
		order[*at] = row
		*at++
	}
	return &collection{rows: c.rows, ids: c.ids, order: order, starts: next[:c.groups+1]}
}

// A collection is a collector's rows, arranged.
type collection struct {
	rows   *vector.Batch
	ids    []uint32
	order  []uint32 // the rows, group by group
	starts []uint32 // where each group begins in order, and where the last ends
}

func (c *collection) groups() int { return len(c.starts) - 1 }

func (c *collection) rowsOf(group int) []uint32 { return c.order[c.starts[group]:c.starts[group+1]] }

// build returns the string that write makes of each group's rows, or NULL for a group without any.
func (c *collection) build(t types.Type, write func(dst []byte, rows []uint32) []byte) *vector.Vector {
	out := new(vector.Vector)
	out.Reset(t, c.groups())
	var buffer []byte
	for group := range out.Strings {
		if rows := c.rowsOf(group); len(rows) == 0 {
			out.SetNull(group)
		} else {
			buffer = write(buffer[:0], rows)
			out.Strings[group] = out.CopyBytes(buffer)
		}
	}
	return out
}

func (c *collection) arrays(t types.Type, column *vector.Vector) *vector.Vector {
	return c.build(t, func(dst []byte, rows []uint32) []byte { return vector.AppendArray(dst, column, rows) })
}
