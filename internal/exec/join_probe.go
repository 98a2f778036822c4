package exec

import (
	"context"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A prober joins one worker's left batches to a joinTable.
type prober struct {
	*joinShape
	ctx                 context.Context
	keys                *projection
	condition, markTest *pairTest // or nil
	out                 *pairing
	scratch             hashtable.Probe

	// For each row of the batch at hand: its next candidate, and what is known of it.
	next             []uint32
	matched, unknown vector.Bitmap

	leftRows, rightRows []uint32
	mask                vector.Bitmap
	selection           vector.Selection
	flat                vector.Vector
}

// A pairTest is an expression over both sides.
type pairTest struct {
	program *expr.Program
	reads   *pairing
}

func (r *run) newProber(shape *joinShape) (_ *prober, err error) {
	p := &prober{joinShape: shape, ctx: r.ctx, out: newPairing(shape.output, shape.left, shape.right)}
	keys, _ := shape.keyExprs()
	if p.keys, err = newProjection(keys, shape.left, r.Env); err != nil {
		return nil, err
	}
	if p.condition, err = r.newPairTest(shape, shape.Condition); err != nil || shape.markKey != nil {
		return p, err
	}
	p.markTest, err = r.newPairTest(shape, shape.MarkTest)
	return p, err
}

func (r *run) newPairTest(shape *joinShape, e *expr.Expr) (*pairTest, error) {
	if e == nil {
		return nil, nil
	}
	e = expr.Fold(e, r.Env)
	program, err := expr.Compile(e, e.Columns(), r.Env)
	return &pairTest{program, newPairing(e.Columns(), shape.left, shape.right)}, err
}

func (p *prober) probe(t *joinTable, b *vector.Batch, emit sink) error {
	keys, err := p.keys.eval(b)
	if err != nil {
		return err
	}
	p.next = vector.Resize(p.next, b.Len)
	p.matched, p.unknown = p.matched.Cleared(b.Len), p.unknown.Cleared(b.Len)
	switch {
	case p.markKey != nil:
		p.markByHash(t, keys)
	case p.Kind.OutputsRight() || p.condition != nil || p.markTest != nil:
		all := t.index.First(&p.scratch, keys, p.next)
		if all && t.index.Unique() && p.passesPairsOn() {
			return emit(p.out.gather(b, nil, t.rows, p.next))
		}
		if err := p.visitPairs(t, b, emit); err != nil {
			return err
		}
	default:
		p.find(t.index, keys, p.matched)
	}
	return p.finishBatch(t, b, emit)
}

// passesPairsOn reports whether pairs with equal keys are output as they are, and nothing need be noted of them.
func (p *prober) passesPairsOn() bool {
	return p.condition == nil && (p.Kind == plan.Inner || p.Kind == plan.Left || p.Kind == plan.Single)
}

// find sets the bits of the rows whose keys are in the index.
func (p *prober) find(index *hashtable.Index, keys *vector.Batch, found vector.Bitmap) {
	index.First(&p.scratch, keys, p.next)
	kernel.Between(found, p.next, 0, hashtable.Absent-1)
}

// markByHash decides x IN (...) without visiting pairs. Short of an equal value, it is unknown if the list
// holds a NULL, or if x is NULL and the list is not empty.
func (p *prober) markByHash(t *joinTable, keysAndValue *vector.Batch) {
	keys := &vector.Batch{Len: keysAndValue.Len, Cols: keysAndValue.Cols[:len(p.Keys)]}
	if isNull := keysAndValue.Cols[len(p.Keys)].NullRows(&p.mask); isNull != nil {
		p.find(t.index, keys, p.unknown)
		p.unknown.And(isNull)
	}
	p.find(t.nullValues, keys, p.matched)
	p.unknown.Or(p.matched)
	p.find(t.values, keysAndValue, p.matched)
}

// visitPairs takes the candidates a batch at a time, however many a row has.
func (p *prober) visitPairs(t *joinTable, b *vector.Batch, emit sink) error {
	for from := 0; from < b.Len; {
		if err := p.ctx.Err(); err != nil {
			return err
		}
		from = p.nextPairs(t, from)
		if err := p.applyCondition(t, b); err != nil {
			return err
		}
		if len(p.leftRows) == 0 {
			continue
		}
		if err := p.recordPairs(t, b); err != nil {
			return err
		}
		if p.Kind.OutputsLeft() && p.Kind.OutputsRight() {
			leftRows := p.leftRows
			if t.index.Unique() && len(leftRows) == b.Len {
				leftRows = nil
			}
			if err := emit(p.out.gather(b, leftRows, t.rows, p.rightRows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextPairs fills leftRows and rightRows from the given left row on, and returns where to go on.
func (p *prober) nextPairs(t *joinTable, from int) int {
	if t.index.Unique() {
		p.mask = vector.Resize(p.mask, len(p.matched))
		kernel.Between(p.mask, p.next, 0, hashtable.Absent-1)
		p.leftRows = vector.Resize(p.leftRows, len(p.next)+kernel.Slack)
		p.rightRows = vector.Resize(p.rightRows, len(p.next)+kernel.Slack)
		p.leftRows = p.leftRows[:kernel.Indexes(p.leftRows, p.mask)]
		p.rightRows = p.rightRows[:kernel.Compress(p.rightRows, p.next, p.mask)]
		return len(p.next)
	}
	if !p.Kind.OutputsRight() && p.matched.Get(from) {
		from++ // one match settles it
	}
	left, right := p.leftRows[:0], p.rightRows[:0]
	settledOnce := !p.Kind.OutputsLeft() && p.condition == nil
	for ; from < len(p.next); from++ {
		row := p.next[from]
		if settledOnce && row != hashtable.Absent && t.matched[row].Load() {
			continue // whoever marked this key's first row marks the rest
		}
		for ; row != hashtable.Absent && len(left) < vector.BlockRows; row = t.index.Next(row) {
			left, right = append(left, uint32(from)), append(right, row)
		}
		if row != hashtable.Absent {
			p.next[from] = row
			break
		}
	}
	p.leftRows, p.rightRows = left, right
	return from
}

func (p *prober) applyCondition(t *joinTable, b *vector.Batch) error {
	if p.condition == nil || len(p.leftRows) == 0 {
		return nil
	}
	p.mask = p.mask.Filled(len(p.leftRows))
	if err := p.condition.program.Filter(p.condition.reads.gather(b, p.leftRows, t.rows, p.rightRows), p.mask); err != nil {
		return err
	}
	p.selection.Set(p.mask)
	for kept, i := range p.selection.Rows() {
		p.leftRows[kept], p.rightRows[kept] = p.leftRows[i], p.rightRows[i]
	}
	p.leftRows, p.rightRows = p.leftRows[:p.selection.Count], p.rightRows[:p.selection.Count]
	return nil
}

// recordPairs notes which rows of each side have found a match.
func (p *prober) recordPairs(t *joinTable, b *vector.Batch) error {
	if p.Kind.KeepsRight() {
		for _, row := range p.rightRows {
			if !t.matched[row].Load() {
				t.matched[row].Store(true)
			}
		}
	}
	if p.markTest != nil {
		return p.recordMarks(t, b)
	}
	if p.Kind.DropsLoneLeft() && p.Kind != plan.Semi {
		return nil
	}
	for _, row := range p.leftRows {
		if p.Kind == plan.Single && p.matched.Get(int(row)) {
			return sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		}
		p.matched.Set(int(row))
	}
	return nil
}

func (p *prober) recordMarks(t *joinTable, b *vector.Batch) error {
	v, err := p.markTest.program.Eval(p.markTest.reads.gather(b, p.leftRows, t.rows, p.rightRows))
	if err != nil {
		return err
	}
	v = v.Flat(&p.flat)
	for i, row := range p.leftRows {
		if v.IsNull(i) {
			p.unknown.Set(int(row))
		} else if v.Ints[i] != 0 {
			p.matched.Set(int(row))
		}
	}
	return nil
}

// finishBatch outputs the left rows that are judged by whether they found any match.
func (p *prober) finishBatch(t *joinTable, b *vector.Batch, emit sink) error {
	switch {
	case p.Kind == plan.Mark:
		return emit(p.withMarks(b))
	case p.Kind == plan.Anti || p.Kind.PadsLoneLeft():
		p.matched.Invert(b.Len)
	case p.Kind != plan.Semi:
		return nil
	}
	if p.selection.Set(p.matched); p.selection.Count == 0 {
		return nil
	}
	if !p.Kind.PadsLoneLeft() {
		return emit(p.out.keep(b, &p.selection))
	}
	p.rightRows = vector.Resize(p.rightRows, p.selection.Count)
	for i := range p.rightRows {
		p.rightRows[i] = uint32(t.count)
	}
	return emit(p.out.gather(b, p.selection.Rows(), t.rows, p.rightRows))
}

func (p *prober) withMarks(b *vector.Batch) *vector.Batch {
	p.mask = p.mask.Filled(b.Len)
	p.selection.Set(p.mask)
	out := p.out.keep(b, &p.selection)
	mark := out.Cols[len(out.Cols)-1]
	p.unknown.AndNot(p.matched)
	mark.SetBools(b.Len, p.matched, p.unknown)
	return out
}
