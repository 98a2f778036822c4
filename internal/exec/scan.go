package exec

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

const blocksPerMorsel = 4

// A block is one block of one part.
type block struct {
	part  plan.Part
	index int
	rows  []uint32 // if not nil, the only rows that an index leaves, counted from the part's first
}

func (r *run) scan(n *plan.Scan) (stream, error) {
	parts, err := r.Source.Parts(n.Table)
	if err != nil {
		return stream{}, err
	}
	columns := slices.Concat(n.Read, n.FilterOnly)
	var filters []*expr.Expr
	for _, filter := range n.Filters {
		filters = append(filters, expr.Conjuncts(expr.Fold(filter, r.Env))...)
	}
	for _, f := range r.joinFilters[n] {
		filters = append(filters, f.bounds()...)
	}
	slices.SortStableFunc(filters, func(a, b *expr.Expr) int { return filterCost(a) - filterCost(b) })
	blocks, total, err := blocksToRead(parts, columns, filters)
	if err != nil {
		return stream{}, err
	}
	blocks, indexes, err := r.narrowByIndexes(blocks, columns, filters)
	if err != nil {
		return stream{}, err
	}
	if len(indexes) > 0 {
		r.Profile.note(n, "index=%s", strings.Join(indexes, ","))
	}
	r.Profile.note(n, "blocks=%d/%d", len(blocks), total)
	return stream{morsels: (len(blocks) + blocksPerMorsel - 1) / blocksPerMorsel, open: func() (reader, error) {
		s, err := newScanner(columns, len(n.Read), filters, r.joinFilters[n], r.Env)
		return func(morsel int, emit sink) error {
			from := morsel * blocksPerMorsel
			for _, b := range blocks[from:min(from+blocksPerMorsel, len(blocks))] {
				if err := s.scan(b, emit); err != nil {
					return err
				}
			}
			return nil
		}, err
	}}, nil
}

// filterCost puts the tests that run on stored codes before those that call functions.
func filterCost(e *expr.Expr) int {
	if e.Contains(func(n *expr.Expr) bool { return n.Op == expr.Call }) {
		return 1
	}
	return 0
}

// A scanner filters blocks in their stored form. It reads a column only once a filter or a surviving row needs it.
type scanner struct {
	columns []plan.ScanColumn
	filters []scanFilter

	stored    vector.Batch // the output's columns, then those that only filters read
	loaded    []bool
	mask      vector.Bitmap
	selection vector.Selection
	wanted    vector.Batch // the front of stored
	out       vector.Batch
}

type scanFilter struct {
	program interface {
		Filter(*vector.Batch, vector.Bitmap) error
	}
	positions []int
}

func newScanner(columns []plan.ScanColumn, outputs int, filters []*expr.Expr, joins []*joinFilter, env *expr.Env) (*scanner, error) {
	layout := make([]expr.Column, len(columns))
	for i, c := range columns {
		layout[i] = c.Column
	}
	s := &scanner{columns: columns, stored: *vector.NewBatch(expr.Types(layout)), loaded: make([]bool, len(columns))}
	s.wanted.Cols = s.stored.Cols[:outputs]
	for _, filter := range filters {
		program, err := expr.Compile(filter, layout, env)
		if err != nil {
			return nil, err
		}
		s.filters = append(s.filters, scanFilter{program, positionsOf(filter.Columns(), layout)})
	}
	for _, f := range joins {
		if position := expr.Position(layout, f.column.ID); f.present != nil {
			s.filters = append(s.filters, scanFilter{&joinSieve{joinFilter: f, position: position}, []int{position}})
		}
	}
	return s, nil
}

func (s *scanner) scan(b block, emit sink) error {
	rows := min(vector.BlockRows, b.part.Rows()-b.index*vector.BlockRows)
	s.stored.Len, s.wanted.Len = rows, rows
	clear(s.loaded)
	if s.mask = s.mask.Filled(rows); b.rows != nil {
		clear(s.mask)
		for _, row := range b.rows {
			s.mask.Set(int(row % vector.BlockRows))
		}
	}
	s.mask.AndNot(b.part.Deleted(b.index))
	for _, filter := range s.filters {
		if !s.mask.Any() {
			return nil
		}
		for _, position := range filter.positions {
			if err := s.load(b, position); err != nil {
				return err
			}
		}
		if err := filter.program.Filter(&s.stored, s.mask); err != nil {
			return err
		}
	}
	if s.selection.Set(s.mask); s.selection.Count == 0 {
		return nil
	}
	for position := range s.wanted.Cols {
		if err := s.load(b, position); err != nil {
			return err
		}
	}
	s.out.Select(&s.wanted, &s.selection)
	return emit(&s.out)
}

func (s *scanner) load(b block, position int) error {
	if s.loaded[position] {
		return nil
	}
	s.loaded[position] = true
	return b.part.Read(s.columns[position].Stored, b.index, s.stored.Cols[position])
}

func positionsOf(columns, layout []expr.Column) []int {
	positions := make([]int, len(columns))
	for i, c := range columns {
		positions[i] = expr.Position(layout, c.ID)
	}
	return positions
}
