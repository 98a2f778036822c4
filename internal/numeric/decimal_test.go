package numeric

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func mustParse(t testing.TB, s string) Decimal {
	t.Helper()
	d, err := Parse(s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// sample returns the canonical text of a number, often near the edge of 64 or 128 bits.
func sample(r *rand.Rand) string {
	c := big.NewInt(r.Int64N(5) - 2)
	switch r.IntN(3) {
	case 0:
		c.Add(c, new(big.Int).Lsh(big.NewInt(1), []uint{0, 63, 64, 126, 127, 128}[r.IntN(6)]))
	case 1:
		c.Add(c, new(big.Int).Mul(big.NewInt(5*r.Int64N(4)), bigPowerOfTen(r.IntN(45))))
	default:
		for range r.IntN(4) {
			c.Add(c.Lsh(c, 64), big.NewInt(r.Int64()>>r.IntN(63)))
		}
	}
	if r.IntN(2) == 0 {
		c.Neg(c)
	}
	scale := r.IntN(1 + r.IntN(4)*r.IntN(16))
	return new(big.Rat).SetFrac(c, bigPowerOfTen(scale)).FloatString(scale)
}

func rational(s string) *big.Rat {
	x, _ := new(big.Rat).SetString(s)
	return x
}

// rounded prints x to a scale, halves away from zero, and zero without a sign.
func rounded(x *big.Rat, scale int) string { return rational(x.FloatString(scale)).FloatString(scale) }

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

func TestArithmeticAgreesWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		textA, textB := sample(r), sample(r)
		a, b, x, y := mustParse(t, textA), mustParse(t, textB), rational(textA), rational(textB)
		expect := func(operation string, want *big.Rat, scale int) func(Decimal, error) {
			return func(got Decimal, err error) {
				if err != nil || got.String() != rounded(want, scale) || got.Hash() != mustParse(t, got.String()).Hash() {
					t.Fatalf("%s of %s and %s gave %s, %v; want %s", operation, a, b, got, err, rounded(want, scale))
				}
			}
		}
		wider := max(a.Scale(), b.Scale())
		expect("sum", new(big.Rat).Add(x, y), wider)(a.Add(b))
		expect("difference", new(big.Rat).Sub(x, y), wider)(a.Sub(b))
		expect("product", new(big.Rat).Mul(x, y), a.Scale()+b.Scale())(a.Mul(b))
		expect("round", x, b.Scale())(a.Round(b.Scale()), nil)
		expect("trunc", truncated(x), 0)(a.Trunc(0), nil)
		expect("floor", new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())), 0)(a.Floor(), nil)
		expect("binary form", x, a.Scale())(ParsePGBinary(a.AppendPGBinary(nil)))
		if b.Sign() != 0 {
			exact := new(big.Rat).Quo(x, y)
			quotient, err := a.Div(b)
			expect("quotient", exact, max(quotient.Scale(), wider))(quotient, err)
			expect("remainder", new(big.Rat).Sub(x, new(big.Rat).Mul(truncated(exact), y)), wider)(a.Mod(b))
		}
		if nearest, _ := x.Float64(); a.String() != textA || a.Cmp(b) != x.Cmp(y) || a.Float64() != nearest {
			t.Fatalf("%s prints as %s, is %d against %s, and converts to %g", textA, a, a.Cmp(b), b, a.Float64())
		}
		if same := a.Round(a.Scale() + r.IntN(60)); same.Cmp(a) != 0 || same.Hash() != a.Hash() || same.TrimScale().String() != a.TrimScale().String() {
			t.Fatalf("%s and %s are not alike", a, same)
		}
	}
}

// spellings gives the value of each text, or the SQLSTATE of its refusal.
var spellings = map[string]string{
	" 1.50 ": "1.50", "-0.0": "0.0", ".5": "0.5", "+5.": "5", "1e3": "1000", "1.20E-2": "0.0120", "0e999999": "0",
	"1_000.000_1": "1000.0001", "1e1_0": "10000000000", "-0xF_f": "-255", "0o17": "15", "0b_11": "3",
	"nan": "NaN", "-INF": "-Infinity", "+Infinity": "Infinity",
	"": "22P02", ".": "22P02", "-": "22P02", "1e": "22P02", "e1": "22P02", "1..2": "22P02", "1 2": "22P02", "-nan": "22P02",
	"_1": "22P02", "1_": "22P02", "1__0": "22P02", "1_.0": "22P02", "1._0": "22P02", "0x": "22P02", "0x1.8": "22P02", "--1": "22P02",
	"1e131072": "22003", "1e-16384": "22003", "1e99999999999999999999": "22003",
}

func TestSpellings(t *testing.T) {
	for text, want := range spellings {
		d, err := Parse(text)
		got := d.String()
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

// Long runs of zeros take a way of their own, and a power of two only looks as if it had one.
func TestLongNumbersReadBack(t *testing.T) {
	zeros := func(n int) string { return strings.Repeat("0", n) }
	twos := new(big.Int).Lsh(big.NewInt(1), 5000).String()
	texts := []string{twos, twos + zeros(3000), "0." + zeros(2000) + twos, "0.01" + zeros(4000), "1" + zeros(maxIntegerDigits-1)}
	for _, n := range []int{40, powerStride - 1, powerStride, powerStride + 127, powerStride + 128, 100_000} {
		texts = append(texts, "1"+zeros(n), "-8192"+zeros(n)+"."+zeros(n%5000+1), "5"+zeros(n)+"1")
	}
	for _, text := range texts {
		d := mustParse(t, text)
		again, err := ParsePGBinary(d.AppendPGBinary(nil))
		if digits, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10); digits.Cmp(d.coefficient()) != 0 {
			t.Errorf("%.20s... of %d bytes was misread", text, len(text))
		}
		if d.String() != text || err != nil || again.String() != text || d.Bulk() < len(text)-3 || d.Bulk() > len(text) {
			t.Errorf("%.20s... of %d bytes has a bulk of %d, and gave %.20s, %.20s and %v", text, len(text), d.Bulk(), d, again, err)
		}
	}
}

func BenchmarkLongNumbers(b *testing.B) {
	for _, text := range []string{"1e1000", "1e10000", "1e100000"} {
		b.Run(text, func(b *testing.B) {
			var printed []byte
			for b.Loop() {
				printed = mustParse(b, text).AppendText(printed[:0])
			}
			b.SetBytes(int64(len(printed)))
		})
	}
}

func TestOrderOfSpecialValues(t *testing.T) {
	ordered := strings.Fields("-Infinity -1e100 -1 0.00 1e-100 1e100 Infinity NaN")
	for i, a := range ordered {
		for j, b := range ordered {
			if got := mustParse(t, a).Cmp(mustParse(t, b)); got != max(min(i-j, 1), -1) {
				t.Errorf("%s against %s gave %d", a, b, got)
			}
		}
	}
}

func TestResultsBeyondTheLimitAreRefused(t *testing.T) {
	largest := mustParse(t, "9e131071")
	for name, operation := range map[string]func(Decimal) (Decimal, error){"+": largest.Add, "*": largest.Mul, "^": largest.Pow} {
		if _, err := operation(largest); !sqlerr.Is(err, sqlerr.NumericOutOfRange) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestDamagedBinaryIsRefused(t *testing.T) {
	for _, data := range []string{"", "\x00\x01\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x12\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x40\x00", "\x00\x01\x00\x00\x00\x00\x00\x00\x27\x10"} {
		if _, err := ParsePGBinary([]byte(data)); !sqlerr.Is(err, sqlerr.InvalidBinaryRepresentation) {
			t.Errorf("%x gave %v", data, err)
		}
	}
}

func TestEverydayValuesDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() {
		a, _ := Parse("123456789012.345")
		d, _ := a.Mul(a)
		d, _ = d.Add(a)
		d, _ = d.Div(a)
		d, _ = d.Fit(30, 2)
		buffer = d.AppendText(buffer[:d.Hash()%2])
	}); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}
