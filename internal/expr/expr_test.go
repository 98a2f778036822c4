package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

// generator makes random expressions over two columns of one type.
type generator struct {
	*rand.Rand
	columns []Column
}

func (g generator) value(depth int) *Expr {
	t := g.columns[0].Type
	switch choice := g.IntN(10); {
	case depth > 0 && choice == 0:
		return &Expr{Op: Case, Type: t, Args: []*Expr{g.condition(depth - 1), g.value(depth - 1), g.value(depth - 1)}}
	case depth > 0 && choice == 1:
		return &Expr{Op: Coalesce, Type: t, Args: []*Expr{g.value(depth - 1), g.value(depth - 1), g.value(0)}}
	case choice < 5:
		return NewConst(vectortest.Random(g.Rand, t, 1).Clone())
	}
	return g.columns[g.IntN(5)/4].Ref()
}

func (g generator) condition(depth int) *Expr {
	switch choice := g.IntN(8); {
	case depth > 0 && choice < 3:
		return NewPredicate(And+Op(g.IntN(2)), g.condition(depth-1), g.condition(depth-1), g.condition(0))
	case depth > 0 && choice == 3:
		return NewPredicate(Not, g.condition(depth-1))
	case choice == 4:
		return NewPredicate(IsNull, g.value(depth))
	case choice == 5:
		args := []*Expr{g.value(depth)}
		for range 1 + g.IntN(2*shortList) {
			args = append(args, g.value(0))
		}
		return NewPredicate(In, args...)
	}
	return NewPredicate(Eq+Op(g.IntN(7)), g.value(depth), g.value(depth))
}

// model evaluates one row the obvious way.
func model(e *Expr, b *vector.Batch, row int) *vector.Vector {
	arg := func(i int) *vector.Vector { return model(e.Args[i], b, row) }
	is := func(v *vector.Vector, want int64) bool { return !v.IsNull(0) && v.Ints[0] == want }
	switch e.Op {
	case Ref:
		v := vector.New(e.Type)
		v.AppendRows(b.Cols[e.Column.ID], []uint32{uint32(row)})
		return v
	case Const:
		return e.Value
	case Case:
		if is(arg(0), 1) {
			return arg(1)
		}
		return arg(2)
	case Coalesce:
		for i := range e.Args {
			if v := arg(i); !v.IsNull(0) {
				return v
			}
		}
	case IsNull:
		return NewBool(arg(0).IsNull(0)).Value
	case Distinct:
		return NewBool(!vector.Same(arg(0), 0, arg(1), 0)).Value
	case Not:
		if v := arg(0); !v.IsNull(0) {
			return NewBool(is(v, 0)).Value
		}
	case In:
		var terms []*Expr
		for _, item := range e.Args[1:] {
			terms = append(terms, NewPredicate(Eq, NewConst(arg(0)), item))
		}
		return model(NewPredicate(Or, terms...), b, row)
	case And, Or:
		result := NewBool(e.Op == And).Value
		for i := range e.Args {
			if v := arg(i); is(v, int64(e.Op-And)) {
				return v
			} else if v.IsNull(0) {
				result = v
			}
		}
		return result
	default:
		if x, y := arg(0), arg(1); !x.IsNull(0) && !y.IsNull(0) {
			c := vector.Compare(x, 0, y, 0)
			return NewBool([]bool{Eq: c == 0, Ne: c != 0, Lt: c < 0, Le: c <= 0, Gt: c > 0, Ge: c >= 0}[e.Op]).Value
		}
	}
	return vector.Null(e.Type)
}

func TestProgramsAgreeWithRowByRowEvaluation(t *testing.T) {
	for seed := range uint64(600) {
		typ := vectortest.Types[int(seed)%len(vectortest.Types)]
		g := generator{rand.New(rand.NewPCG(seed, 3)), []Column{{0, "a", typ}, {1, "b", typ}}}
		e := g.condition(g.IntN(3))
		if g.IntN(5) == 0 {
			e = g.value(3)
		}
		program, err := Compile(e, g.columns, &Env{PieceRows: g.IntN(2) * minPieceRows})
		if err != nil {
			t.Fatal(err)
		}
		for range 3 {
			b := vectortest.RandomBatch(g.Rand, Types(g.columns), 1+g.IntN(90))
			got, err := program.Eval(b)
			if err != nil {
				t.Fatal(err)
			}
			for row := range b.Len {
				if !vector.Same(got, row, model(e, b, row), 0) {
					t.Fatalf("seed %d: %v is wrong in row %d", seed, e, row)
				}
			}
			if e.Type.Kind == types.Bool {
				checkFilter(t, g.Rand, program, e, b)
			}
		}
	}
}

func checkFilter(t *testing.T, rng *rand.Rand, program *Program, e *Expr, b *vector.Batch) {
	t.Helper()
	mask, want := vector.Bitmap(nil).Cleared(b.Len), make([]bool, b.Len)
	for row := range b.Len {
		if rng.IntN(3) > 0 {
			mask.Set(row)
			want[row] = vector.Same(model(e, b, row), 0, NewBool(true).Value, 0)
		}
	}
	if err := program.Filter(b, mask); err != nil {
		t.Fatal(err)
	}
	for row := range b.Len {
		if mask.Get(row) != want[row] {
			t.Fatalf("%v filters row %d wrongly", e, row)
		}
	}
}
