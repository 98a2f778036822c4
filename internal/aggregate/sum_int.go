package aggregate

import (
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// intTotals sums integers, or the digits of packed numbers. It adds in 64 bits while a bound shows that no sum wraps.
type intTotals struct {
	states[kernel.Total]
	excess []int64 // as of an intTotal; usually empty
	bound  uint64  // no Sum is farther from zero
	flat   vector.Vector
	ofRuns []uint64
}

func (s *intTotals) Bytes() int64 { return bytesOf(s.groups) + bytesOf(s.excess) }

func (s *intTotals) Reset() {
	s.states.Reset()
	s.excess, s.bound = emptied(s.excess), 0
}

func (s *intTotals) excessOf(id uint32) int64 {
	if int(id) < len(s.excess) {
		return s.excess[id]
	}
	return 0
}

func (s *intTotals) total(id uint32) intTotal {
	t := s.groups[id]
	return intTotal{uint64(t.Sum), s.excessOf(id) + t.Sum>>63, t.Count}
}

// add adds x and excess times 2^64.
func (s *intTotals) add(id uint32, x, excess, count int64) {
	t := &s.groups[id]
	sum := t.Sum + x
	if (sum^t.Sum)&(sum^x) < 0 {
		excess += x>>63 | 1
	}
	t.Sum, t.Count, s.bound = sum, t.Count+count, max(s.bound, magnitude(sum))
	if excess != 0 {
		s.excess = grown(s.excess, int(id)+1)
		s.excess[id] += excess
	}
}

func magnitude(x int64) uint64 { return uint64(x ^ x>>63 - x>>63) }

// reach returns how far from zero a sum of so many of the values can be, and whether a bigint holds that.
func (c *coded) reach(rows int) (uint64, bool) {
	hi, lo := bits.Mul64(max(magnitude(c.lo), magnitude(c.hi)), uint64(rows))
	return lo, hi == 0 && lo <= math.MaxInt64
}

// reserve raises the bound for so many more rows, unless some sum might then wrap.
func (s *intTotals) reserve(c *coded, rows int) bool {
	reach, ok := c.reach(rows)
	if ok && s.bound+reach > math.MaxInt64 && len(s.groups) <= rows { // the bound is seldom tight
		s.bound = 0
		for _, t := range s.groups {
			s.bound = max(s.bound, magnitude(t.Sum))
		}
	}
	if ok = ok && s.bound+reach <= math.MaxInt64; ok {
		s.bound += reach
	}
	return ok
}

func (s *intTotals) Add(to Groups, args []*vector.Vector) error {
	c := codedOf(args[0], &s.flat, to)
	switch raw := c.codes.Raw; {
	case to.IDs == nil && s.addToOne(to.Sole, &c, to.Rows, nil):
	case to.IDs == nil || !s.reserve(&c, to.Rows):
		for row, x := range args[0].Flat(&s.flat).Ints {
			s.add(to.Of(row), x, 0, 1)
		}
	case c.codes.Width == 1:
		addCodes(s, to, raw, &c)
	case c.codes.Width == 2:
		addCodes(s, to, vector.Cast[uint16](raw), &c)
	case c.codes.Width == 4:
		addCodes(s, to, vector.Cast[uint32](raw), &c)
	default:
		addCodes(s, to, vector.Cast[uint64](raw), &c)
	}
	return nil
}

func addCodes[C kernel.Code](s *intTotals, to Groups, codes []C, c *coded) {
	if to.Runs == nil {
		kernel.SumBy(s.groups, to.IDs, codes, c.base, c.step)
		return
	}
	s.ofRuns = vector.Resize(s.ofRuns, len(to.Runs))
	kernel.SumRuns(s.ofRuns, codes, to.Runs)
	before := int64(-1)
	for i, last := range to.Runs {
		t, rows := &s.groups[to.IDs[last]], int64(last)-before
		t.Sum, t.Count, before = t.Sum+c.base*rows+c.step*int64(s.ofRuns[i]), t.Count+rows, int64(last)
	}
}

func (s *intTotals) AddMarked(id uint32, marked *vector.Selection, v *vector.Vector) bool {
	if v.Form == vector.Dict {
		return false
	}
	c := codedOf(v, nil, Groups{})
	return s.addToOne(id, &c, marked.Count, marked.Mask)
}

// addToOne sums the codes, all of them if mask is nil, and applies base and step once. It reports false if the codes
// are so wide that their sum might wrap.
func (s *intTotals) addToOne(id uint32, c *coded, rows int, mask vector.Bitmap) bool {
	var codes uint64
	switch raw := c.codes.Raw; c.codes.Width {
	case 1:
		codes = sumOf(raw, mask)
	case 2:
		codes = sumOf(vector.Cast[uint16](raw), mask)
	case 4:
		codes = sumOf(vector.Cast[uint32](raw), mask)
	case 8:
		_, ok := c.reach(rows)
		if ok {
			s.add(id, c.base*int64(rows)+c.step*int64(sumOf(vector.Cast[uint64](raw), mask)), 0, int64(rows))
		}
		return ok
	}
	var t intTotal
	t.addProduct(c.base, uint64(rows))
	t.addProduct(c.step, codes)
	s.add(id, int64(t.lo), t.excess(), int64(rows))
	return true
}

func sumOf[C kernel.Code](codes []C, mask vector.Bitmap) uint64 {
	if mask == nil {
		return kernel.Sum(codes)
	}
	return kernel.SumMarked(codes, mask)
}

func (s *intTotals) Merge(to Groups, state []*vector.Vector) error {
	excess, counts := state[1].Ints, state[2].Ints
	for row, sum := range state[0].Ints {
		s.add(to.Of(row), sum, excess[row], counts[row])
	}
	return nil
}

func (s *intTotals) combine(into []uint32, source *intTotals, from []uint32) {
	for i, id := range into {
		t := source.groups[from[i]]
		s.add(id, t.Sum, source.excessOf(from[i]), t.Count)
	}
}

func (s *intTotals) Negate() {
	for id := range uint32(len(s.groups)) {
		t := s.total(id)
		t = t.negated()
		s.groups[id] = kernel.Total{}
		s.add(id, int64(t.lo), t.excess()-s.excessOf(id), t.count)
	}
}

func (s *intTotals) State() ([]*vector.Vector, error) {
	excess := make([]int64, len(s.groups))
	copy(excess, s.excess)
	state := []*vector.Vector{
		column(types.Int8, s.groups, func(t *kernel.Total) int64 { return t.Sum }),
		new(vector.Vector),
		column(types.Int8, s.groups, func(t *kernel.Total) int64 { return t.Count }),
	}
	vector.SetValues(state[1], types.Int8.Type(), excess, nil)
	return state, nil
}

// numerics returns the sums as Packed digits, or nil if they are too few to gain from it or one is too large.
func (s *intTotals) numerics(scale uint8) *vector.Vector {
	if len(s.groups) < 64 || len(s.excess) > 0 {
		return nil
	}
	sums, _ := results(types.Int8.Type(), s.groups, func(t *kernel.Total) (int64, bool, error) { return t.Sum, t.Count > 0, nil })
	return vector.Pack(sums, types.Numeric.Type(), scale)
}

type intSum struct {
	intTotals
	result types.Kind
	mean   bool
}

func (s *intSum) Combine(into []uint32, source Combiner, from []uint32) error {
	s.combine(into, &source.(*intSum).intTotals, from)
	return nil
}

func (s *intSum) packedResult() *vector.Vector {
	if s.mean || s.result != types.Numeric {
		return nil
	}
	return s.numerics(0)
}

func (s *intSum) Result() (_ *vector.Vector, err error) {
	v := new(vector.Vector)
	v.Reset(s.result.Type(), len(s.groups))
	for id, group := range s.groups {
		switch t := s.total(uint32(id)); {
		case s.result == types.Numeric:
			v.Decimals[id], _, err = finishDecimal(t.decimal(0), t.count, s.mean)
		case t.excess() != 0:
			err = sqlerr.New(sqlerr.NumericOutOfRange, "bigint out of range")
		default:
			v.Ints[id] = group.Sum
		}
		if err != nil {
			return nil, err
		}
		if group.Count <= 0 {
			v.SetNull(id)
		}
	}
	return v, nil
}
