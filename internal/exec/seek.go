package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A seek is a way in which indexes find every row that passes a condition, and perhaps others.
type seek struct {
	column catalog.ColumnID
	query  index.Query

	// In place of those, seeks of which any one finds all the rows, or which find them together.
	choices, union []*seek
}

// Of the terms that a row must all have, so many are tried in search of the rarest.
const maxRequiredTerms = 32

// A seeker turns folded conditions into seeks.
type seeker struct {
	indexed  []plan.ScanColumn
	splitter index.Splitter
}

// allOf returns a seek for the rows that pass all conditions, or nil. Comparisons of one column make one range.
func (k *seeker) allOf(conditions []*expr.Expr) *seek {
	var choices []*seek
	ranges := map[catalog.ColumnID]*seek{}
	for _, e := range conditions {
		switch s := k.of(e); {
		case s == nil:
		case !e.Op.IsComparison() || e.Op == expr.Eq:
			choices = append(choices, s)
		case ranges[s.column] == nil:
			choices, ranges[s.column] = append(choices, s), s
		default:
			tighten(&ranges[s.column].query.Low, s.query.Low, 1)
			tighten(&ranges[s.column].query.High, s.query.High, -1)
		}
	}
	return oneOf(choices)
}

func oneOf(choices []*seek) *seek {
	switch len(choices) {
	case 0:
		return nil
	case 1:
		return choices[0]
	}
	return &seek{choices: choices}
}

// tighten replaces one end of a range by another that lies further in the given direction.
func tighten(end *index.Bound, other index.Bound, inwards int) {
	if other.Values == nil {
		return
	}
	if end.Values == nil {
		*end = other
	} else if order := vector.Compare(other.Values, 0, end.Values, 0); order == inwards || order == 0 && other.Excluded {
		*end = other
	}
}

func (k *seeker) of(e *expr.Expr) *seek {
	switch e.Op {
	case expr.And:
		return k.allOf(expr.Conjuncts(e))
	case expr.Or:
		s := &seek{union: make([]*seek, len(e.Args))}
		for i, arg := range e.Args {
			if s.union[i] = k.of(arg); s.union[i] == nil {
				return nil
			}
		}
		return s
	}
	probe, ok := plan.ProbeOf(e)
	i := plan.ScanPosition(k.indexed, probe.Column.ID)
	if !ok || i < 0 {
		return nil
	}
	values := valuesOf(probe)
	if values == nil {
		return nil
	}
	column := k.indexed[i].Stored
	if index.HasTerms(probe.Column.Type) {
		return k.byTerms(column, probe.Test, values)
	}
	s, end := &seek{column: column}, index.Bound{Values: values, Excluded: probe.Op == expr.Lt || probe.Op == expr.Gt}
	switch {
	case probe.Test != plan.Compares:
		s.query.Low, s.query.High = end, end
	case values.Len == 0:
		return nil
	case probe.Op == expr.Lt || probe.Op == expr.Le:
		s.query.High = end
	default:
		s.query.Low = end
	}
	return s
}

// valuesOf returns a probe's values, or their elements if it tests those singly, without NULLs. It returns nil if one
// could not be folded.
func valuesOf(probe plan.Probe) *vector.Vector {
	t := probe.Values[0].Type
	isList := slices.Contains([]plan.Test{plan.EqualsElement, plan.Overlaps, plan.HasAnyKey, plan.HasAllKeys}, probe.Test)
	if isList {
		t = t.Elem()
	}
	values := vector.New(t)
	for _, e := range probe.Values {
		switch {
		case e.Op != expr.Const:
			return nil
		case e.Value.IsNull(0):
		case isList:
			values.AppendElements(e.Value.Strings[0], 0, vector.ArrayLen(e.Value.Strings[0]))
		default:
			values.Append(e.Value)
		}
	}
	if values.Nulls == nil {
		return values
	}
	present := vector.New(t)
	present.AppendRows(values, slices.DeleteFunc(vector.Sequence(nil, values.Len), func(i uint32) bool { return values.IsNull(int(i)) }))
	return present
}

func (k *seeker) byTerms(column catalog.ColumnID, test plan.Test, values *vector.Vector) *seek {
	if test == plan.Equals || test == plan.EqualsElement || test == plan.Contains {
		s := &seek{column: column, union: make([]*seek, values.Len)}
		for i := range s.union {
			if s.union[i] = requiring(column, k.splitter.AppendTerms(nil, values.Type, values.Strings[i])); s.union[i] == nil {
				return nil
			}
		}
		return s
	}
	terms := make([]index.Term, values.Len)
	for i := range terms {
		if test == plan.Overlaps || test == plan.Holds {
			terms[i] = k.splitter.Element(values, i)
		} else {
			terms[i] = index.KeyTerm(values.Strings[i])
		}
	}
	if test == plan.HasAllKeys {
		return requiring(column, terms)
	}
	return &seek{column: column, query: index.Query{Terms: terms}}
}

// requiring returns a seek for the rows that have all terms, or nil if there is none to have. It starts from the
// last, as a document's keys come before its values, which are rarer.
func requiring(column catalog.ColumnID, terms []index.Term) *seek {
	var choices []*seek
	for i := len(terms) - 1; i >= 0 && len(choices) < maxRequiredTerms; i-- {
		choices = append(choices, &seek{column: column, query: index.Query{Terms: terms[i : i+1]}})
	}
	return oneOf(choices)
}

// among returns a seek for the rows that have one of a join's keys, or nil.
func (k *seeker) among(f *joinFilter) *seek {
	i := plan.ScanPosition(k.indexed, f.column.ID)
	if i < 0 || f.keys == nil {
		return nil
	}
	end := index.Bound{Values: f.keys}
	return &seek{column: k.indexed[i].Stored, query: index.Query{Low: end, High: end}}
}
