package expr

import (
	"cmp"
	"errors"

	"github.com/millrace-db/millrace/internal/vector"
)

// An expression of one column runs once per dictionary entry, not once per row.

// A dictionary is worked through once the rows met so far number an eighth of its entries. A look-up of a
// few rows then never pays for a big dictionary, and a scan pays for it at its first block.
const entriesPerRow = 8

// A join's whole right side can be a dictionary, and no memory limit counts its results. So they are bounded.
const maxResultBytes = 64 << 20

var errResultsTooLarge = errors.New("a dictionary's results are too large to keep")

// entries follows the dictionary of one column from batch to batch.
type entries struct {
	position  int
	pieceRows int
	dict      *vector.Vector
	rowsMet   int
	state     entriesState
	batch     vector.Batch
}

type entriesState uint8

const (
	notTried entriesState = iota
	computed
	failed // perhaps on an entry that no live row has, so the rows decide
)

func (c *compiler) entries(position int) entries {
	return entries{position: position, pieceRows: cmp.Or(c.env.PieceRows, vector.BlockRows)}
}

// ready reports whether the column has a dictionary that compute has handled, calling it if that is due.
// compute gets the entries as batches, and from is the number of the first.
func (e *entries) ready(b *vector.Batch, compute func(part *vector.Batch, from int) error) bool {
	column := b.Cols[e.position]
	if column.Form != vector.Dict {
		return false
	}
	if column.Dict != e.dict {
		e.dict, e.rowsMet, e.state = column.Dict, 0, notTried
	}
	if e.rowsMet += b.Len; e.state != notTried || e.rowsMet*entriesPerRow < e.dict.Len {
		return e.state == computed
	}
	ownColumns(&e.batch, b, []int{e.position})
	e.state = computed
	for from := 0; from < e.dict.Len && e.state == computed; from += e.pieceRows {
		e.batch.Len = min(e.pieceRows, e.dict.Len-from)
		e.batch.Cols[e.position].Slice(e.dict, from, from+e.batch.Len)
		if compute(&e.batch, from) != nil {
			e.state = failed
		}
	}
	return e.state == computed
}

type entryEvaluator struct {
	entries entries
	each    evaluator
	results *vector.Vector
	out     vector.Vector
}

func (e *entryEvaluator) eval(b *vector.Batch) (*vector.Vector, error) {
	if !e.entries.ready(b, e.compute) {
		return e.each.eval(b)
	}
	e.out.SetDict(b.Len, b.Cols[e.entries.position].Codes, e.results)
	return &e.out, nil
}

func (e *entryEvaluator) compute(part *vector.Batch, from int) error {
	v, err := e.each.eval(part)
	if err != nil {
		return err
	}
	if from == 0 {
		e.results = vector.New(v.Type) // a new one, since its address is its identity
	}
	// The entries so far foretell the size of all, so that little work is lost.
	if e.results.Append(v); e.results.Bytes()/int64(e.results.Len)*int64(e.entries.dict.Len) > maxResultBytes {
		e.results = nil
		return errResultsTooLarge
	}
	return nil
}

type entryTester struct {
	entries entries
	each    tester
	all     vector.Bitmap
	results verdict
	out     verdict
}

func (t *entryTester) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	if !t.entries.ready(b, t.compute) {
		return t.each.test(b, rows)
	}
	codes := b.Cols[t.entries.position].Codes
	t.out.yes = vector.Resize(t.out.yes, len(rows))
	codes.Member(t.out.yes, b.Len, t.results.yes)
	if t.results.unknown == nil {
		return verdict{yes: t.out.yes}, nil
	}
	t.out.unknown = vector.Resize(t.out.unknown, len(rows))
	codes.Member(t.out.unknown, b.Len, t.results.unknown)
	return t.out, nil
}

func (t *entryTester) compute(part *vector.Batch, from int) error {
	if from == 0 {
		t.results = verdict{yes: t.results.yes.Cleared(t.entries.dict.Len)}
	}
	t.all = t.all.Filled(part.Len)
	v, err := t.each.test(part, t.all)
	if err != nil {
		return err
	}
	copy(t.results.yes[from/64:], v.yes)
	if v.unknown.Any() {
		if t.results.unknown == nil {
			t.results.unknown = make(vector.Bitmap, len(t.results.yes))
		}
		copy(t.results.unknown[from/64:], v.unknown)
	}
	return nil
}
