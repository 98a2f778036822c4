package function

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

func init() {
	numbersOf := func(k types.Kind, prepare func(Site) Cursor) []*Func {
		return append(takes(k, k).yields(prepare, setOf(k)), takes(k, k, k).yields(prepare, setOf(k))...)
	}
	ints := func(Site) Cursor { return new(intSeries) }
	sets.register("generate_series", "The numbers from a start to a stop, by a step that is 1 unless given.",
		example{"(SELECT sum(n) FROM generate_series(1, 10, 3) AS n)", "22"},
		numbersOf(int4, ints), numbersOf(bigint, ints), numbersOf(decimal, func(site Site) Cursor { return &decimalSeries{pace: newPacer(site)} }))
	sets.register("generate_series", "The times from a start to a stop. Each is the one before plus the interval.",
		example{"(SELECT max(t) FROM generate_series(timestamp '2024-01-31', '2024-04-01', '1 month') AS t)", "2024-03-29 00:00:00"},
		takes(timestamp, timestamp, interval).yields(func(Site) Cursor { return &timeSeries{add: datetime.Add} }, setOf(timestamp)),
		takes(timestamptz, timestamptz, interval).is(Stable).yields(func(site Site) Cursor {
			return &timeSeries{add: datetime.NewZone(site.Env.Zone).Add}
		}, setOf(timestamptz)))
	sets.register("unnest", "The elements of an array.", example{"(SELECT sum(n) FROM unnest(ARRAY[1, 2, 4]) AS n)", "7"},
		takes(anyArray).yields(func(Site) Cursor { return new(elementCursor) }, setOf(anyElement)))
	subscripts := func(Site) Cursor { return new(subscriptSeries) }
	sets.register("generate_subscripts", "The positions in dimension 1 of an array, from the last if the boolean is true.",
		example{"(SELECT max(i) FROM generate_subscripts(ARRAY['a', 'b'], 1) AS i)", "2"},
		takes(anyArray, int4).yields(subscripts, setOf(int4)), takes(anyArray, int4, boolean).yields(subscripts, setOf(int4)))
}

type intSeries struct {
	next, step int64
	further    uint64 // values after the next; their count with it may not fit
	ended      bool
}

func (s *intSeries) start(start, stop, step int64) {
	*s = intSeries{next: start, step: step, ended: start != stop && start < stop != (step > 0)}
	if step > 0 {
		s.further = uint64(stop-start) / uint64(step)
	} else {
		s.further = uint64(start-stop) / uint64(-step)
	}
}

func (s *intSeries) Open(args []*vector.Vector, row int) error {
	step := int64(1)
	if len(args) == 3 {
		if step = args[2].Ints[row]; step == 0 {
			return errZeroStep
		}
	}
	s.start(args[0].Ints[row], args[1].Ints[row], step)
	return nil
}

func (s *intSeries) Next(dst []*vector.Vector, limit int) (int, error) {
	if s.ended {
		return 0, nil
	}
	n := int(min(s.further, uint64(limit-1))) + 1
	dst[0].Extend(n)
	out, next, step := dst[0].Ints[dst[0].Len-n:], s.next, s.step
	for i := range out {
		out[i] = next
		next += step
	}
	s.next, s.ended, s.further = next, s.further < uint64(n), s.further-uint64(n)
	return n, nil
}

type subscriptSeries struct {
	intSeries
	shift int64 // added to each
}

func (s *subscriptSeries) Open(args []*vector.Vector, row int) error {
	last := int64(vector.ArrayLen(args[0].Strings[row])) * bit(args[1].Ints[row] == 1)
	if len(args) == 3 && args[2].Ints[row] != 0 {
		s.start(last+s.shift, 1+s.shift, -1)
	} else {
		s.start(1+s.shift, last+s.shift, 1)
	}
	return nil
}

type decimalSeries struct {
	pace             *pacer
	next, stop, step numeric.Decimal
}

func (s *decimalSeries) Open(args []*vector.Vector, row int) error {
	for i, arg := range args {
		what := [...]string{"start value", "stop value", "step size"}[i]
		if d := arg.Decimals[row]; d.IsNaN() {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", what)
		} else if d.IsInf() {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", what)
		}
	}
	s.next, s.stop, s.step = args[0].Decimals[row], args[1].Decimals[row], numeric.New(1, 0)
	if len(args) == 3 {
		if s.step = args[2].Decimals[row]; s.step.Sign() == 0 {
			return errZeroStep
		}
	}
	return nil
}

func (s *decimalSeries) Next(dst []*vector.Vector, limit int) (n int, err error) {
	s.pace.continueBatch(dst[0])
	for ; n < limit && err == nil && s.next.Cmp(s.stop) != s.step.Sign(); n++ {
		vector.Push(dst[0], s.next)
		if s.next, err = s.next.Add(s.step); s.next.IsWide() && err == nil {
			err = s.pace.keepWide(s.next)
		}
	}
	return n, err
}

type timeSeries struct {
	add        func(int64, types.Span) (int64, error)
	next, stop int64
	step       types.Span
	sign       int
}

func (s *timeSeries) Open(args []*vector.Vector, row int) error {
	s.next, s.stop, s.step = args[0].Ints[row], args[1].Ints[row], args[2].Pairs[row].Span()
	rank, zero := s.step.Rank(), types.Span{}.Rank()
	switch s.sign = cmp.Or(cmp.Compare(rank.Hi, zero.Hi), cmp.Compare(rank.Lo, zero.Lo)); {
	case s.sign == 0:
		return errZeroStep
	case !datetime.IsFiniteSpan(s.step):
		return sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot be infinite")
	}
	return nil
}

func (s *timeSeries) Next(dst []*vector.Vector, limit int) (n int, err error) {
	for ; n < limit && err == nil && cmp.Compare(s.next, s.stop) != s.sign; n++ {
		vector.Push(dst[0], s.next)
		s.next, err = s.add(s.next, s.step)
	}
	return n, err
}

type elementCursor struct {
	array string
	done  int
}

func (c *elementCursor) Open(args []*vector.Vector, row int) error {
	*c = elementCursor{array: args[0].Strings[row]}
	return nil
}

func (c *elementCursor) Next(dst []*vector.Vector, limit int) (int, error) {
	n := min(limit, vector.ArrayLen(c.array)-c.done)
	dst[0].AppendElements(c.array, c.done, c.done+n)
	c.done += n
	return n, nil
}
