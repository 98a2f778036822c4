package aggregate

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	for _, e := range []struct {
		name, description, result string
		statistic                 statistic
	}{
		{"corr", "Pearson's correlation. NULL if either variable is constant.", "0.9045340337332909",
			func(c *comoments) (float64, bool) {
				return c.products / math.Sqrt(c.x.squares*c.y.squares), c.x.squares != 0 && c.y.squares != 0
			}},
		{"covar_pop", "The population covariance.", "3",
			func(c *comoments) (float64, bool) { return c.products / c.x.n, true }},
		{"covar_samp", "The sample covariance.", "4",
			func(c *comoments) (float64, bool) { return c.products / (c.x.n - 1), c.x.n > 1 }},
		{"regr_avgx", "The mean of x.", "3",
			func(c *comoments) (float64, bool) { return c.x.sum / c.x.n, true }},
		{"regr_avgy", "The mean of y.", "3",
			func(c *comoments) (float64, bool) { return c.y.sum / c.y.n, true }},
		{"regr_slope", "The slope of the least-squares line.", "0.5454545454545454",
			func(c *comoments) (float64, bool) { return c.products / c.x.squares, c.x.squares != 0 }},
		{"regr_intercept", "Where the least-squares line crosses x = 0.", "1.3636363636363635",
			func(c *comoments) (float64, bool) {
				return (c.y.sum - c.x.sum*c.products/c.x.squares) / c.x.n, c.x.squares != 0
			}},
		{"regr_r2", "The share of the variance of y that the line explains.", "0.8181818181818182",
			func(c *comoments) (float64, bool) {
				if c.y.squares == 0 {
					return 1, c.x.squares != 0
				}
				return c.products * c.products / (c.x.squares * c.y.squares), c.x.squares != 0
			}},
		{"regr_sxx", "The sum of the squared distances of x from its mean.", "22",
			func(c *comoments) (float64, bool) { return c.x.squares, true }},
		{"regr_syy", "The sum of the squared distances of y from its mean.", "8",
			func(c *comoments) (float64, bool) { return c.y.squares, true }},
		{"regr_sxy", "The sum of the products of the distances of x and y from their means.", "12",
			func(c *comoments) (float64, bool) { return c.products, true }},
	} {
		create := func(function.Site) Accumulator { return &regression{statistic: e.statistic} }
		register(entry{
			name: e.name, description: e.description, example: example{e.name + "(y, x)", e.result},
			signature: "(y double, x double) → double",
			overloads: []*Func{overload(types.Float8, create, types.Float8, types.Float8)},
		})
	}
}

// A statistic gives the answer for a group that has rows, or false for NULL.
type statistic func(*comoments) (float64, bool)

// comoments summarises two variables.
type comoments struct {
	x, y     moments
	products float64 // of their distances from their means
}

func (c *comoments) add(other comoments) error {
	var xx, yy, xy float64
	if c.x.n > 0 && other.x.n > 0 {
		dx, divisor := c.x.gap(other.x)
		dy, _ := c.y.gap(other.y)
		scale := 1 / divisor
		xx, yy, xy = float64(dx*dx*scale), float64(dy*dy*scale), float64(dx*dy*scale)
	}
	c.products = c.products + other.products + xy
	if err := c.x.join(other.x, xx); err != nil {
		return err
	}
	return c.y.join(other.y, yy)
}

// A costretch is a stretch of two variables. It fills one cache line.
type costretch struct {
	x                                 stretch
	originY, sumY, squaresY, products float64
}

func (s *costretch) comoments() comoments {
	if s.x.n == 0 {
		return comoments{}
	}
	y := stretch{s.x.n, s.originY, s.sumY, s.squaresY}
	return comoments{s.x.moments(), y.moments(), s.products - s.x.sum*s.sumY/float64(s.x.n)}
}

// extendCostretches starts at a row, and returns the next that has to begin a stretch.
func extendCostretches(stretches []costretch, ids []uint32, xs, ys []float64, row int) int {
	for ids, ys = ids[:len(xs)], ys[:len(xs)]; uint(row) < uint(len(xs)); row++ {
		s := &stretches[ids[row]]
		if s.x.n&(stretchRows-1) == 0 {
			break
		}
		dx, dy := xs[row]-s.x.origin, ys[row]-s.originY
		s.x.n, s.x.sum, s.x.squares = s.x.n+1, s.x.sum+dx, s.x.squares+float64(dx*dx)
		s.sumY, s.squaresY, s.products = s.sumY+dy, s.squaresY+float64(dy*dy), s.products+float64(dx*dy)
	}
	return row
}

type regression struct {
	stretched[comoments, costretch]
	statistic    statistic
	flatX, flatY vector.Vector
	mask         vector.Bitmap
	sole         []uint32
}

func (r *regression) addToStretches(ids []uint32, xs, ys []float64) error {
	r.stretches = grown(r.stretches, len(r.groups))
	for row := 0; ; row++ {
		if row = extendCostretches(r.stretches, ids, xs, ys, row); row == len(xs) {
			return nil
		}
		id := ids[row]
		if err := r.groups[id].add(r.stretches[id].comoments()); err != nil {
			return err
		}
		r.stretches[id] = costretch{x: stretch{n: 1, origin: xs[row]}, originY: ys[row]}
	}
}

// settle ends all stretches.
func (r *regression) settle() (err error) {
	for id := 0; id < len(r.stretches) && err == nil; id++ {
		err = r.groups[id].add(r.stretches[id].comoments())
	}
	r.stretches = emptied(r.stretches)
	return err
}

func (r *regression) Add(to Groups, args []*vector.Vector) error {
	ys, xs := args[0].Flat(&r.flatY).Floats, args[1].Flat(&r.flatX).Floats
	if worthAside(len(xs), len(r.groups)) && moderate(xs, &r.mask) && moderate(ys, &r.mask) {
		return r.addToStretches(to.listed(&r.sole), xs, ys)
	}
	for i, value := range xs {
		x, y := momentsOf(value), momentsOf(ys[i])
		if err := r.groups[to.Of(i)].add(comoments{x, y, x.squares + y.squares}); err != nil {
			return err
		}
	}
	return nil
}

func (r *regression) Merge(to Groups, state []*vector.Vector) error {
	for i, products := range state[0].Floats {
		if err := r.groups[to.Of(i)].add(comoments{momentsAt(state[1:], i), momentsAt(state[4:], i), products}); err != nil {
			return err
		}
	}
	return nil
}

func (r *regression) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*regression)
	if err := other.settle(); err != nil {
		return err
	}
	return combine(r.groups, into, other.groups, from, (*comoments).add)
}

func (r *regression) State() ([]*vector.Vector, error) {
	err := r.settle()
	return slices.Concat(
		[]*vector.Vector{column(types.Float8, r.groups, func(c *comoments) float64 { return c.products })},
		momentColumns(r.groups, func(c *comoments) *moments { return &c.x }),
		momentColumns(r.groups, func(c *comoments) *moments { return &c.y }),
	), err
}

func (r *regression) Result() (*vector.Vector, error) {
	if err := r.settle(); err != nil {
		return nil, err
	}
	return results(types.Float8.Type(), r.groups, func(c *comoments) (float64, bool, error) {
		x, ok := r.statistic(c)
		return x, ok && c.x.n > 0, nil
	})
}
