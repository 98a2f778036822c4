package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type floatVariance struct {
	stretched[moments, stretch]
	spread
	flat vector.Vector
	mask vector.Bitmap
	sole []uint32
}

func (v *floatVariance) Add(to Groups, args []*vector.Vector) error {
	xs := args[0].Flat(&v.flat).Floats
	if worthAside(len(xs), len(v.groups)) && moderate(xs, &v.mask) {
		return v.addToStretches(to.listed(&v.sole), xs)
	}
	for i, x := range xs {
		if err := v.groups[to.Of(i)].add(momentsOf(x)); err != nil {
			return err
		}
	}
	return nil
}

func (v *floatVariance) addToStretches(ids []uint32, xs []float64) error {
	v.stretches = grown(v.stretches, len(v.groups))
	for row := 0; ; row++ {
		if row = extendStretches(v.stretches, ids, xs, row); row == len(xs) {
			return nil
		}
		id := ids[row]
		if err := v.groups[id].add(v.stretches[id].moments()); err != nil {
			return err
		}
		v.stretches[id] = stretch{n: 1, origin: xs[row]}
	}
}

// extendStretches starts at a row, and returns the next that has to begin a stretch.
func extendStretches(stretches []stretch, ids []uint32, xs []float64, row int) int {
	for ids = ids[:len(xs)]; uint(row) < uint(len(xs)); row++ {
		s := &stretches[ids[row]]
		if s.n&(stretchRows-1) == 0 {
			break
		}
		d := xs[row] - s.origin
		s.n, s.sum, s.squares = s.n+1, s.sum+d, s.squares+float64(d*d)
	}
	return row
}

// settle ends all stretches.
func (v *floatVariance) settle() (err error) {
	for id := 0; id < len(v.stretches) && err == nil; id++ {
		err = v.groups[id].add(v.stretches[id].moments())
	}
	v.stretches = emptied(v.stretches)
	return err
}

func (v *floatVariance) Merge(to Groups, state []*vector.Vector) error {
	for i := range to.Rows {
		if err := v.groups[to.Of(i)].add(momentsAt(state, i)); err != nil {
			return err
		}
	}
	return nil
}

func (v *floatVariance) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*floatVariance)
	if err := other.settle(); err != nil {
		return err
	}
	return combine(v.groups, into, other.groups, from, (*moments).add)
}

func (v *floatVariance) State() ([]*vector.Vector, error) {
	err := v.settle()
	return momentColumns(v.groups, func(m *moments) *moments { return m }), err
}

func (v *floatVariance) Result() (*vector.Vector, error) {
	if err := v.settle(); err != nil {
		return nil, err
	}
	return results(types.Float8.Type(), v.groups, func(m *moments) (float64, bool, error) {
		freedom := v.freedom(int64(m.n))
		measure := m.squares / float64(freedom)
		if v.root {
			measure = math.Sqrt(measure)
		}
		return measure, freedom > 0, nil
	})
}
