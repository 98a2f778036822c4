package function

import (
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Most functions of time are constant over cells of one length, such as hours or days. A row's cell is its stored code
// divided by a constant, so the function runs for cells and not for rows, and its result is codes again.

// A grain says where a function of a date or time can change: at multiples of length on the zone's wall clock, and
// when that clock is changed. The zero grain says nothing.
type grain struct {
	length int64
	zone   *time.Location // nil for UTC
	// rise, if set, is how much greater the value is in each cell than in the last, in UTC. If it equals length, the
	// function rounds down, and the cells may begin anywhere.
	rise int64
	// cycle, if set, says that the value counts cells from zero and starts over after so many, in UTC.
	cycle int64
}

const (
	maxTableCells = 1 << 18
	spareCells    = 256 // on either side of a table, for the blocks to come
)

// inSteps gives overloads a Shortcut for calls in which only the argument at position varies. Their results are dates,
// times or small whole numbers.
func inSteps(position int, grainOf func(Site) grain, overloads ...*Func) []*Func {
	for _, f := range overloads {
		f.Shortcut = func(site Site) Shortcut {
			for i, c := range site.Consts {
				if c == nil && i != position {
					return nil
				}
			}
			if g := grainOf(site); g.length > 0 {
				s := &stepper{grain: g, f: f, site: site, position: position}
				return s.apply
			}
			return nil
		}
	}
	return overloads
}

type stepper struct {
	grain
	f        *Func
	site     Site
	position int

	kernel Kernel // these three are made at first need
	args   []*vector.Vector
	values vector.Vector
	table  cellTable
	credit int64 // rows met, less the work spent on tables
}

// A cellTable has the code of the function's value for each cell in [from, to).
type cellTable struct {
	from, to, length int64
	codes            []uint32
	dict             *vector.Vector // what the codes mean, for dates and times
	frame            vector.Frame   // and for numbers
}

func (s *stepper) apply(dst *vector.Vector, args []*vector.Vector) bool {
	v := args[s.position]
	if v.Form != vector.Packed {
		return false
	}
	first, last := v.Frame.Base, v.Frame.Value(v.Frame.MaxCode)
	switch {
	case first < datetime.MinTimestamp || last > datetime.MaxTimestamp || last-first < 0:
		return false
	case s.rise > 0 && isUTC(s.zone):
		return s.applyEvenly(dst, v, first, last)
	case s.cycle > 0 && isUTC(s.zone):
		return s.applyCyclically(dst, v, first)
	}
	s.credit += int64(v.Len)
	t := &s.table
	if first < t.from || last >= t.to || v.Nulls != nil && t.dict != nil && t.dict.Nulls == nil {
		if !s.tabulate(first, last, v.Nulls != nil || t.dict != nil && t.dict.Nulls != nil) {
			return false
		}
	}
	return t.lookUp(dst, v, s.site.Result)
}

// evaluate leaves the function's values for n times in s.values.
func (s *stepper) evaluate(n int, first, distance int64) (ok bool) {
	if s.kernel == nil {
		var err error
		if s.kernel, err = s.f.Prepare(s.site); err != nil {
			return false
		}
		s.args = vector.NewBatch(s.site.Args).Cols
	}
	for i, arg := range s.args {
		if i == s.position {
			arg.Reset(arg.Type, n)
			for row := range arg.Ints {
				arg.Ints[row] = first + int64(row)*distance
			}
		} else if arg.Len < n {
			var spread vector.Vector
			spread.SetConstant(n, s.site.Consts[i])
			spread.Flat(arg)
		}
	}
	s.values.Reset(s.site.Result, n)
	return s.kernel(&s.values, s.args) == nil
}

func (s *stepper) applyEvenly(dst, v *vector.Vector, first, last int64) bool {
	if !s.evaluate(2, first, last-first) {
		return false
	}
	least, greatest := s.values.Ints[0], s.values.Ints[1]
	if greatest-least < 0 {
		return false
	}
	frame, codes := vector.Frame{Base: least, Step: s.rise, MaxCode: uint64((greatest - least) / s.rise)}, vector.Codes{}
	excess := first - least
	if s.rise != s.length {
		excess = first - floorTo(first, s.length)
	}
	switch {
	case least == greatest:
	case v.Frame.Step%s.length == 0:
		frame.Step, frame.MaxCode, codes = s.rise*(v.Frame.Step/s.length), v.Frame.MaxCode, v.Codes
	default:
		if codes = dst.OwnCodes(4, v.Len); !divideCodes(codes, v.Codes, v.Frame.MaxCode, v.Frame.Step, excess, s.length) {
			return false
		}
	}
	dst.SetPacked(s.site.Result, v.Len, codes, frame, v.Nulls)
	return true
}

func (s *stepper) applyCyclically(dst, v *vector.Vector, first int64) bool {
	if !s.evaluate(1, first, 0) {
		return false
	}
	offset := wholeAt(&s.values, 0)*s.length + first - floorTo(first, s.length)
	cells, codes := s.values.OwnCodes(4, v.Len), dst.OwnCodes(4, v.Len)
	if !divideCodes(cells, v.Codes, v.Frame.MaxCode, v.Frame.Step, offset, s.length) {
		return false
	}
	kernel.Divide(vector.Cast[uint32](codes.Raw), vector.Cast[uint32](cells.Raw), 1, 0, s.cycle)
	blendCodes(codes, cells, 0, -s.cycle, 1, 0)
	dst.SetPacked(s.site.Result, v.Len, codes, vector.Frame{Step: 1, MaxCode: uint64(s.cycle - 1)}, v.Nulls)
	return true
}

// wholeAt returns a numeric or float that is known to be a small whole number.
func wholeAt(v *vector.Vector, row int) int64 {
	if v.Type.Kind == decimal {
		x, _ := v.Decimals[row].Small()
		return x
	}
	return int64(v.Floats[row])
}

// tabulate makes a table that covers [first, last], unless it would have more cells than rows have been met.
func (s *stepper) tabulate(first, last int64, withNull bool) bool {
	if (last-first)/s.length > min(s.credit, maxTableCells/2) {
		return false
	}
	margin := (last-first)/4 + spareCells*s.length
	if first < datetime.MinTimestamp+margin || last > datetime.MaxTimestamp-margin {
		return false
	}
	from, to := floorTo(first-margin, s.length), floorTo(last+margin, s.length)
	length := s.length
	for start, offset := range datetime.Offsets(s.zone, from, to) {
		length = int64(gcd(gcd(uint64(length), uint64(max(start, -start))), uint64(max(offset, -offset))))
		s.credit--
	}
	cells := (to - from) / length
	if cells > min(s.credit, maxTableCells) {
		return false
	}
	if s.credit -= cells; !s.evaluate(int(cells), from, length) {
		return false
	}
	s.table = cellTable{from: from, to: to, length: length, codes: vector.Resize(s.table.codes, int(cells))}
	if s.values.Type.Class() == types.IntClass {
		s.table.listTimes(&s.values, withNull)
	} else {
		s.table.frameNumbers(&s.values)
	}
	return true
}

func (t *cellTable) listTimes(values *vector.Vector, withNull bool) {
	t.dict = vector.New(values.Type)
	for cell, x := range values.Ints {
		if cell == 0 || x != values.Ints[cell-1] {
			vector.Push(t.dict, x)
		}
		t.codes[cell] = uint32(t.dict.Len - 1)
	}
	if withNull {
		t.dict.PushNull()
	}
}

func (t *cellTable) frameNumbers(values *vector.Vector) {
	numbers := make([]int64, values.Len)
	for cell := range numbers {
		numbers[cell] = wholeAt(values, cell)
	}
	least, greatest := kernel.MinMaxInt(numbers)
	kernel.Pack(t.codes, numbers, least)
	t.frame = vector.Frame{Base: least, Step: 1, MaxCode: uint64(greatest - least)}
}

func (t *cellTable) lookUp(dst, v *vector.Vector, result types.Type) bool {
	first, last := v.Frame.Base-t.from, v.Frame.Value(v.Frame.MaxCode)-t.from
	cells := t.codes[first/t.length : last/t.length+1]
	if least, greatest := kernel.MinMax(cells); least == greatest {
		value := t.frame.Value(uint64(least))
		if t.dict != nil {
			value = t.dict.Ints[least]
		}
		dst.SetPacked(result, v.Len, vector.Codes{}, vector.Frame{Base: value, Step: 1}, v.Nulls)
		return true
	}
	codes := dst.OwnCodes(4, v.Len)
	if !divideCodes(codes, v.Codes, v.Frame.MaxCode, v.Frame.Step, first%t.length, t.length) {
		return false
	}
	out := vector.Cast[uint32](codes.Raw)
	if kernel.Lookup(out, cells, out); t.dict == nil {
		dst.SetPacked(result, v.Len, codes, t.frame, v.Nulls)
		return true
	}
	for row := range v.Nulls.Ones() {
		out[row] = uint32(t.dict.Len - 1)
	}
	dst.SetDict(v.Len, codes, t.dict)
	return true
}

func floorTo(x, length int64) int64 { return x - (x%length+length)%length }
