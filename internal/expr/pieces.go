package expr

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Every operation keeps scratch memory for as many rows as it is given. So a statement with very many
// operations evaluates a batch in pieces, and its scratch memory stays within a bound.
const (
	scratchValues = 1 << 22
	minPieceRows  = 64 // one word of a bitmap
	maxOperations = scratchValues / minPieceRows
)

// PieceRowsFor returns Env.PieceRows for a statement with the given number of operations.
func PieceRowsFor(operations int) (int, error) {
	switch {
	case operations > maxOperations:
		return 0, sqlerr.New(sqlerr.StatementTooComplex, "the statement has %d operations, and at most %d are allowed", operations, maxOperations).
			WithHint("A list such as x IN (1, 2, 3) counts as one.")
	case operations*vector.BlockRows <= scratchValues:
		return 0, nil
	}
	return scratchValues / operations / minPieceRows * minPieceRows, nil
}

// pieces cuts up the columns that an expression reads.
type pieces struct {
	rows      int
	positions []int
	batch     vector.Batch
}

func (p *pieces) at(b *vector.Batch, from int) *vector.Batch {
	p.batch.Len = min(p.rows, b.Len-from)
	ownColumns(&p.batch, b, p.positions)
	for _, position := range p.positions {
		p.batch.Cols[position].Slice(b.Cols[position], from, from+p.batch.Len)
	}
	return &p.batch
}

type pieceEvaluator struct {
	pieces
	whole evaluator
	out   vector.Vector
}

func (p *pieceEvaluator) eval(b *vector.Batch) (*vector.Vector, error) {
	if b.Len <= p.rows {
		return p.whole.eval(b)
	}
	for from := 0; from < b.Len; from += p.rows {
		v, err := p.whole.eval(p.at(b, from))
		if err != nil {
			return nil, err
		}
		if from == 0 {
			p.out.Reset(v.Type, 0)
		}
		p.out.Append(v)
	}
	return &p.out, nil
}

// A pieceTester serves Program.Filter, which does not ask which rows are NULL.
type pieceTester struct {
	pieces
	whole tester
	yes   vector.Bitmap
}

func (p *pieceTester) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	p.yes = p.yes[:0]
	for from := 0; from < b.Len; from += p.rows {
		piece := p.at(b, from)
		v, err := p.whole.test(piece, rows[from/64:][:vector.Words(piece.Len)])
		if err != nil {
			return verdict{}, err
		}
		p.yes = append(p.yes, v.yes...)
	}
	return verdict{yes: p.yes}, nil
}
