package function

import (
	"context"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Caches, constant arguments and checks that are deferred to the end of a batch must not change an answer.
func TestBatchesAgreeWithSingleRows(t *testing.T) {
	s := sampler{rand.New(rand.NewPCG(1, 0))}
	for _, f := range allFuncs(t) {
		for shared := -1; shared < len(f.Args); shared++ {
			zone, first := zoneNamed(t, testZones[s.IntN(len(testZones))]), s.arguments(f)
			var rows [][]string
			var want, bad []string
			for range 20 {
				row := s.arguments(f)
				if shared >= 0 {
					row[shared] = first[shared]
				}
				if result, failed := outcome(t, f, zone, row); failed {
					bad = row
				} else {
					rows, want = append(rows, row), append(want, result)
				}
			}
			if got, err := run(t, f, zone, rows, shared); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s of %q:\n got %q, %v\nwant %q", spell(f.Name, f.Args), rows, got, err, want)
			}
			if bad == nil {
				continue
			}
			if _, err := run(t, f, zone, slices.Insert(rows, len(rows)/2, bad), shared); err == nil {
				t.Errorf("%s of %q fails alone, but not in a batch", spell(f.Name, f.Args), bad)
			}
		}
	}
}

func TestIntegerArithmeticIsExactOrFails(t *testing.T) {
	s := sampler{rand.New(rand.NewPCG(2, 0))}
	exact := map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	}
	for _, name := range []string{"+", "-", "*", "/", "%"} {
		for _, k := range integers {
			f := resolve(t, name, k, k)
			least, greatest := k.Range()
			for range 1000 {
				args := s.arguments(f)
				x, _ := new(big.Int).SetString(args[0], 10)
				y, _ := new(big.Int).SetString(args[1], 10)
				got, err := run(t, f, nil, [][]string{args}, s.IntN(2))
				var right bool
				if y.Sign() == 0 && (name == "/" || name == "%") {
					right = sqlerr.Is(err, sqlerr.DivisionByZero)
				} else if z := exact[name](x, x, y); !z.IsInt64() || z.Int64() < least || z.Int64() > greatest {
					right = sqlerr.Is(err, sqlerr.NumericOutOfRange)
				} else {
					right = err == nil && got[0] == z.String()
				}
				if !right {
					t.Fatalf("%s of %v gave %v, %v", spell(name, f.Args), args, got, err)
				}
			}
		}
	}
}

func TestDivisorAgreesWithTheInstruction(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for range 20_000 {
		y := max([]int64{r.Int64() >> r.IntN(63), 1<<r.IntN(63) + r.Int64N(3) - 1, math.MaxInt64}[r.IntN(3)], 2)
		multiple := int64(r.Uint64()) / y * y
		for _, x := range []int64{math.MinInt64, math.MaxInt64, -1, 0, multiple - 1, multiple, multiple + 1} {
			if d := newDivisor(y); d.quotient(x) != x/y || d.floor(x) != x/y-bit(x%y < 0) {
				t.Fatalf("%d / %d gave %d, and floor %d", x, y, d.quotient(x), d.floor(x))
			}
		}
	}
}

func TestTruncationAgreesWithTheCalendar(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	ts := make([]int64, 4000)
	for i := range ts { // dense enough to come back to a window, and across a clock change of each zone
		start := time.Date(2018, time.Month(1+r.IntN(12)), 1+r.IntN(3)*r.IntN(10), 0, 0, 0, 0, time.UTC)
		ts[i] = start.UnixMicro() + r.Int64N(72*datetime.MicrosPerHour)>>(r.IntN(3)*10)
	}
	f := resolve(t, "date_trunc", text, timestamptz)
	for _, name := range testZones {
		location := zoneNamed(t, name)
		for _, unitName := range strings.Fields("us ms second minute hour day week month quarter year century") {
			unit, _ := datetime.ParseUnit(unitName)
			got, zone := newCall(t, f, location, constantOf(text, unitName), vector.Of(f.Args[1], ts...))(), datetime.NewZone(location)
			for i, x := range ts {
				if want := zone.Truncate(x, unit).Start; got.Ints[i] != want {
					t.Fatalf("%s of %d in %s is %d, want %d", unitName, x, name, got.Ints[i], want)
				}
			}
		}
	}
}

func constantOf[T vector.Value](k types.Kind, x T) *vector.Vector { return vector.Of(k.Type(), x) }

// newCall prepares f for arguments of which those with one row are constants.
func newCall(t testing.TB, f *Func, zone *time.Location, args ...*vector.Vector) func() *vector.Vector {
	t.Helper()
	site, rows := Site{Env: &Env{Zone: zone}, Args: f.Args, Result: f.Result, Consts: make([]*vector.Vector, len(args))}, 0
	for _, arg := range args {
		rows = max(rows, arg.Len)
	}
	for i, arg := range args {
		if arg.Len == 1 {
			var spread vector.Vector
			spread.SetConstant(rows, arg)
			site.Consts[i], args[i] = arg, spread.Flat(new(vector.Vector))
		}
	}
	kernel, err := f.Prepare(site)
	if err != nil {
		t.Fatal(err)
	}
	dst := new(vector.Vector)
	return func() *vector.Vector {
		dst.Reset(f.Result, rows)
		if err := kernel(dst, args); err != nil {
			t.Fatal(err)
		}
		return dst
	}
}

func TestOnlyAnExplicitCastCutsText(t *testing.T) {
	for _, c := range []struct {
		coercion    Coercion
		value, want string
	}{
		{Explicit, "éclair", "écl"},
		{Assignment, "écl  ", "écl"},
		{Assignment, "éclair", "22001 value too long for type character varying(3)"},
	} {
		f, _ := Cast(text.Type(), types.VarcharOf(3), c.coercion)
		if got, _ := outcome(t, foundAgain(t, f), nil, []string{c.value}); got != c.want {
			t.Errorf("%q gave %q, want %q", c.value, got, c.want)
		}
	}
}

func foundAgain(t *testing.T, f *Func) *Func {
	t.Helper()
	found, err := f.Identity().Find()
	if err != nil {
		t.Fatalf("%s: %v", spell(f.Name, f.Args), err)
	}
	return found
}

func TestFuncsAreFoundByIdentity(t *testing.T) {
	for _, f := range allFuncs(t) {
		if g := foundAgain(t, f); g.Name != f.Name || !slices.Equal(g.Args, f.Args) || g.Result != f.Result || g.Prepare == nil {
			t.Errorf("%s came back as %s", spell(f.Name, f.Args), spell(g.Name, g.Args))
		}
	}
}

func TestMistypedNameGetsAHint(t *testing.T) {
	_, err := Resolve("lenght", takes(text).Args) //nolint:misspell // the mistake under test
	if !sqlerr.Is(err, sqlerr.UndefinedFunction) || !strings.Contains(sqlerr.From(err).Hint, `"length"`) {
		t.Fatalf("got %#v", err)
	}
}

func TestLongTextIsRefused(t *testing.T) {
	for name, args := range map[string][]string{"repeat": {"ab", "2000000000"}, "lpad": {"ab", "2000000000"}} {
		if _, err := run(t, resolve(t, name, text, int4), nil, [][]string{args}, -1); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestSleepIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := sleep(Site{Env: &Env{Context: ctx}})(constantOf(text, ""), []*vector.Vector{constantOf(float8, math.Inf(1))})
	if !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Fatalf("got %v", err)
	}
}
