package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// An index only narrows the rows that a scan looks at. The filters still run on them, so a range may be too wide.

// An index is used on a part if it leaves one row in indexShare, or indexRows. Beyond that a plain scan is quicker.
const (
	indexShare = 500
	indexRows  = 16
)

// A seek is the ranges of one column's values outside of which no row passes the filters.
type seek struct {
	column          catalog.ColumnID
	lowest, highest *vector.Vector
}

// narrowByIndexes returns the blocks in which indexes find rows, each with those rows, and the indexes' names.
func (r *run) narrowByIndexes(blocks []block, columns []plan.ScanColumn, filters []*expr.Expr) (kept []block, used []string, err error) {
	var seeks []seek
	for _, c := range columns {
		if slices.ContainsFunc(blocks, func(b block) bool { return b.indexOn(c.Stored) != "" }) {
			seeks = append(seeks, seeksOf(c, filters)...)
		}
	}
	if len(seeks) == 0 {
		return blocks, nil, nil
	}
	for len(blocks) > 0 {
		n := 1
		for n < len(blocks) && blocks[n].part == blocks[0].part {
			n++
		}
		narrowed, name, err := narrow(blocks[:n], seeks)
		if err == nil {
			err = r.ctx.Err()
		}
		if err != nil {
			return nil, nil, err
		}
		if name != "" && !slices.Contains(used, name) {
			used = append(used, name)
		}
		kept, blocks = append(kept, narrowed...), blocks[n:]
	}
	return kept, used, nil
}

func (b block) indexOn(column catalog.ColumnID) string {
	if part, ok := b.part.(plan.Indexed); ok {
		return part.IndexOn(column)
	}
	return ""
}

// narrow applies the first selective seek to blocks of one part.
func narrow(blocks []block, seeks []seek) (kept []block, index string, err error) {
	part := blocks[0].part
	if len(blocks) == 1 && part.Rows() > vector.BlockRows { // the bounds have done what an index could
		return blocks, "", nil
	}
	limit := max(indexRows, min(part.Rows(), len(blocks)*vector.BlockRows)/indexShare)
	for _, s := range seeks {
		if index = blocks[0].indexOn(s.column); index == "" || s.lowest.Len > limit {
			continue
		}
		rows, ok, err := part.(plan.Indexed).Seek(s.column, s.lowest, s.highest, limit)
		if err != nil {
			return nil, "", err
		}
		if !ok {
			continue
		}
		for _, b := range blocks {
			from, _ := slices.BinarySearch(rows, uint32(b.index*vector.BlockRows))
			to, _ := slices.BinarySearch(rows, uint32((b.index+1)*vector.BlockRows))
			if b.rows = rows[from:to]; from < to {
				kept = append(kept, b)
			}
		}
		return kept, index, nil
	}
	return blocks, "", nil
}

// seeksOf returns a seek for each IN list on a column, and one for all its comparisons.
func seeksOf(c plan.ScanColumn, filters []*expr.Expr) []seek {
	var seeks []seek
	open := vector.Null(c.Column.Type)
	between := seek{c.Stored, open, open}
	for _, e := range filters {
		if e.Op != expr.In && !e.Op.IsComparison() {
			continue
		}
		op, tested, values := e.Op, e.Args[0], e.Args[1:]
		if op != expr.In && tested.Op == expr.Const {
			op, tested, values = op.Mirrored(), values[0], e.Args[:1]
		}
		list := constantsFor(c.Column, tested, values)
		if list == nil || op == expr.Ne {
			continue
		}
		if op == expr.In || list.Len == 0 {
			seeks = append(seeks, seek{c.Stored, list, list})
			continue
		}
		if op != expr.Lt && op != expr.Le && (between.lowest == open || vector.Compare(list, 0, between.lowest, 0) > 0) {
			between.lowest = list
		}
		if op != expr.Gt && op != expr.Ge && (between.highest == open || vector.Compare(list, 0, between.highest, 0) < 0) {
			between.highest = list
		}
	}
	if between.lowest != open || between.highest != open {
		seeks = append(seeks, between)
	}
	return seeks
}

// constantsFor returns the values that are not NULL, or nil unless tested is the column and they are constants
// that order as it does.
func constantsFor(column expr.Column, tested *expr.Expr, values []*expr.Expr) *vector.Vector {
	for tested.Op == expr.Relabel {
		tested = tested.Args[0]
	}
	if tested.Op != expr.Ref || tested.Column.ID != column.ID {
		return nil
	}
	list, kind := vector.New(column.Type), column.Type.Kind
	for _, e := range values {
		other := e.Type.Kind
		if e.Op != expr.Const || other != kind && (other.Class() != kind.Class() || other.ComparesByKey() || kind.ComparesByKey()) {
			return nil
		}
		if !e.Value.IsNull(0) {
			list.Append(e.Value)
		}
	}
	return list
}
