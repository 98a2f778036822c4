package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, e := range []struct {
		op                  bitOp
		name, word, example string
	}{{bitAnd, "bit_and", "all", "0"}, {bitOr, "bit_or", "any", "7"}, {bitXor, "bit_xor", "an odd number", "6"}} {
		register(entry{
			name: e.name, description: "The bits that are set in " + e.word + " of the values.", example: example{e.name + "(x)", e.example},
			overloads: each(integers, func(kind types.Kind) *Func {
				return overload(kind, func(function.Site) Accumulator { return &bitFold{op: e.op, t: kind.Type()} }, kind)
			}),
		})
	}
}

type bitOp uint8

const (
	bitAnd bitOp = iota
	bitOr
	bitXor
)

type bitTotal struct {
	bits int64
	seen bool
}

func (t *bitTotal) add(op bitOp, other bitTotal) {
	switch {
	case !other.seen:
	case !t.seen:
		*t = other
	case op == bitAnd:
		t.bits &= other.bits
	case op == bitOr:
		t.bits |= other.bits
	default:
		t.bits ^= other.bits
	}
}

type bitFold struct {
	states[bitTotal]
	op   bitOp
	t    types.Type
	flat vector.Vector
}

func (b *bitFold) Add(to Groups, args []*vector.Vector) error {
	v := args[0].Flat(&b.flat)
	for i, x := range v.Ints {
		b.groups[to.Of(i)].add(b.op, bitTotal{x, v.Nulls == nil || !v.Nulls.Get(i)})
	}
	return nil
}

func (b *bitFold) Merge(to Groups, state []*vector.Vector) error { return b.Add(to, state) }

func (b *bitFold) Combine(into []uint32, source Combiner, from []uint32) error {
	return combine(b.groups, into, source.(*bitFold).groups, from, func(t *bitTotal, other bitTotal) error {
		t.add(b.op, other)
		return nil
	})
}

func (b *bitFold) State() ([]*vector.Vector, error) { return resultAsState(b) }

func (b *bitFold) Result() (*vector.Vector, error) {
	return results(b.t, b.groups, func(t *bitTotal) (int64, bool, error) { return t.bits, t.seen, nil })
}
