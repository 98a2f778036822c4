package aggregate

import (
	"math"
	"math/bits"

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

// sharedConstant returns the value that all rows of both have, as far as their rounded sums can tell. Joining such rows
// by the usual steps would take that rounding for a variance, and a flat series would correlate with anything.
func (m *moments) sharedConstant(other moments) (x float64, ok bool) {
	if m.squares != 0 || other.squares != 0 || m.n == 0 || other.n == 0 {
		return 0, false
	}
	x, rougher := m.sum/m.n, other.sum/other.n
	if other.n < m.n {
		x, rougher = rougher, x
	}
	roundings := float64(bits.Len64(uint64(m.n + other.n))) // join goes by the smaller side, so a mean is rounded again only as its rows double
	return x, math.Abs(x-rougher) <= math.Abs(x)*0x1p-52*roundings
}

// gap returns the distance between two means, and the divisor of its square when they are joined.
func (m *moments) gap(other moments) (distance, divisor float64) {
	n := m.n + other.n
	if _, ok := m.sharedConstant(other); ok {
		return 0, n
	}
	if other.n == 1 {
		return float64(other.sum*n) - (m.sum + other.sum), n * m.n
	}
	return other.sum/other.n - m.sum/m.n, n / (m.n * other.n)
}

// join adds other, given what the distance between the means adds to the squares.
func (m *moments) join(other moments, between float64) error {
	wasFinite := isFinite(m.sum) && isFinite(other.sum)
	n, sum := m.n+other.n, m.sum+other.sum
	if x, ok := m.sharedConstant(other); ok {
		sum = n * x
	}
	*m = moments{n, sum, m.squares + other.squares + between}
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

// A stretch sums the distances of a group's next rows from the first of them, which takes no division. The sums lose
// at most a factor of stretchRows in precision when they become moments, since that row is itself among the rows.
type stretch struct {
	n                    int64
	origin, sum, squares float64
}

const stretchRows = 1024

func (s *stretch) moments() moments {
	if s.n == 0 {
		return moments{}
	}
	n := float64(s.n)
	return moments{n, float64(n*s.origin) + s.sum, max(s.squares-s.sum*s.sum/n, 0)}
}
