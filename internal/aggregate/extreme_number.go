package aggregate

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func newExtreme(t types.Type, wanted preference) Accumulator {
	if wanted != first {
		switch t.Class() {
		case types.IntClass:
			return newIntExtreme(t, wanted)
		case types.FloatClass, types.DecimalClass:
			return &scaledExtreme{keeper: newKeeper(t, wanted), t: t, packed: newIntExtreme(types.Int8.Type(), wanted)}
		}
	}
	return newKeeper(t, wanted)
}

// An intExtreme keeps each group's greatest rank. A rank is a value with some bits flipped, so that the better value
// has the greater rank and the worst of all has zero, like a group without rows.
type intExtreme struct {
	states[uint64]
	t     types.Type
	flip  uint64
	worst []bool // the groups that have met the worst value; usually empty
	flat  vector.Vector
}

func newIntExtreme(t types.Type, wanted preference) *intExtreme {
	return &intExtreme{t: t, flip: uint64(wanted>>1) ^ 1<<63}
}

func (e *intExtreme) rank(x int64) uint64 { return uint64(x) ^ e.flip }

func (e *intExtreme) value(rank uint64) int64 { return int64(rank ^ e.flip) }

func (e *intExtreme) has(id uint32) bool {
	return e.groups[id] != 0 || int(id) < len(e.worst) && e.worst[id]
}

func (e *intExtreme) raise(id uint32, rank uint64) {
	if e.groups[id] = max(e.groups[id], rank); rank == 0 {
		e.worst = grown(e.worst, int(id)+1)
		e.worst[id] = true
	}
}

// cannotRaise reports whether v's frame shows that a group has nothing to gain from it.
func (e *intExtreme) cannotRaise(id uint32, v *vector.Vector) bool {
	f := v.Frame
	return v.Form == vector.Packed && e.has(id) && max(e.rank(f.Base), e.rank(f.Value(f.MaxCode))) <= e.groups[id]
}

func (e *intExtreme) AddMarked(id uint32, _ *vector.Selection, v *vector.Vector) bool {
	return e.cannotRaise(id, v)
}

func (e *intExtreme) Add(to Groups, args []*vector.Vector) error {
	v := args[0]
	if to.IDs == nil {
		if !e.cannotRaise(to.Sole, v) {
			lo, hi := leastAndGreatest(v, &e.flat)
			e.raise(to.Sole, max(e.rank(lo), e.rank(hi)))
		}
		return nil
	}
	c := codedOf(v, &e.flat, to)
	if e.rank(c.lo) == 0 || e.rank(c.hi) == 0 {
		for row, id := range to.IDs {
			e.raise(id, e.rank(c.at(row)))
		}
		return nil
	}
	base, step := e.rank(c.base), e.rank(c.base+c.step)-e.rank(c.base)
	switch raw := c.codes.Raw; c.codes.Width {
	case 1:
		kernel.MaxBy(e.groups, to.IDs, raw, base, step)
	case 2:
		kernel.MaxBy(e.groups, to.IDs, vector.Cast[uint16](raw), base, step)
	case 4:
		kernel.MaxBy(e.groups, to.IDs, vector.Cast[uint32](raw), base, step)
	default:
		kernel.MaxBy(e.groups, to.IDs, vector.Cast[uint64](raw), base, step)
	}
	return nil
}

func leastAndGreatest(v, scratch *vector.Vector) (lo, hi int64) {
	if v.Form == vector.Packed {
		switch raw := v.Codes.Raw; v.Codes.Width {
		case 0:
			return v.Frame.Base, v.Frame.Base
		case 1:
			return extremeValues(raw, v.Frame)
		case 2:
			return extremeValues(vector.Cast[uint16](raw), v.Frame)
		case 4:
			return extremeValues(vector.Cast[uint32](raw), v.Frame)
		}
	}
	return kernel.MinMaxInt(v.Flat(scratch).Ints)
}

func extremeValues[C kernel.Narrow](codes []C, f vector.Frame) (lo, hi int64) {
	least, greatest := kernel.MinMax(codes)
	return f.Value(uint64(least)), f.Value(uint64(greatest))
}

func (e *intExtreme) Merge(to Groups, state []*vector.Vector) error {
	for row, x := range state[0].Ints {
		if !state[0].IsNull(row) {
			e.raise(to.Of(row), e.rank(x))
		}
	}
	return nil
}

func (e *intExtreme) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*intExtreme)
	for i, id := range into {
		if other.has(from[i]) {
			e.raise(id, other.groups[from[i]])
		}
	}
	return nil
}

func (e *intExtreme) Occupied(groups vector.Bitmap) {
	e.states.Occupied(groups)
	MarkNonZero(groups, e.worst)
}

func (e *intExtreme) Reset() {
	e.states.Reset()
	e.worst = nil
}

func (e *intExtreme) Bytes() int64 { return bytesOf(e.groups) + bytesOf(e.worst) }

func (e *intExtreme) State() ([]*vector.Vector, error) { return resultAsState(e) }

func (e *intExtreme) Result() (*vector.Vector, error) {
	v := new(vector.Vector)
	v.Reset(e.t, len(e.groups))
	for id, rank := range e.groups {
		if v.Ints[id] = e.value(rank); !e.has(uint32(id)) {
			v.SetNull(id)
		}
	}
	return v, nil
}

// A scaledExtreme is min or max of floats or numerics, whose values rise with their digits.
type scaledExtreme struct {
	keeper
	t      types.Type
	groups int
	digits digits
	packed *intExtreme
}

func (e *scaledExtreme) Grow(groups int) {
	e.groups = max(e.groups, groups)
	e.keeper.Grow(groups)
}

func (e *scaledExtreme) Bytes() int64 { return e.keeper.Bytes() + e.packed.Bytes() }

func (e *scaledExtreme) accept(v *vector.Vector) bool {
	ok := worthAside(v.Len, e.groups) && e.digits.accept(v, e.groups, e.settle)
	if ok {
		e.packed.Grow(e.groups)
	}
	return ok
}

func (e *scaledExtreme) Add(to Groups, args []*vector.Vector) error {
	if e.accept(args[0]) {
		return e.packed.Add(to, e.digits.args())
	}
	return e.keeper.Add(to, args)
}

func (e *scaledExtreme) AddMarked(id uint32, marked *vector.Selection, v *vector.Vector) bool {
	return e.accept(v) && e.packed.AddMarked(id, marked, e.digits.args()[0])
}

// settle offers the best digits to the keeper.
func (e *scaledExtreme) settle() {
	if !e.digits.inUse {
		return
	}
	var ids []uint32
	var best []int64
	for id, rank := range e.packed.groups {
		if e.packed.has(uint32(id)) {
			ids, best = append(ids, uint32(id)), append(best, e.packed.value(rank))
		}
	}
	if len(ids) > 0 {
		var v vector.Vector
		vector.SetValues(&v, e.packed.t, best, nil)
		e.improve(Groups{Rows: len(ids), IDs: ids}, vector.Pack(&v, e.t, e.digits.scale))
	}
	e.packed.Reset()
	e.digits.inUse = false
}

func (e *scaledExtreme) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*scaledExtreme)
	other.settle()
	return e.keeper.Combine(into, other.keeper, from)
}

func (e *scaledExtreme) Occupied(groups vector.Bitmap) {
	e.packed.Occupied(groups)
	MarkNonZero(groups, e.kept())
}

func (e *scaledExtreme) Reset() {
	e.keeper.Reset()
	e.packed.Reset()
	e.groups, e.digits.inUse = 0, false
}

func (e *scaledExtreme) State() ([]*vector.Vector, error) { return resultAsState(e) }

func (e *scaledExtreme) Result() (*vector.Vector, error) {
	e.settle()
	return e.keeper.Result()
}
