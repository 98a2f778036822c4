package expr

import (
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Up to this many constants, a vectorized comparison with each beats hashing the rows.
const shortList = 12

// Up to this many, it also beats looking up their codes.
const tinyList = 3

// inList is IN. It evaluates its left side once.
type inList struct {
	left    evaluator
	items   []evaluator
	set     *hashtable.Table // the constants of a long list, which items then leaves out
	finder  hashtable.Finder
	matches []uint32
	nulls   vector.Bitmap
	out     verdict
	comparer
}

func (c *compiler) inList(e *Expr) tester {
	list := &inList{left: c.evaluator(e.Args[0])}
	constants := vector.NewBatch([]types.Type{e.Args[0].Type})
	for _, item := range e.Args[1:] {
		if len(e.Args)-1 > shortList && item.Op == Const && !item.Value.IsNull(0) {
			constants.Append(&vector.Batch{Len: 1, Cols: []*vector.Vector{item.Value}})
		} else {
			list.items = append(list.items, c.evaluator(item))
		}
	}
	if constants.Len > 0 {
		list.set = hashtable.New(constants.Types())
		list.set.Insert(constants, make([]uint32, constants.Len))
	}
	return list
}

func (l *inList) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	left, err := l.left.eval(b)
	if err != nil {
		return verdict{}, err
	}
	l.out = verdict{yes: l.out.yes.Cleared(b.Len), unknown: l.out.unknown.Cleared(b.Len)}
	if l.set != nil {
		l.testSet(left)
	}
	for _, item := range l.items {
		right, err := item.eval(b)
		if err != nil {
			return verdict{}, err
		}
		v := l.compare(Eq, left, right, rows)
		l.out.yes.Or(v.yes)
		l.out.unknown.Or(v.unknown)
	}
	l.out.unknown.AndNot(l.out.yes)
	return l.out, nil
}

func (l *inList) testSet(left *vector.Vector) {
	l.matches = vector.Resize(l.matches, left.Len)
	l.set.Find(&l.finder, &vector.Batch{Len: left.Len, Cols: []*vector.Vector{left}}, l.matches)
	for i, id := range l.matches {
		if id != hashtable.Absent {
			l.out.yes.Set(i)
		}
	}
	l.out.unknown.Or(left.NullRows(&l.nulls))
}
