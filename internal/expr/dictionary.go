package expr

import (
	"cmp"
	"errors"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An expression of one column runs once per dictionary entry, not once per row.

// A dictionary is worked through once the rows met so far number an eighth of its entries. A look-up of a
// few rows then never pays for a big dictionary, and a scan pays for it at its first block.
const entriesPerRow = 8

// A join's whole right side can be a dictionary, and no memory limit counts its results. So they are bounded.
const maxResultBytes = 64 << 20

var errResultsTooLarge = errors.New("a dictionary's results are too large to keep")

// entries follows the dictionary of one column, or the grid of several, from batch to batch.
type entries struct {
	positions []int
	costly    bool // enough for a grid
	pieceRows int
	eagerness int // entries that a row pays for
	board     *Board
	job       jobName // with the dictionary at hand, or none for a grid
	grid      grid
	rowsMet   int
	work      *dictionaryWork // nil until it has been done
	codes     vector.Codes    // of the batch at hand
	batch     vector.Batch
}

// enterEntries prepares to run e per entry, and reports whether it can. Until leave, the compiler does not do that
// again for parts of e, but for those of one column within an expression of several.
func (c *compiler) enterEntries(e *Expr) (_ entries, leave func(), ok bool) {
	if c.entryColumns == 1 {
		return entries{}, nil, false
	}
	columns, outer := e.Columns(), c.entryColumns
	if len(columns) == 0 || len(columns) > 1 && (outer > 0 || len(columns) > maxGridColumns) || e.IsVolatile() {
		return entries{}, nil, false
	}
	costly := isCostly(e) && !e.Contains(needsLiveRows)
	// The terms of a junction are better off on their own, where each sees only the rows that are still open.
	if len(columns) > 1 && (!costly || e.Op == And || e.Op == Or) {
		return entries{}, nil, false
	}
	c.jobs, c.entryColumns = c.jobs+1, len(columns)
	result := entries{
		positions: c.narrowing(e).positions, costly: costly, pieceRows: cmp.Or(c.env.PieceRows, vector.BlockRows),
		eagerness: entriesPerRow, board: c.env.Board, job: jobName{root: c.root, ordinal: c.jobs},
	}
	if c.env.Brief {
		result.eagerness = 1
	}
	return result, func() { c.entryColumns = outer }, true
}

// An entryComputer fills in the results for a dictionary. Those of several goroutines may each do some pieces.
type entryComputer interface {
	begin(w *dictionaryWork) error
	compute(w *dictionaryWork, piece *vector.Batch, from int) error
	finish(w *dictionaryWork)
}

// ready reports whether e.work has the results for e.codes, computing them if that is due.
func (e *entries) ready(b *vector.Batch, c entryComputer) bool {
	column := b.Cols[e.positions[0]]
	if len(e.positions) > 1 || column.Form != vector.Dict {
		return e.costly && e.gridReady(b, c)
	}
	if column.Dict != e.job.dict {
		e.job.dict, e.rowsMet, e.work = column.Dict, 0, nil
	}
	if e.codes = column.Codes; e.work == nil {
		e.rowsMet += b.Len
		if e.work = e.board.workOn(e.job, e.rowsMet*e.eagerness >= column.Dict.Len); e.work == nil {
			return false
		}
		e.compute(b, c, column.Dict)
	}
	return !e.work.failed.Load()
}

func (e *entries) gridReady(b *vector.Batch, c entryComputer) bool {
	size, changed := e.grid.admit(b, e.positions)
	if changed || size > 0 && e.job.dict != nil {
		e.job.dict, e.rowsMet, e.work = nil, 0, nil
	}
	if size == 0 {
		return false
	}
	if e.work == nil {
		if e.rowsMet += b.Len; e.rowsMet < size*rowsPerCell {
			return false
		}
		columns := e.grid.entries(b, e.positions, size)
		e.work = &dictionaryWork{jobName: jobName{dict: columns[0]}}
		e.compute(b, c, columns...)
	}
	if e.work.failed.Load() {
		return false
	}
	e.codes = e.grid.codesOf(b, e.positions)
	return true
}

func (e *entries) compute(b *vector.Batch, c entryComputer, columns ...*vector.Vector) {
	ownColumns(&e.batch, b, e.positions)
	e.work.join(c, e.pieceRows, func(from, to int) *vector.Batch {
		e.batch.Len = to - from
		for i, position := range e.positions {
			e.batch.Cols[position].Slice(columns[i], from, to)
		}
		return &e.batch
	})
}

type entryEvaluator struct {
	entries entries
	result  types.Type
	each    evaluator
	out     vector.Vector
}

func (e *entryEvaluator) eval(b *vector.Batch) (*vector.Vector, error) {
	if !e.entries.ready(b, e) {
		return e.each.eval(b)
	}
	e.out.SetDict(b.Len, e.entries.codes, e.entries.work.values)
	return &e.out, nil
}

const stringBytes = 16 // without its text

func (e *entryEvaluator) begin(w *dictionaryWork) error {
	if w.dict.Len > maxResultBytes/stringBytes {
		return errResultsTooLarge
	}
	w.values = new(vector.Vector) // a new one, since its address is its identity
	w.values.Reset(e.result, w.dict.Len)
	w.values.Nulls = w.values.OwnNulls(w.dict.Len)
	return nil
}

func (e *entryEvaluator) compute(w *dictionaryWork, piece *vector.Batch, from int) error {
	v, err := e.each.eval(piece)
	if err != nil {
		return err
	}
	if v = v.Flat(&e.out); v.Type.Class() != types.StringClass {
		w.values.Place(from, v)
		return nil
	}
	size := 0
	for i, s := range v.Strings {
		if !v.IsNull(i) {
			size += len(s)
		}
	}
	// One piece foretells the size of all, so that little work is lost.
	if size/v.Len+stringBytes > maxResultBytes/w.dict.Len {
		return errResultsTooLarge
	}
	text := make([]byte, 0, size)
	for i, s := range v.Strings {
		if v.IsNull(i) {
			w.values.SetNull(from + i)
		} else {
			text = append(text, s...)
			w.values.Strings[from+i] = vector.AsString(text[len(text)-len(s):])
		}
	}
	return nil
}

func (e *entryEvaluator) finish(w *dictionaryWork) {
	if !w.values.Nulls.Any() {
		w.values.Nulls = nil
	}
}

type entryTester struct {
	entries entries
	each    tester
	yesOnly bool // nobody asks which rows are NULL
	scratch vector.Bitmap
	out     verdict
}

func (t *entryTester) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	if !t.entries.ready(b, t) {
		return t.each.test(b, rows)
	}
	codes, w := t.entries.codes, t.entries.work
	t.out.yes = vector.Resize(t.out.yes, len(rows))
	if w.yesSet.Mark(t.out.yes, codes, b.Len, &t.scratch); t.yesOnly || w.unknownSet.IsEmpty() {
		return verdict{yes: t.out.yes}, nil
	}
	t.out.unknown = vector.Resize(t.out.unknown, len(rows))
	w.unknownSet.Mark(t.out.unknown, codes, b.Len, &t.scratch)
	return t.out, nil
}

func (t *entryTester) begin(w *dictionaryWork) error {
	w.yes, w.unknown = w.yes.Cleared(w.dict.Len), w.unknown.Cleared(w.dict.Len)
	return nil
}

func (t *entryTester) compute(w *dictionaryWork, piece *vector.Batch, from int) error {
	t.scratch = t.scratch.Filled(piece.Len)
	v, err := t.each.test(piece, t.scratch)
	copy(w.yes[from/64:], v.yes)
	copy(w.unknown[from/64:], v.unknown)
	return err
}

func (t *entryTester) finish(w *dictionaryWork) {
	w.yesSet, w.unknownSet = vector.NewCodeSet(w.yes, w.dict.Len), vector.NewCodeSet(w.unknown, w.dict.Len)
}
