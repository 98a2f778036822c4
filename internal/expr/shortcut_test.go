package expr

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

var moneyColumns = []Column{
	{ID: 1, Type: types.Numeric.Type()}, {ID: 2, Type: types.Numeric.Type()}, {ID: 3, Type: types.Numeric.Type()},
	{ID: 4, Type: types.Int8.Type()},
}

func operate(t testing.TB, name string, args ...*Expr) *Expr {
	t.Helper()
	f, err := function.Resolve(name, Types(moneyColumns[:len(args)]))
	if err != nil {
		t.Fatal(err)
	}
	return NewCall(f, f.Result, args...)
}

func money(digits int64, scale int) *Expr {
	return NewConst(vector.Of(types.Numeric.Type(), numeric.New(digits, scale)))
}

func randomArithmetic(t *testing.T, r *rand.Rand, depth int) *Expr {
	switch choice := r.IntN(9); {
	case depth > 0 && choice < 5:
		return operate(t, []string{"+", "-", "*"}[r.IntN(3)], randomArithmetic(t, r, depth-1), randomArithmetic(t, r, depth-1))
	case depth > 0 && choice == 5:
		return operate(t, "-", randomArithmetic(t, r, depth-1))
	case choice%4 == 0:
		return money(int64(r.Uint64())>>r.IntN(64)>>r.IntN(64), r.IntN(2)*r.IntN(22))
	case choice == 1:
		f, _ := function.Cast(types.Int8.Type(), types.Numeric.Type(), function.Implicit)
		return NewCall(f, f.Result, moneyColumns[3].Ref())
	}
	return moneyColumns[r.IntN(3)].Ref()
}

// packedColumn returns n rows whose codes reach both ends of the frame.
func packedColumn(r *rand.Rand, t types.Type, n int, frame vector.Frame, nulls vector.Bitmap) *vector.Vector {
	v := new(vector.Vector)
	codes := v.OwnCodes(vector.WidthFor(frame.MaxCode), n)
	for i := range n {
		code := []uint64{0, frame.MaxCode, r.Uint64N(frame.MaxCode + 1)}[r.IntN(3)]
		for b := range codes.Width {
			codes.Raw[i*codes.Width+b] = byte(code >> (8 * b))
		}
	}
	v.SetPacked(t, n, codes, frame, nulls)
	return v
}

func randomMoney(r *rand.Rand, t types.Type, n int) *vector.Vector {
	if r.IntN(8) == 0 {
		return vectortest.Random(r, t, n)
	}
	size := r.IntN(2)*30 + r.IntN(34)
	frame := vector.Frame{Base: int64(r.Uint64()) >> (size + 1), Step: 1 + r.Int64N(2)*r.Int64N(100)}
	frame.MaxCode = r.Uint64() >> (size + 2) / uint64(frame.Step)
	if t.Kind == types.Numeric {
		frame.Exp = uint8(r.IntN(4))
	}
	var nulls vector.Bitmap
	if r.IntN(3) == 0 {
		nulls = nulls.Cleared(n)
		nulls.Set(r.IntN(n))
	}
	v := packedColumn(r, t, n, frame, nulls)
	if r.IntN(4) == 0 {
		return v.Clone()
	}
	return v
}

func withoutShortcuts(e *Expr) *Expr {
	return e.Rewrite(func(e *Expr) *Expr {
		if e.Op != Call {
			return e
		}
		f := *e.Func
		f.Shortcut = nil
		return NewCall(&f, e.Type, e.Args...)
	})
}

func TestArithmeticOnDigitsAgreesWithDecimals(t *testing.T) {
	r, packed := rand.New(rand.NewPCG(1, 0)), 0
	for range 3000 {
		e := randomArithmetic(t, r, 3)
		if r.IntN(5) == 0 {
			e = NewPredicate(Eq+Op(r.IntN(6)), e, randomArithmetic(t, r, 1))
		}
		fast, errFast := Compile(e, moneyColumns, nil)
		slow, errSlow := Compile(withoutShortcuts(e), moneyColumns, nil)
		if errFast != nil || errSlow != nil {
			t.Fatal(errFast, errSlow)
		}
		for range 3 {
			b := &vector.Batch{Len: 1 + r.IntN(90)}
			for _, c := range moneyColumns {
				b.Cols = append(b.Cols, randomMoney(r, c.Type, b.Len))
			}
			got, errFast := fast.Eval(b)
			want, errSlow := slow.Eval(b.Clone())
			if errFast != nil || errSlow != nil {
				t.Fatal(errFast, errSlow)
			}
			for i := range b.Len {
				if !sameValue(rowOf(got, i), rowOf(want, i)) {
					t.Fatalf("%s, row %d: got %s, want %s", e, i, vectortest.Key(got, i), vectortest.Key(want, i))
				}
				if got.Form == vector.Packed && got.Codes.At(i) > got.Frame.MaxCode {
					t.Fatalf("%s, row %d: code %d is outside %+v", e, i, got.Codes.At(i), got.Frame)
				}
			}
			if e.Op == Call && got.Form == vector.Packed {
				packed++
			}
		}
	}
	if packed < 1000 {
		t.Fatalf("only %d batches were computed on digits", packed)
	}
}

func rowOf(v *vector.Vector, row int) *vector.Vector {
	one := vector.New(v.Type)
	one.AppendRows(v, []uint32{uint32(row)})
	return one
}

func BenchmarkMoney(b *testing.B) {
	r, batch := rand.New(rand.NewPCG(1, 0)), &vector.Batch{Len: vector.BlockRows}
	for _, maxCode := range []uint64{1e7, 10, 8} {
		batch.Cols = append(batch.Cols, packedColumn(r, types.Numeric.Type(), batch.Len, vector.Frame{Step: 1, MaxCode: maxCode, Exp: 2}, nil))
	}
	price, discount, tax := moneyColumns[0].Ref(), moneyColumns[1].Ref(), moneyColumns[2].Ref()
	charge := operate(b, "*", operate(b, "*", price, operate(b, "-", money(1, 0), discount)), operate(b, "+", money(1, 0), tax))
	for name, e := range map[string]*Expr{"digits": charge, "decimals": withoutShortcuts(charge)} {
		b.Run(name, func(b *testing.B) {
			p, err := Compile(e, moneyColumns[:3], nil)
			for err == nil && b.Loop() {
				_, err = p.Eval(batch)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len), "ns/row")
		})
	}
}
