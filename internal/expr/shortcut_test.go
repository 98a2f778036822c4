package expr

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/datetime"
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
				if !vector.Same(got, i, want, i) || !got.IsNull(i) && e.Op == Call && vector.At[numeric.Decimal](got, i).Scale() != vector.At[numeric.Decimal](want, i).Scale() {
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

// agree evaluates an expression with and without shortcuts, and counts the results that are codes.
func agree(t *testing.T, e *Expr, layout []Column, env *Env, batches ...*vector.Batch) (coded int) {
	t.Helper()
	fast, errFast := Compile(e, layout, env)
	slow, errSlow := Compile(withoutShortcuts(e), layout, env) // and it is given no codes
	if errFast != nil || errSlow != nil {
		t.Fatal(errFast, errSlow)
	}
	for _, b := range batches {
		got, errFast := fast.Eval(b)
		want, errSlow := slow.Eval(b.Clone())
		if fmt.Sprint(errFast) != fmt.Sprint(errSlow) {
			t.Fatalf("%s: got %v, want %v", e, errFast, errSlow)
		}
		for i := 0; i < b.Len && errFast == nil; i++ {
			if !vector.Same(got, i, want, i) || i == 0 && !sameValue(rowOf(got, i), rowOf(want, i)) {
				t.Fatalf("%s of %s: got %s, want %s", e, vectortest.Key(b.Cols[0], i), vectortest.Key(got, i), vectortest.Key(want, i))
			}
			if got.Form == vector.Packed && got.Codes.At(i) > got.Frame.MaxCode {
				t.Fatalf("%s, row %d: code %d is outside %+v", e, i, got.Codes.At(i), got.Frame)
			}
		}
		if errFast == nil && e.Op == Call && got.Form != vector.Flat {
			coded++
		}
	}
	return coded
}

func callOf(t *testing.T, name string, args ...*Expr) *Expr {
	t.Helper()
	f, err := function.Resolve(name, mapped(args, func(e *Expr) types.Type { return e.Type }))
	if err != nil {
		t.Fatal(err)
	}
	return NewCall(f, f.Result, args...)
}

func castOf(e *Expr, to types.Kind) *Expr {
	f, _ := function.Cast(e.Type, to.Type(), function.Explicit)
	if f == nil {
		return &Expr{Op: Relabel, Type: to.Type(), Args: []*Expr{e}}
	}
	return NewCall(f, f.Result, e)
}

func TestArithmeticOnCodesAgreesWithIntegers(t *testing.T) {
	r, coded := rand.New(rand.NewPCG(2, 0)), 0
	for range 4000 {
		kind := []types.Kind{types.Int4, types.Int8}[r.IntN(2)]
		size := func() int64 { return r.Int64N(1 << r.IntN(8*int(kind.Type().Size())-2)) }
		layout, b := []Column{{ID: 1, Type: kind.Type()}, {ID: 2, Type: kind.Type()}}, &vector.Batch{Len: 1 + r.IntN(90)}
		for range layout {
			frame := vector.Frame{Base: size() - r.Int64N(2)*size(), Step: 1 + r.Int64N(2)*r.Int64N(100)}
			frame.MaxCode = uint64(size() / frame.Step)
			b.Cols = append(b.Cols, packedColumn(r, kind.Type(), b.Len, frame, someNulls(r, b.Len)))
		}
		e := layout[0].Ref()
		for range 1 + r.IntN(2) {
			operands := []*Expr{e, []*Expr{layout[1].Ref(), NewInt(kind, size()), NewInt(kind, -size()+size())}[r.IntN(3)]}
			if r.IntN(4) == 0 {
				slices.Reverse(operands)
			}
			e = callOf(t, []string{"+", "-", "*", "/", "%"}[r.IntN(5)], operands...)
		}
		if r.IntN(4) == 0 {
			e = castOf(e, []types.Kind{types.Int2, types.Float8}[r.IntN(2)])
		}
		coded += agree(t, e, layout, nil, b)
	}
	if coded < 1000 {
		t.Fatalf("only %d batches were computed on codes", coded)
	}
}

func someNulls(r *rand.Rand, n int) (nulls vector.Bitmap) {
	if r.IntN(3) == 0 {
		nulls = nulls.Cleared(n)
		nulls.Set(r.IntN(n))
	}
	return nulls
}

func randomFunctionOfTime(t *testing.T, r *rand.Rand, x *Expr, zone string) *Expr {
	word := func(words string) *Expr {
		all := strings.Fields(words)
		return NewConst(vector.Of(types.Text.Type(), all[r.IntN(len(all))]))
	}
	span := []types.Span{{Micros: 7e6}, {Micros: 9e8}, {Micros: 18e9}, {Days: 1}, {Days: 7}, {Months: 1}, {Months: 3}}[r.IntN(7)]
	width, zoned := NewConst(vector.Of(types.Interval.Type(), span.Pair())), x.Type.Kind == types.TimestampTZ && r.IntN(2) == 0
	switch choice := r.IntN(8); {
	case choice == 7:
		return callOf(t, word("+ -").Value.Strings[0], x, width)
	case choice == 0 && x.Type.Kind != types.Date:
		return castOf(x, types.Date)
	case choice <= 2:
		return callOf(t, word("extract date_part").Value.Strings[0],
			word("second minute hour day week month quarter year century dow doy isoyear epoch julian timezone"), x)
	case choice == 3 && zoned:
		return callOf(t, "time_bucket", width, x, word(zone))
	case choice == 3:
		return callOf(t, "time_bucket", width, x)
	case x.Type.Kind == types.Date:
		x = castOf(x, []types.Kind{types.Timestamp, types.TimestampTZ}[r.IntN(2)])
	}
	unit := word("microsecond second minute hour day week month quarter year century fortnight")
	switch {
	case r.IntN(4) == 0:
		return callOf(t, word("date_bin time_bucket").Value.Strings[0], width, x, NewInt(x.Type.Kind, r.Int64N(1e15)))
	case zoned:
		return callOf(t, "date_trunc", unit, x, word(zone))
	}
	return callOf(t, "date_trunc", unit, x)
}

func TestFunctionsOfTimeAgreeOnCodesAndOnValues(t *testing.T) {
	r, coded := rand.New(rand.NewPCG(3, 0)), 0
	const zones = "UTC UTC America/St_Johns Australia/Lord_Howe America/Sao_Paulo Asia/Kathmandu"
	for range 500 {
		env := &Env{}
		env.Func.Zone, _ = datetime.LoadZone(strings.Fields(zones)[r.IntN(6)])
		column := Column{ID: 1, Type: []types.Kind{types.Date, types.Timestamp, types.TimestampTZ, types.TimestampTZ}[r.IntN(4)].Type()}
		day, step := int64(datetime.MicrosPerDay), []int64{1, 1e6, 6e7, 36e8}[r.IntN(4)]
		if column.Type.Kind == types.Date {
			day, step = 1, 1
		}
		start, reach := (r.Int64N(40000)-4000)*day, max(day<<r.IntN(16)>>6, 1)
		var batches []*vector.Batch
		for range 8 {
			frame := vector.Frame{Base: start + r.Int64N(reach), Step: step, MaxCode: uint64(r.Int64N(reach) / step)}
			if r.IntN(40) == 0 {
				frame.Base = datetime.MinDate * day
			} else if r.IntN(40) == 0 {
				frame = vector.Frame{Base: []int64{types.NegInfinity, types.Infinity}[r.IntN(2)], Step: 1}
			}
			const n = 400
			batches = append(batches, &vector.Batch{Len: n, Cols: []*vector.Vector{packedColumn(r, column.Type, n, frame, someNulls(r, n))}})
		}
		coded += agree(t, randomFunctionOfTime(t, r, column.Ref(), zones), []Column{column}, env, batches...)
	}
	if coded < 1500 {
		t.Fatalf("only %d batches were computed on codes", coded)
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
