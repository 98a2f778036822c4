package aggregate

import (
	"slices"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A decimalTotal knows how many of its values have each shape, since the result has the greatest scale of those
// that remain, and one NaN hides all others until it is taken back. Most columns have a single shape.
type decimalTotal struct {
	sum    numeric.Decimal // of the finite values, with the greatest scale that it ever met
	count  int64
	others *tallies // of the values that do not have the scale of sum; or nil
}

// add takes count values that have the shape of x, and x as their sum.
func (t *decimalTotal) add(x numeric.Decimal, count int64) (err error) {
	own := shapeOf(t.sum)
	switch s := shapeOf(x); {
	case s < own:
		t.tally(s, count)
	case s > own:
		t.tally(own, t.count-t.others.total())
	}
	if t.count += count; x.IsFinite() {
		t.sum, err = t.sum.Add(x)
	}
	return err
}

func (t *decimalTotal) tally(s shape, count int64) {
	if count == 0 {
		return
	}
	if t.others == nil {
		t.others = new(tallies)
	}
	t.others.add(s, count)
}

func (t *decimalTotal) merge(other decimalTotal) error {
	err := t.add(other.sum, other.count-other.others.total())
	for _, c := range other.others.all() { // their shapes are below that of other.sum, and so of t.sum
		t.count += c.count
		t.tally(c.shape, c.count)
	}
	return err
}

// value returns the sum as if only the values that remain had been added.
func (t *decimalTotal) value() numeric.Decimal {
	if t.others == nil {
		return t.sum
	}
	up, down := t.others.has(shapeInfinity), t.others.has(shapeNegInfinity)
	switch {
	case t.others.has(shapeNaN) || up && down:
		return numeric.NaN()
	case up:
		return numeric.Inf(1)
	case down:
		return numeric.Inf(-1)
	case t.count != t.others.total():
		return t.sum
	}
	return t.sum.Trunc(t.others.greatestScale())
}

func (t *decimalTotal) isEmpty() bool {
	return t.count == 0 && t.sum.Sign() == 0 && len(t.others.all()) == 0
}

// A decimalSum adds values of one scale as integers. Decimal totals are made only once another scale or a large value
// has come, and the two kinds then add up to a group's total.
type decimalSum struct {
	mean   bool
	size   int // groups
	digits digits
	packed intTotals
	wide   []decimalTotal // or empty
	mixed  bool           // some group may have tallies
	excess int            // of the sums in wide
	failed error          // of settling
	flat   vector.Vector
}

func (s *decimalSum) Grow(groups int) {
	s.size = max(s.size, groups)
	if s.packed.Grow(groups); len(s.wide) > 0 {
		s.widen()
	}
}

func (s *decimalSum) widen() []decimalTotal {
	s.wide = grown(s.wide, s.size)
	return s.wide
}

func (s *decimalSum) Bytes() int64 {
	const usualTallies = 96 // bytes for a group with a few shapes
	total := bytesOf(s.wide) + int64(s.excess) + s.packed.Bytes()
	if s.mixed {
		total += usualTallies * int64(s.size)
	}
	return total
}

func (s *decimalSum) Occupied(groups vector.Bitmap) {
	MarkNonZero(groups, s.wide)
	s.packed.Occupied(groups)
}

func (s *decimalSum) Reset() {
	s.packed.Reset()
	s.size, s.excess, s.wide, s.mixed, s.digits.inUse, s.failed = 0, 0, emptied(s.wide), false, false, nil
}

func (s *decimalSum) AddMarked(id uint32, marked *vector.Selection, v *vector.Vector) bool {
	return s.digits.accept(v, s.size, s.settle) && s.packed.AddMarked(id, marked, s.digits.args()[0])
}

func (s *decimalSum) Add(to Groups, args []*vector.Vector) error {
	if s.digits.accept(args[0], s.size, s.settle) {
		return s.packed.Add(to, s.digits.args())
	}
	for i, x := range args[0].Flat(&s.flat).Decimals {
		if id := to.Of(i); !s.addDigits(id, x, 1) {
			if err := s.addWide(id, decimalTotal{sum: x, count: 1}); err != nil {
				return err
			}
		}
	}
	return nil
}

// addDigits reports whether x suits the integer totals.
func (s *decimalSum) addDigits(id uint32, x numeric.Decimal, count int64) bool {
	digits, ok := x.Small()
	if ok = ok && s.digits.adopt(x.Scale()); ok {
		s.packed.add(id, digits, 0, count)
	}
	return ok
}

func (s *decimalSum) addWide(id uint32, part decimalTotal) error {
	t := &s.widen()[id]
	before := t.sum.Excess()
	err := t.merge(part)
	s.excess += t.sum.Excess() - before
	s.mixed = s.mixed || t.others != nil
	return err
}

func (s *decimalSum) Merge(to Groups, state []*vector.Vector) (err error) {
	var others tallies
	for i, x := range state[0].Decimals {
		id, part := to.Of(i), decimalTotal{sum: x, count: state[1].Ints[i]}
		if state[0].IsNull(i) || state[2].IsNull(i) && s.addDigits(id, x, part.count) {
			continue
		}
		if !state[2].IsNull(i) {
			if others, err = readTallies(others[:0], state[2].Strings[i]); err != nil {
				return err
			}
			part.others = &others
		}
		if err := s.addWide(id, part); err != nil {
			return err
		}
	}
	return nil
}

func (s *decimalSum) Combine(into []uint32, source Combiner, from []uint32) error {
	other := source.(*decimalSum)
	if len(other.wide) == 0 && (!other.digits.inUse || s.digits.adopt(int(other.digits.scale))) {
		s.packed.combine(into, &other.packed, from)
		return nil
	}
	if other.settle(); other.failed != nil {
		return other.failed
	}
	for i, id := range into {
		if err := s.addWide(id, other.wide[from[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (s *decimalSum) Negate() {
	s.packed.Negate()
	for i := range s.wide {
		t := &s.wide[i]
		t.sum, t.count = t.sum.Neg(), -t.count
		t.others.negate()
	}
}

// settle moves the integer totals into the decimal ones.
func (s *decimalSum) settle() {
	if s.widen(); !s.digits.inUse {
		return
	}
	for id := range uint32(s.size) {
		if t := s.packedTotal(id); !t.isEmpty() && s.failed == nil {
			s.failed = s.addWide(id, t)
		}
	}
	s.packed.Reset()
	s.packed.Grow(s.size)
	s.digits.inUse = false
}

func (s *decimalSum) packedTotal(id uint32) decimalTotal {
	if t := s.packed.total(id); t != (intTotal{}) {
		return decimalTotal{sum: t.decimal(int(s.digits.scale)), count: t.count}
	}
	return decimalTotal{}
}

// totals yields each group's whole total.
func (s *decimalSum) totals(yield func(id int, t decimalTotal) bool) {
	if len(s.wide) > 0 {
		s.settle()
		slices.All(s.wide)(yield)
		return
	}
	for id := 0; id < s.size && yield(id, s.packedTotal(uint32(id))); id++ {
	}
}

func (s *decimalSum) State() ([]*vector.Vector, error) {
	sums, counts, others := new(vector.Vector), new(vector.Vector), new(vector.Vector)
	sums.Reset(types.Numeric.Type(), s.size)
	counts.Reset(types.Int8.Type(), s.size)
	others.Reset(types.Bytea.Type(), s.size)
	var buffer []byte
	for id, t := range s.totals {
		if sums.Decimals[id], counts.Ints[id] = t.sum, t.count; t.isEmpty() {
			sums.SetNull(id) // a zero of another scale would keep the column from being packed
		}
		if buffer = t.others.appendTo(buffer[:0]); len(buffer) == 0 {
			others.SetNull(id)
		} else {
			others.Strings[id] = others.CopyBytes(buffer)
		}
	}
	return []*vector.Vector{sums, counts, others}, s.failed
}

func (s *decimalSum) Result() (*vector.Vector, error) {
	v := new(vector.Vector)
	v.Reset(types.Numeric.Type(), s.size)
	for id, t := range s.totals {
		x, ok, err := finishDecimal(t.value(), t.count, s.mean)
		if err != nil {
			return nil, err
		}
		if v.Decimals[id] = x; !ok {
			v.SetNull(id)
		}
	}
	return v, s.failed
}

func (s *decimalSum) packedResult() *vector.Vector {
	if s.mean || len(s.wide) > 0 {
		return nil
	}
	return s.packed.numerics(s.digits.scale)
}

func finishDecimal(sum numeric.Decimal, count int64, mean bool) (numeric.Decimal, bool, error) {
	if count == 0 || !mean {
		return sum, count > 0, nil
	}
	quotient, err := sum.Div(numeric.New(count, 0))
	return quotient, true, err
}
