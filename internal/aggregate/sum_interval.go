package aggregate

import (
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type intervalTotal struct {
	sum   types.Span
	count int64
}

func (t *intervalTotal) add(other intervalTotal) (err error) {
	t.count += other.count
	t.sum, err = datetime.AddSpans(t.sum, other.sum)
	return err
}

type intervalSum struct {
	states[intervalTotal]
	mean bool
	flat vector.Vector
}

func (s *intervalSum) Add(to Groups, args []*vector.Vector) error {
	for i, x := range args[0].Flat(&s.flat).Pairs {
		if err := s.groups[to.Of(i)].add(intervalTotal{x.Span(), 1}); err != nil {
			return err
		}
	}
	return nil
}

func (s *intervalSum) Merge(to Groups, state []*vector.Vector) error {
	for i, x := range state[0].Pairs {
		if err := s.groups[to.Of(i)].add(intervalTotal{x.Span(), state[1].Ints[i]}); err != nil {
			return err
		}
	}
	return nil
}

func (s *intervalSum) Combine(into []uint32, source Combiner, from []uint32) error {
	return combine(s.groups, into, source.(*intervalSum).groups, from, (*intervalTotal).add)
}

func (s *intervalSum) State() ([]*vector.Vector, error) {
	return []*vector.Vector{
		column(types.Interval, s.groups, func(t *intervalTotal) types.Pair { return t.sum.Pair() }),
		column(types.Int8, s.groups, func(t *intervalTotal) int64 { return t.count }),
	}, nil
}

func (s *intervalSum) Result() (*vector.Vector, error) {
	return results(types.Interval.Type(), s.groups, func(t *intervalTotal) (types.Pair, bool, error) {
		if t.count == 0 || !s.mean {
			return t.sum.Pair(), t.count > 0, nil
		}
		mean, err := datetime.DivideSpan(t.sum, float64(t.count))
		return mean.Pair(), true, err
	})
}
