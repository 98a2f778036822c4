package aggregate

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Floats are summarised by the method of Youngs and Cramer, as in PostgreSQL. It keeps squared distances from
// the mean, which unlike plain squares do not cancel. A float64() around a product stops it from being fused
// with a sum, so that all processors round alike.

// moments summarises one variable.
type moments struct {
	n, sum  float64
	squares float64 // of the distances from the mean
}

// momentsOf summarises one value. One that is not finite has no distance from the mean, and gives NaN.
func momentsOf(x float64) moments { return moments{n: 1, sum: x, squares: math.Abs(x * 0)} }

// gap returns the distance between two means, and the divisor of its square when they are joined.
func (m *moments) gap(other moments) (distance, divisor float64) {
	n := m.n + other.n
	if other.n == 1 {
		return float64(other.sum*n) - (m.sum + other.sum), n * m.n
	}
	return other.sum/other.n - m.sum/m.n, n / (m.n * other.n)
}

// join adds other, given what the distance between the means adds to the squares.
func (m *moments) join(other moments, between float64) error {
	wasFinite := isFinite(m.sum) && isFinite(other.sum)
	*m = moments{m.n + other.n, m.sum + other.sum, m.squares + other.squares + between}
	if wasFinite && !(isFinite(m.sum) && isFinite(m.squares)) {
		return errFloatOverflow
	}
	return nil
}

func (m *moments) add(other moments) error {
	if m.n == 0 || other.n == 0 {
		return m.join(other, 0)
	}
	distance, divisor := m.gap(other)
	return m.join(other, distance*distance/divisor)
}

// momentColumns returns the state of each group's moments.
func momentColumns[G any](groups []G, of func(*G) *moments) []*vector.Vector {
	return []*vector.Vector{
		column(types.Float8, groups, func(g *G) float64 { return of(g).n }),
		column(types.Float8, groups, func(g *G) float64 { return of(g).sum }),
		column(types.Float8, groups, func(g *G) float64 { return of(g).squares }),
	}
}

func momentsAt(state []*vector.Vector, row int) moments {
	return moments{state[0].Floats[row], state[1].Floats[row], state[2].Floats[row]}
}

type floatVariance struct {
	states[moments]
	spread
	flat vector.Vector
}

func (v *floatVariance) Add(to Groups, args []*vector.Vector) error {
	for i, x := range args[0].Flat(&v.flat).Floats {
		if err := v.groups[to.Of(i)].add(momentsOf(x)); err != nil {
			return err
		}
	}
	return nil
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
	return combine(v.groups, into, source.(*floatVariance).groups, from, (*moments).add)
}

func (v *floatVariance) State() ([]*vector.Vector, error) {
	return momentColumns(v.groups, func(m *moments) *moments { return m }), nil
}

func (v *floatVariance) Result() (*vector.Vector, error) {
	return results(types.Float8.Type(), v.groups, func(m *moments) (float64, bool, error) {
		freedom := v.freedom(int64(m.n))
		measure := m.squares / float64(freedom)
		if v.root {
			measure = math.Sqrt(measure)
		}
		return measure, freedom > 0, nil
	})
}
