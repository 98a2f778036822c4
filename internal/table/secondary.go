package table

import (
	"slices"
	"sort"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// A secondary index is, for each segment, its row numbers in the order of the index's first column. It is built at
// first need and kept with the File. Widening keeps the order, so it outlives any change of the column's type.

// IndexOn returns the name of the index by which Seek can search a column, or "" if there is none.
func (p *Part) IndexOn(column catalog.ColumnID) string {
	if x := p.def.IndexOn(column); x != nil && p.file != nil {
		return x.Name
	}
	return ""
}

// Seek returns the rows, in ascending order and deleted ones too, whose value lies from row i of lowest to row i of
// highest for some i. A NULL end is open. If there are more than limit, it returns none and false.
func (p *Part) Seek(column catalog.ColumnID, lowest, highest *vector.Vector, limit int) (rows []uint32, ok bool, err error) {
	order, err := p.orderBy(column)
	if err != nil {
		return nil, false, err
	}
	var value vector.Vector
	firstAbove := func(ends *vector.Vector, end, least int) int {
		return sort.Search(len(order), func(i int) bool {
			if err == nil {
				err = p.Gather(column, order[i:i+1], &value)
			}
			return err != nil || vector.Compare(&value, 0, ends, end) >= least
		})
	}
	for i := range lowest.Len {
		from, to := 0, len(order)
		if !lowest.IsNull(i) {
			from = firstAbove(lowest, i, 0)
		}
		if !highest.IsNull(i) {
			to = max(from, firstAbove(highest, i, 1))
		}
		if err != nil || len(rows)+to-from > limit {
			return nil, false, err
		}
		rows = append(rows, order[from:to]...)
	}
	slices.Sort(rows)
	return slices.Compact(rows), true, nil
}

// orderBy returns a segment's rows in the order of a column, without those in which it is NULL.
func (p *Part) orderBy(column catalog.ColumnID) ([]uint32, error) {
	build, known := p.file.orders.Load(column)
	if !known {
		build, _ = p.file.orders.LoadOrStore(column, sync.OnceValues(func() ([]uint32, error) {
			values := &vector.Batch{Len: p.rows, Cols: []*vector.Vector{{}}}
			if err := p.Gather(column, vector.Sequence(nil, p.rows), values.Cols[0]); err != nil {
				return nil, err
			}
			return vector.SortedRows(values, []vector.SortKey{{}})[:p.rows-values.Cols[0].Nulls.Count()], nil
		}))
	}
	return build.(func() ([]uint32, error))()
}
