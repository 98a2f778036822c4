package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// groupShape is what a set of groupTables have in common.
type groupShape struct {
	keys     []types.Type
	layout   []expr.Column // of the rows that are added: the keys, then the input's columns
	calls    []groupCall
	overflow *partitions
}

// A groupCall makes the accumulators of one call, and reads them in the end.
type groupCall struct {
	plan.Call
	site  function.Site
	order []vector.SortKey // or nil
}

func (c *groupCall) newAccumulator() aggregate.Accumulator {
	if c.order != nil {
		return c.Func.NewOrdered(c.site, c.order)
	}
	return c.Func.New(c.site)
}

// output returns the call's columns. The accumulator is of no use afterwards.
func (c *groupCall) output(a aggregate.Accumulator, groups int) ([]*vector.Vector, error) {
	if c.State == nil {
		v, err := aggregate.Answer(a)
		return []*vector.Vector{v}, err
	}
	if !c.Negated {
		return a.State()
	}
	if r, ok := a.(aggregate.Retractor); ok {
		r.Negate()
		return r.State()
	}
	nulls := make([]*vector.Vector, len(c.State))
	for i, column := range c.State {
		nulls[i] = vector.Constant(groups, vector.Null(column.Type))
	}
	return nulls, nil
}

// A groupTable is one worker's groups and their aggregates. Without keys it has exactly one group.
type groupTable struct {
	groupShape
	grouper      *hashtable.Grouper
	accumulators []aggregate.Accumulator
	charge       *memory.Charge
	spoolers     []*intake // those that have put rows aside

	picked vector.Batch
	tags   []uint32
}

func (r *run) newGroupTables(shape groupShape) []*groupTable {
	shape.overflow = r.newPartitions()
	tables := make([]*groupTable, r.Workers)
	for i := range tables {
		tables[i] = newGroupTable(shape)
	}
	return tables
}

func newGroupTable(shape groupShape) *groupTable {
	t := &groupTable{groupShape: shape, charge: shape.overflow.run.account.Charge()}
	t.reset()
	return t
}

func (t *groupTable) reset() {
	if len(t.keys) > 0 {
		t.grouper = hashtable.NewGrouper(t.keys)
	}
	t.accumulators = nil
	for i := range t.calls {
		t.accumulators = append(t.accumulators, t.calls[i].newAccumulator())
	}
	t.grow()
	t.charge.Release()
}

// recycle is reset for a table with keys that is about to be filled as far again.
func (t *groupTable) recycle() {
	t.grouper.Reset()
	for i, a := range t.accumulators {
		if compact, ok := a.(aggregate.Compact); ok {
			compact.Reset()
		} else {
			t.accumulators[i] = t.calls[i].newAccumulator()
		}
	}
	t.charge.Release()
}

// bytes counts the accumulators twice, since their states are copied out while they still exist.
func (t *groupTable) bytes() int64 {
	var total int64
	if t.grouper != nil {
		total = t.grouper.Bytes()
	}
	for _, a := range t.accumulators {
		total += 2 * a.Bytes()
	}
	return total
}

// fit charges the table's memory after a batch, and moves its groups to disk if there is too little.
func (t *groupTable) fit() error {
	switch {
	case t.grouper == nil:
		return t.charge.Require(t.bytes(), "an aggregate")
	case t.charge.Try(t.bytes()):
		return nil
	}
	return t.spill()
}

func (t *groupTable) spill() error {
	defer t.reset()
	p, err := t.partial(onDisk)
	if err != nil {
		return err
	}
	return t.overflow.write(p.rows, t.grouper.Keys())
}

func (t *groupTable) len() int {
	if t.grouper == nil {
		return 1
	}
	return t.grouper.Keys().Len
}

func (t *groupTable) grow() {
	for _, a := range t.accumulators {
		a.Grow(t.len())
	}
}

func (t *groupTable) keysOf(rows *vector.Batch) *vector.Batch {
	return &vector.Batch{Len: rows.Len, Cols: rows.Cols[:len(t.keys)]}
}

// insert is assign for rows that begin with their keys, of which few repeat. Tags are optional.
func (t *groupTable) insert(rows *vector.Batch, tags []uint32) aggregate.Groups {
	groups := aggregate.Groups{Rows: rows.Len}
	if t.grouper != nil {
		groups.IDs = t.grouper.Insert(t.keysOf(rows), tags)
		t.grow()
	}
	return groups
}

// assign finds or makes the group of each row. The result is valid until the next call.
func (t *groupTable) assign(keys *vector.Batch) aggregate.Groups {
	groups := aggregate.Groups{Rows: keys.Len}
	if t.grouper != nil {
		groups.IDs = t.grouper.Assign(keys)
		t.grow()
	}
	return groups
}

func (t *groupTable) keyColumns() []*vector.Vector {
	if t.grouper == nil {
		return nil
	}
	return slices.Clone(t.grouper.Keys().Cols)
}

// A partial is groups that are still to be merged, as one batch: their keys, then each call's state.
type partial struct {
	rows    *vector.Batch
	tags    []uint32             // of the keys, if it is in memory and has any
	ends    []int                // of each call's columns
	inPlace []aggregate.Absorber // for each call: what still holds its states, or nil if they are in rows
}

// Where a partial waits.
const (
	inMemory = true
	onDisk   = false
)

func (t *groupTable) partial(staysInMemory bool) (partial, error) {
	p := partial{rows: &vector.Batch{Len: t.len(), Cols: t.keyColumns()}, inPlace: make([]aggregate.Absorber, len(t.calls))}
	if staysInMemory && t.grouper != nil {
		p.tags = t.grouper.Tags()
	}
	for i, a := range t.accumulators {
		if absorber, ok := a.(aggregate.Absorber); ok && staysInMemory {
			p.inPlace[i] = absorber
		} else {
			state, err := a.State()
			if err != nil {
				return p, err
			}
			p.rows.Cols = append(p.rows.Cols, state...)
		}
		p.ends = append(p.ends, len(p.rows.Cols))
	}
	return p, nil
}

// merge adds the given groups of a partial.
func (t *groupTable) merge(p partial, groups []uint32) error {
	for chunk := range slices.Chunk(groups, vector.BlockRows) {
		t.picked.Gather(p.rows, chunk)
		if err := t.mergeBatch(&t.picked, p, chunk); err != nil {
			return err
		}
	}
	return nil
}

// mergeBatch adds rows that are laid out like p's. If p has states in place, they are those groups of p.
func (t *groupTable) mergeBatch(b *vector.Batch, p partial, groups []uint32) (err error) {
	var tags []uint32
	if p.tags != nil {
		t.tags = vector.Resize(t.tags, len(groups))
		kernel.Lookup(t.tags, p.tags, groups)
		tags = t.tags
	}
	from, to := len(t.keys), t.insert(b, tags)
	for i, a := range t.accumulators {
		if source := p.inPlace[i]; source == nil {
			err = a.Merge(to, b.Cols[from:p.ends[i]])
		} else if t.grouper == nil {
			err = a.(aggregate.Absorber).Absorb([]uint32{0}, source, groups)
		} else {
			err = a.(aggregate.Absorber).Absorb(to.IDs[:b.Len], source, groups)
		}
		if err != nil {
			return err
		}
		from = p.ends[i]
	}
	return t.charge.Require(t.bytes(), "merging groups")
}

func (t *groupTable) result() (*vector.Batch, error) {
	return t.resultFor(&vector.Batch{Len: t.len(), Cols: t.keyColumns()})
}

// resultFor appends the calls' columns to the groups' keys.
func (t *groupTable) resultFor(b *vector.Batch) (*vector.Batch, error) {
	for i, a := range t.accumulators {
		columns, err := t.calls[i].output(a, b.Len)
		if err != nil {
			return nil, err
		}
		b.Cols = append(b.Cols, columns...)
	}
	return b, nil
}
