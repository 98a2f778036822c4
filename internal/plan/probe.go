package plan

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/types"
)

// A Probe is a condition that an index can answer: a test of one column against values that no row changes.
type Probe struct {
	Column expr.Column
	Test   Test
	Op     expr.Op // of Compares
	Values []*expr.Expr
}

// A Test is what a Probe asks. All but the first have one value.
type Test uint8

// The tests.
const (
	Equals        Test = iota + 1 // column IN (values)
	EqualsElement                 // column = ANY (value)
	Compares                      // column Op value
	Contains                      // column @> value
	Overlaps                      // column && value
	Holds                         // value = ANY (column)
	HasKey                        // column ? value
	HasAnyKey                     // column ?| value
	HasAllKeys                    // column ?& value
)

// operatorTests gives the test of an operator whose column is on the left, and on the right.
var operatorTests = map[string][2]Test{
	function.Quantified("=", false): {EqualsElement, Holds},

	"@>": {Contains, 0}, "<@": {0, Contains}, "&&": {Overlaps, Overlaps},
	"?": {HasKey, 0}, "?|": {HasAnyKey, 0}, "?&": {HasAllKeys, 0},
}

// ProbeOf returns e as a Probe, if it is one.
func ProbeOf(e *expr.Expr) (p Probe, ok bool) {
	var tests [2]Test
	switch {
	case e.Op == expr.Ref && e.Type.Kind == types.Bool:
		return Probe{Column: e.Column, Test: Equals, Values: []*expr.Expr{expr.NewBool(true)}}, true
	case e.Op == expr.In:
		tests[0] = Equals
	case e.Op == expr.Eq:
		tests = [2]Test{Equals, Equals}
	case e.Op.IsComparison() && e.Op != expr.Ne:
		tests = [2]Test{Compares, Compares}
	case e.Op == expr.Call:
		tests = operatorTests[e.Func.Name]
	}
	for side, test := range tests {
		if test == 0 {
			continue
		}
		tested := e.Args[side].Bare()
		if p = (Probe{tested.Column, test, e.Op, e.Args[1:]}); side == 1 {
			if p.Values = e.Args[:1]; test == Compares {
				p.Op = e.Op.Mirrored()
			}
		}
		if tested.Op == expr.Ref && p.isAnswerable(e.Args[side].Type) {
			return p, true
		}
	}
	return Probe{}, false
}

// isAnswerable takes the type as which the column is tested.
func (p Probe) isAnswerable(as types.Type) bool {
	varies := func(e *expr.Expr) bool { return e.Op != expr.Const && (e.IsVolatile() || len(e.Columns()) > 0) }
	return MatchesAlike(p.Column.Type, as) && (p.Test != Compares || !index.HasTerms(as)) && !slices.ContainsFunc(p.Values, varies)
}

// MatchesAlike reports whether values that are held alike as two types are also ordered and matched alike.
func MatchesAlike(a, b types.Type) bool {
	if a.IsArray() && b.IsArray() {
		a, b = a.Elem(), b.Elem()
	}
	return a.Kind == b.Kind || a.Class() == b.Class() && !a.Kind.ComparesByKey() && !b.Kind.ComparesByKey()
}

// usableIndexes returns the names of the indexes that could narrow a scan. Whether they do is decided for each
// segment, as it runs.
func (n *Scan) usableIndexes() (names []string) {
	columns, table := n.Scanned(), catalog.Table{Indexes: n.Indexes}
	var serving func(e *expr.Expr) []string
	serving = func(e *expr.Expr) (names []string) {
		if p, ok := ProbeOf(e); ok {
			i := ScanPosition(columns, p.Column.ID)
			if i >= 0 && table.IndexOn(columns[i].Stored) != nil {
				return []string{table.IndexOn(columns[i].Stored).Name}
			}
		} else if e.Op == expr.And || e.Op == expr.Or {
			for _, arg := range e.Args {
				some := serving(arg)
				if names = append(names, some...); some == nil && e.Op == expr.Or {
					return nil
				}
			}
		}
		return names
	}
	for _, filter := range n.Filters {
		names = append(names, serving(filter)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
