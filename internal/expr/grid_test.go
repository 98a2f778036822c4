package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestGridsAgreeWithRows(t *testing.T) {
	r, coded := rand.New(rand.NewPCG(4, 0)), 0
	integer, text := types.Int4.Type(), types.Text.Type()
	layout := []Column{{ID: 1, Type: integer}, {ID: 2, Type: integer}, {ID: 3, Type: text}}
	x, y, word := layout[0].Ref(), layout[1].Ref(), layout[2].Ref()
	number := func(n int64) *Expr { return NewInt(types.Int4, n) }
	expressions := []*Expr{
		callOf(t, "abs", x),
		callOf(t, "gcd", x, y),
		callOf(t, "abs", callOf(t, "/", number(12), x)), // fails for a value that a block may lack
		callOf(t, "concat", word, castOf(x, types.Text)),
		callOf(t, "abs", &Expr{Op: Coalesce, Type: integer, Args: []*Expr{x, y, number(7)}}),
		callOf(t, "abs", &Expr{Op: Case, Type: integer, Args: []*Expr{
			NewPredicate(Lt, x, y), number(-1), NewPredicate(IsNull, word), NewNull(integer), number(3),
		}}),
		{Op: Case, Type: integer, Args: []*Expr{NewPredicate(Lt, x, y), number(200), number(-3)}},
		NewPredicate(In, x, number(-2), number(0), number(1), number(4), NewNull(integer)),
		NewPredicate(Lt, castOf(y, types.Text), word),
	}
	dicts := []*vector.Vector{vector.Of(text, "1", "b"), vector.Of(text, "-", "2", "c")}
	dicts[1].PushNull()
	for _, e := range expressions {
		var batches []*vector.Batch
		b := new(vector.Batch)
		for range 150 {
			last := b
			b = &vector.Batch{Len: 1 + r.IntN(600)}
			for i := range 2 {
				frame := vector.Frame{Base: r.Int64N(5) - 3, Step: 1 + r.Int64N(2), MaxCode: r.Uint64N(5)}
				if last.Len > 0 && r.IntN(4) > 0 {
					frame.Base, frame.Step = last.Cols[i].Frame.Base, max(last.Cols[i].Frame.Step, 1)
				}
				if b.Cols = append(b.Cols, packedColumn(r, integer, b.Len, frame, someNulls(r, b.Len))); r.IntN(12) == 0 {
					b.Cols[i] = b.Cols[i].Clone()
				}
			}
			dict := dicts[r.IntN(8)/7]
			words := packedColumn(r, integer, b.Len, vector.Frame{Step: 1, MaxCode: uint64(dict.Len - 1)}, nil)
			words.SetDict(b.Len, words.Codes, dict)
			b.Cols, batches = append(b.Cols, words), append(batches, b)
		}
		coded += agree(t, e, layout, nil, batches...)
	}
	if coded < 400 {
		t.Fatalf("only %d batches were computed on a grid", coded)
	}
}
