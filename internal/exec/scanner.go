package exec

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A scanner filters blocks in their stored form, or rows that it gathers. It reads a column only once a filter or a
// surviving row needs it.
type scanner struct {
	columns []plan.ScanColumn
	outputs int
	stamps  []scanFilter // on when a row was written; those that fail are not examined
	filters []scanFilter
	movable int            // how many of the first filters cannot fail, and so may run in any order
	cutoff  *cutoff        // or nil
	keyAt   int            // the position of its first key
	examine func(rows int) // or nil
	marks   bool           // emit the rows that pass as Marked

	step      step
	steps     int          // so far
	stored    vector.Batch // the output's columns, then those that only filters read
	loaded    []bool
	mask      vector.Bitmap
	selection vector.Selection
	wanted    vector.Batch // the front of stored
	out       vector.Batch

	own       []*vector.Vector // what blocks are read into
	piece     *vector.Vector
	survivors []piece
	numbers   []uint32

	ctx   context.Context
	loans []func(damaged bool) // give back the blocks that this step has borrowed
}

type scanFilter struct {
	program interface {
		Filter(*vector.Batch, vector.Bitmap) error
	}
	positions   []int
	met, passed int // rows, in the steps that were sampled
}

func (r *run) newScanner(n *plan.Scan, columns []plan.ScanColumn, filters []*expr.Expr) (*scanner, error) {
	layout := make([]expr.Column, len(columns))
	for i, c := range columns {
		layout[i] = c.Column
	}
	s := &scanner{columns: columns, outputs: len(n.Read), marks: r.marking == n, loaded: make([]bool, len(columns)), ctx: r.ctx}
	if r.Profile != nil {
		s.examine = func(rows int) { r.Profile.examine(n, rows) }
	}
	if c := r.cutoff; c != nil && c.scan == n {
		s.cutoff, s.keyAt, s.movable = c, expr.Position(layout, c.source.Column.ID), 1
		filter := &cutoffFilter{cutoff: c, columns: []expr.Column{c.source.Column}, layout: layout}
		s.filters = append(s.filters, scanFilter{program: filter, positions: []int{s.keyAt}})
	}
	for _, filter := range filters {
		program, err := expr.Compile(filter, layout, r.Env)
		if err != nil {
			return nil, err
		}
		if f := (scanFilter{program: program, positions: positionsOf(filter.Columns(), layout)}); testsStamp(filter, columns) {
			s.stamps = append(s.stamps, f)
		} else {
			s.filters, s.movable = append(s.filters, f), s.movable+1-filterCost(filter)
		}
	}
	for _, f := range r.joinFilters[n] {
		if position := expr.Position(layout, f.column.ID); f.present != nil {
			s.filters = append(s.filters, scanFilter{program: &joinSieve{joinFilter: f, position: position}, positions: []int{position}})
		}
	}
	return s, nil
}

// A narrow scan is often one step of a short query, so the memory that it gathers into passes from query to query.
var spareVectors = sync.Pool{New: func() any { return new([]*vector.Vector) }}

func (s *scanner) scan(step step, emit sink) (err error) {
	faulted := true
	defer func() {
		for _, giveBack := range s.loans {
			giveBack(faulted || sqlerr.Is(err, sqlerr.DataCorrupted))
		}
		s.loans = s.loans[:0]
	}()
	err, faulted = s.run(step, emit), false
	return err
}

// read makes dst a block that lasts until the step ends.
func (s *scanner) read(step step, position int, dst *vector.Vector) error {
	lender, ok := step.part.(plan.Lender)
	if !ok {
		return step.part.Read(s.columns[position].Stored, step.block, dst)
	}
	giveBack, err := lender.Lend(s.ctx, s.columns[position].Stored, step.block, dst)
	if giveBack != nil {
		s.loans = append(s.loans, giveBack)
	}
	return err
}

func (s *scanner) run(step step, emit sink) error {
	vectors := &s.own
	if step.pieces != nil {
		vectors = spareVectors.Get().(*[]*vector.Vector)
		defer spareVectors.Put(vectors)
	}
	width := len(s.columns)
	for len(*vectors) <= width {
		*vectors = append(*vectors, new(vector.Vector))
	}
	s.stored.Cols, s.wanted.Cols, s.piece = (*vectors)[:width], (*vectors)[:s.outputs], (*vectors)[width]
	if beaten, err := s.isBeaten(step); beaten || err != nil {
		return err
	}
	s.start(step)
	if err := s.filter(s.stamps); err != nil {
		return err
	}
	if s.examine != nil {
		s.examine(s.mask.Count())
	}
	if err := s.filterAdaptively(); err != nil {
		return err
	}
	if s.selection.Set(s.mask); s.selection.Count == 0 {
		return nil
	}
	if step.pieces != nil && s.selection.Count < s.stored.Len {
		s.start(s.surviving())
		s.selection.Set(s.mask)
	}
	for position := range s.wanted.Cols {
		if err := s.load(position); err != nil {
			return err
		}
	}
	if s.wanted.Marked = nil; s.selection.Count == s.wanted.Len {
		return emit(&s.wanted)
	}
	if s.marks {
		s.wanted.Marked = &s.selection
		return emit(&s.wanted)
	}
	s.out.Select(&s.wanted, &s.selection)
	return emit(&s.out)
}

// isBeaten reports whether no row of a block can beat the cutoff. Bounds say nothing of NULLs, but the block does.
func (s *scanner) isBeaten(step step) (bool, error) {
	if s.cutoff == nil || !s.cutoff.excludesValues(step) {
		return false, nil
	}
	if !s.cutoff.keys[0].NullsFirst {
		return true, nil
	}
	key := s.stored.Cols[s.keyAt]
	err := s.read(step, s.keyAt, key)
	return err == nil && key.NullRows(&s.mask) == nil, err
}

// start marks the rows that a step looks at.
func (s *scanner) start(step step) {
	rows := 0
	for _, p := range step.pieces {
		rows += len(p.rows)
	}
	if step.pieces == nil {
		rows = min(vector.BlockRows, step.part.Rows()-step.block*vector.BlockRows)
	}
	s.step, s.stored.Len, s.wanted.Len, s.mask = step, rows, rows, s.mask.Filled(rows)
	clear(s.loaded)
	if step.pieces == nil {
		if s.mask.AndNot(step.part.Deleted(step.block)); step.rows != nil {
			s.mask.And(step.rows.Block(step.block))
		}
	}
}

func (s *scanner) filter(filters []scanFilter) error {
	for _, filter := range filters {
		if !s.mask.Any() {
			return nil
		}
		for _, position := range filter.positions {
			if err := s.load(position); err != nil {
				return err
			}
		}
		if err := filter.program.Filter(&s.stored, s.mask); err != nil {
			return err
		}
	}
	return nil
}

// One step in so many shows how many rows each filter passes.
const stepsPerSample = 32

// filterAdaptively moves the filters that pass the fewest rows to the front, so that the others have little to read.
func (s *scanner) filterAdaptively() error {
	if s.steps++; s.movable < 2 || s.steps%stepsPerSample != 2 {
		return s.filter(s.filters)
	}
	movable := s.filters[:s.movable]
	for i := range movable {
		met := s.mask.Count()
		if err := s.filter(movable[i : i+1]); err != nil {
			return err
		}
		// A filter that met no rows counts as passing all, and old samples fade.
		f := &movable[i]
		f.met, f.passed = f.met/2+met+1, f.passed/2+s.mask.Count()+1
	}
	slices.SortStableFunc(movable, func(a, b scanFilter) int { return cmp.Compare(a.passed*b.met, b.passed*a.met) })
	return s.filter(s.filters[s.movable:])
}

// surviving returns a step that gathers just those of this step's rows that passed.
func (s *scanner) surviving() step {
	s.survivors, s.numbers = s.survivors[:0], vector.Resize(s.numbers, s.selection.Count)[:0]
	at := 0
	for _, p := range s.step.pieces {
		from := len(s.numbers)
		for i, row := range p.rows {
			if s.mask.Get(at + i) {
				s.numbers = append(s.numbers, row)
			}
		}
		if at += len(p.rows); len(s.numbers) > from {
			s.survivors = append(s.survivors, piece{p.part, s.numbers[from:]})
		}
	}
	return step{pieces: s.survivors}
}

func (s *scanner) load(position int) error {
	if s.loaded[position] {
		return nil
	}
	s.loaded[position] = true
	column, dst, pieces := s.columns[position].Stored, s.stored.Cols[position], s.step.pieces
	switch len(pieces) {
	case 0:
		return s.read(s.step, position, dst)
	case 1:
		return pieces[0].part.Gather(column, pieces[0].rows, dst)
	}
	at := 0
	for _, p := range pieces {
		if err := p.part.Gather(column, p.rows, s.piece); err != nil {
			return err
		}
		if at == 0 {
			dst.Reset(s.piece.Type, s.stored.Len)
		}
		dst.Place(at, s.piece)
		at += len(p.rows)
	}
	return nil
}

func positionsOf(columns, layout []expr.Column) []int {
	positions := make([]int, len(columns))
	for i, c := range columns {
		positions[i] = expr.Position(layout, c.ID)
	}
	return positions
}
