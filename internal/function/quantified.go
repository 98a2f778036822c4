package function

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	arrays.registerTemplate(Quantified("=", false),
		"Whether an operator, such as `=`, `<` or `LIKE`, holds for some element. NULL if it holds for none but is NULL for one.",
		example{"'mill' LIKE ANY (ARRAY['r%', 'm%'])", "t"}, template{"T operator ANY (T[]) → boolean", quantify})
	arrays.registerTemplate(Quantified("=", true), "Whether an operator holds for every element. NULL if it fails for none but is NULL for one.",
		example{"3 > ALL ('{1,2}')", "t"}, template{"T operator ALL (T[]) → boolean", quantify})
}

func isQuantified(name string) bool {
	return strings.HasSuffix(name, anySuffix) || strings.HasSuffix(name, allSuffix)
}

// orderings says, for each comparison, whether it holds where the left side is less, equal and greater.
var orderings = map[string][3]int64{
	"<": {1, 0, 0}, "<=": {1, 1, 0}, "=": {0, 1, 0}, "<>": {1, 0, 1}, ">=": {0, 1, 1}, ">": {0, 0, 1},
}

// predicate resolves an operator, the comparisons too, which are not in the registry.
func predicate(operator string, args []types.Type) (*Func, error) {
	holds, isComparison := orderings[operator]
	if !isComparison {
		return Resolve(operator, args)
	}
	t, ok := Comparable(args[0], args[1])
	if !ok {
		return nil, undefined(operator, args)
	}
	return takes(t.Kind, t.Kind).gives(boolean, func(dst *vector.Vector, args []*vector.Vector) error {
		order := vector.Orderer(args[0], args[1])
		for i := range dst.Ints {
			dst.Ints[i] = holds[order(i, i)+1]
		}
		return nil
	})[0], nil
}

func quantify(name string, args []types.Type) (*Func, error) {
	if len(args) != 2 || !args[1].IsArray() && args[1].Kind != types.Unknown {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	operator, all := name[:len(name)-len(anySuffix)], strings.HasSuffix(name, allSuffix)
	test, err := predicate(operator, []types.Type{args[0], args[1].Elem()})
	switch {
	case err != nil:
		return nil, err
	case test.Result.Kind != boolean:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	case test.Args[1].IsArray():
		return nil, sqlerr.New(sqlerr.UndefinedObject, "could not find array type for data type %s", test.Args[1])
	}
	return &Func{
		Name: name, Args: []types.Type{test.Args[0], types.ArrayOf(test.Args[1])}, Result: test.Result,
		Volatility: test.Volatility, SeesNulls: true,
		Prepare: func(site Site) (Kernel, error) {
			kernel, err := test.Prepare(Site{Env: site.Env, Args: test.Args, Result: test.Result, Consts: make([]*vector.Vector, 2)})
			q := &quantifier{
				test: kernel, decisive: bit(!all), source: newElements(site, 1), pace: newPacer(site),
				isMembership: name == Quantified("=", false) || name == Quantified("<>", true),
			}
			return q.kernel, err
		},
	}, nil
}

// A quantifier runs an operator's kernel on batches of pairs: a row's left side and one of its elements.
type quantifier struct {
	test         Kernel
	decisive     int64 // the result for one element that settles the row: true for ANY, false for ALL
	isMembership bool  // an equal element settles the row
	source       *elements
	pace         *pacer

	open                 []uint32      // rows that have elements to test
	unknown              vector.Bitmap // rows that are NULL unless they are settled
	rows, picks          []uint32      // the pairs
	left, right, results vector.Vector
}

func (q *quantifier) kernel(dst *vector.Vector, args []*vector.Vector) (err error) {
	q.open, q.unknown = q.open[:0], q.unknown.Cleared(dst.Len)
	for row := range dst.Len {
		switch dst.Ints[row] = 1 - q.decisive; {
		case args[1].IsNull(row):
			q.unknown.Set(row)
		case vector.ArrayLen(args[1].Strings[row]) == 0:
		case args[0].IsNull(row):
			q.unknown.Set(row)
		default:
			q.open = append(q.open, uint32(row))
		}
	}
	if q.source.isConstant {
		err = q.byElement(dst, args)
	} else {
		err = q.byRow(dst, args)
	}
	for row := range q.unknown.Ones() {
		if dst.Ints[row] != q.decisive {
			dst.SetNull(row)
		}
	}
	return err
}

// byElement tests a constant array. Each element meets all open rows at once, so a pattern is looked up once.
func (q *quantifier) byElement(dst *vector.Vector, args []*vector.Vector) error {
	if len(q.open) == 0 {
		return nil
	}
	if q.source.load(args, 0).Nulls != nil {
		q.unknown = q.unknown.Filled(dst.Len)
	}
	if q.isMembership {
		ids := q.source.find(args[0])
		for _, row := range q.open {
			if ids[row] != hashtable.Absent {
				dst.Ints[row] = q.decisive
			}
		}
		return nil
	}
	for i := 0; i < q.source.Len && len(q.open) > 0; i++ {
		if q.source.IsNull(i) {
			continue
		}
		q.picks = vector.Resize(q.picks, len(q.open))
		for pair := range q.picks {
			q.picks[pair] = uint32(i)
		}
		if err := q.testPairs(dst, args[0], q.open); err != nil {
			return err
		}
		q.open = slices.DeleteFunc(q.open, func(row uint32) bool { return dst.Ints[row] == q.decisive })
	}
	return nil
}

func (q *quantifier) byRow(dst *vector.Vector, args []*vector.Vector) error {
	for open, elems := q.open, &q.source.Vector; len(open) > 0; {
		elems.Reset(elems.Type, 0)
		for q.rows, q.picks = q.rows[:0], q.picks[:0]; len(open) > 0 && elems.Len < vector.BlockRows; open = open[1:] {
			array, from := args[1].Strings[open[0]], elems.Len
			elems.AppendElements(array, 0, vector.ArrayLen(array))
			for i := from; i < elems.Len; i++ {
				if elems.IsNull(i) {
					q.unknown.Set(int(open[0]))
				} else {
					q.rows, q.picks = append(q.rows, open[0]), append(q.picks, uint32(i))
				}
			}
		}
		if err := q.testPairs(dst, args[0], q.rows); err != nil {
			return err
		}
	}
	return nil
}

func (q *quantifier) testPairs(dst, left *vector.Vector, rows []uint32) error {
	q.left.Gather(left, rows)
	q.right.Gather(&q.source.Vector, q.picks)
	q.results.Reset(dst.Type, len(rows))
	if err := q.test(&q.results, []*vector.Vector{&q.left, &q.right}); err != nil {
		return err
	}
	for pair, row := range rows {
		if q.results.IsNull(pair) {
			q.unknown.Set(int(row))
		} else if q.results.Ints[pair] == q.decisive {
			dst.Ints[row] = q.decisive
		}
	}
	return q.pace.spend(len(rows) * elementWork)
}
