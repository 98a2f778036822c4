package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// Filters that fix the key, or its first columns, to a few values are looked up by those values' digests. The filters
// still run, since different values can share a digest.

const (
	maxKeys = 1 << 14

	// Looking a key up costs about as much as comparing this many rows with it.
	rowsPerKey = 256

	// A prefix is looked up only in a portion of more blocks than this.
	prefixBlocks = 2
)

// narrowByKey leaves in each portion the rows that may have the wanted keys, and returns how many of the key's columns
// it looked up.
func (r *run) narrowByKey(n *plan.Scan, portions []*portion, columns []plan.ScanColumn, filters []*expr.Expr) (used int, _ error) {
	if len(portions) == 0 || len(filters) == 0 {
		return 0, nil
	}
	first, ok := portions[0].part.(plan.Stored)
	if !ok {
		return 0, nil
	}
	keys := keysPassing(filters, keyColumns(first.Key(), columns))
	if keys == nil {
		return 0, nil
	}
	s := &search{ranges: digestsOf(keys)}
	if len(keys.Cols) < len(first.Key()) {
		s.kind.Prefix = len(keys.Cols)
	}
	for _, p := range portions {
		if _, ok := p.part.(plan.Stored); !ok || (keys.Len-1)*rowsPerKey > p.size() ||
			s.kind.Prefix > 0 && p.size() <= prefixBlocks*vector.BlockRows {
			continue
		}
		found, err := r.search(n, p, s)
		if err != nil {
			return 0, err
		}
		if found {
			used = len(keys.Cols)
		}
	}
	return used, nil
}

// keyColumns returns the key's first columns, as far as the scan has them.
func keyColumns(key []catalog.ColumnID, columns []plan.ScanColumn) (known []expr.Column) {
	for _, id := range key {
		i := slices.IndexFunc(columns, func(c plan.ScanColumn) bool { return c.Stored == id })
		if i < 0 {
			break
		}
		known = append(known, columns[i].Column)
	}
	return known
}

func digestsOf(keys *vector.Batch) vector.Ranges {
	points := make([]vector.Range, keys.Len)
	for i, digest := range new(vector.Digester).Digests(keys) {
		points[i] = vector.Range{Lowest: digest, Highest: digest}
	}
	return vector.Merged(points)
}

// keysPassing returns the values that the key's first columns can have in a row that passes all the terms, for as many
// columns as it can. It returns nil for none.
func keysPassing(terms []*expr.Expr, key []expr.Column) *vector.Batch {
	keys := &vector.Batch{Len: 1}
	for _, column := range key {
		values := valuesPassing(terms, column)
		if values == nil || keys.Len*values.Len > maxKeys {
			break
		}
		keys = crossed(keys, values)
	}
	for _, term := range terms {
		if term.Op == expr.Or && len(keys.Cols) < len(key) {
			if others := keysPassingAny(term.Args, key); others != nil && len(others.Cols) > len(keys.Cols) {
				keys = others
			}
		}
	}
	if len(keys.Cols) == 0 {
		return nil
	}
	return keys
}

func keysPassingAny(terms []*expr.Expr, key []expr.Column) (all *vector.Batch) {
	for _, term := range terms {
		keys := keysPassing(expr.Conjuncts(term), key)
		switch {
		case keys == nil || all != nil && all.Len+keys.Len > maxKeys:
			return nil
		case all == nil:
			all = keys
		default:
			all.Cols = all.Cols[:min(len(all.Cols), len(keys.Cols))]
			all.Append(keys)
		}
	}
	return all
}

// valuesPassing returns the shortest list that one of the terms makes a column equal to, or nil.
func valuesPassing(terms []*expr.Expr, column expr.Column) (shortest *vector.Vector) {
	for _, e := range terms {
		tested, values := equalsAny(e)
		if tested == nil {
			continue
		}
		if list := constantsFor(column, tested, values); list != nil && (shortest == nil || list.Len < shortest.Len) {
			shortest = list
		}
	}
	return shortest
}

// equalsAny takes apart a test for equality with any of some values. It returns nil for anything else.
func equalsAny(e *expr.Expr) (tested *expr.Expr, values []*expr.Expr) {
	switch {
	case e.Op == expr.Eq && e.Args[0].Op == expr.Const:
		return e.Args[1], e.Args[:1]
	case e.Op == expr.Eq || e.Op == expr.In:
		return e.Args[0], e.Args[1:]
	case e.Op != expr.Call || e.Func.Name != function.Quantified("=", false):
		return nil, nil
	}
	array := e.Args[1]
	if array.Op != expr.Const || array.Value.IsNull(0) || vector.ArrayLen(array.Value.Strings[0]) > maxKeys {
		return nil, nil
	}
	var elements vector.Vector
	elements.SetElements(array.Type, array.Value.Strings[0])
	for i := range elements.Len {
		element := new(vector.Vector)
		element.Slice(&elements, i, i+1)
		values = append(values, expr.NewConst(element))
	}
	return e.Args[0], values
}

// crossed returns each of the keys followed by each of the values.
func crossed(keys *vector.Batch, values *vector.Vector) *vector.Batch {
	n := keys.Len * values.Len
	left, right := make([]uint32, n), make([]uint32, n)
	for i := range n {
		left[i], right[i] = uint32(i/values.Len), uint32(i%values.Len)
	}
	longer, last := vector.NewBatch(keys.Types()), vector.New(values.Type)
	longer.AppendRows(keys, left)
	last.AppendRows(values, right)
	longer.Cols = append(longer.Cols, last)
	return longer
}

// constantsFor returns the values that are not NULL, or nil unless tested is the column and they are constants
// that order as it does.
func constantsFor(column expr.Column, tested *expr.Expr, values []*expr.Expr) *vector.Vector {
	tested = tested.Bare()
	if tested.Op != expr.Ref || tested.Column.ID != column.ID {
		return nil
	}
	list := vector.New(column.Type)
	for _, e := range values {
		if e.Op != expr.Const || !plan.MatchesAlike(column.Type, e.Type) {
			return nil
		}
		if !e.Value.IsNull(0) {
			list.Append(e.Value)
		}
	}
	return list
}
