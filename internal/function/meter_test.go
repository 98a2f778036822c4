package function

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func parsed(t testing.TB, k types.Kind, s string) *vector.Vector {
	t.Helper()
	v, err := format.ParseValue(k.Type(), nil, s)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// runWithLittleMemory calls a function, or the cast to a type, for a batch whose rows share their arguments.
func runWithLittleMemory(t *testing.T, nameOrKind any, args ...*vector.Vector) (err error) {
	var argTypes []types.Type
	for i, arg := range args {
		argTypes, args[i] = append(argTypes, arg.Type), new(vector.Vector)
		args[i].Gather(arg, make([]uint32, vector.BlockRows))
	}
	var f *Func
	if to, isCast := nameOrKind.(types.Kind); isCast {
		f, _ = Cast(argTypes[0], to.Type(), Explicit)
	} else if f, err = overload(nameOrKind.(string), argTypes); err != nil {
		t.Fatal(err)
	}
	site, dst := Site{Env: &Env{Scratch: memory.ScratchOf(1 << 20)}, Args: f.Args, Result: f.Result}, vector.New(f.Result)
	if f.Set != nil {
		cursor := f.Set.Prepare(site)
		if err = cursor.Open(args, 0); err == nil {
			_, err = cursor.Next([]*vector.Vector{dst}, vector.BlockRows)
		}
		return err
	}
	kernel, err := f.Prepare(site)
	if dst.Reset(f.Result, vector.BlockRows); err == nil {
		err = kernel(dst, args)
	}
	return err
}

// Each of these would take hundreds of megabytes, from arguments of little size.
func TestWhatOutgrowsItsArgumentsIsRefusedEarly(t *testing.T) {
	const huge = "1e100000"
	long, many := strings.Repeat("x", 100_000), strings.Repeat(huge+",", 2000)+"1"
	number := func(s string) *vector.Vector { return parsed(t, decimal, s) }
	word, doc := func(s string) *vector.Vector { return constantOf(text, s) }, parsed(t, document, "["+many+"]")
	for name, c := range map[string]struct {
		call any
		args []*vector.Vector
	}{
		"sums":              {"+", []*vector.Vector{number(huge), number("1")}},
		"negations":         {"-", []*vector.Vector{number(huge)}},
		"a series":          {"generate_series", []*vector.Vector{number(huge), number("2" + huge)}},
		"read numbers":      {decimal, []*vector.Vector{word(huge)}},
		"numbers of jsonb":  {decimal, []*vector.Vector{parsed(t, document, huge)}},
		"read arrays":       {decimal.Array(), []*vector.Vector{word("{" + huge + "}")}},
		"a cast array":      {decimal.Array(), []*vector.Vector{parsed(t, text.Array(), "{"+many+"}")}},
		"a filled array":    {"array_fill", []*vector.Vector{number(huge), parsed(t, int4.Array(), "{2000}")}},
		"an array of jsonb": {"array_fill", []*vector.Vector{parsed(t, document, huge), parsed(t, int4.Array(), "{2000}")}},
		"a listed array":    {ArrayConstructor, slices.Repeat([]*vector.Vector{word(strings.Repeat(long, 100))}, 20)},
		"elements":          {Subscript, []*vector.Vector{parsed(t, text.Array(), "{"+long+"}"), constantOf[int64](int4, 1)}},
		"a printed jsonb":   {text, []*vector.Vector{doc}},
		"a printed part":    {"#>>", []*vector.Vector{doc, parsed(t, text.Array(), "{}")}},
		"printed elements":  {"jsonb_array_elements_text", []*vector.Vector{doc}},
		"json":              {"json_build_object", []*vector.Vector{word("a"), doc}},
		"escaped bytes":     {"encode", []*vector.Vector{constantOf(bytea, strings.Repeat("é", 5_000_000)), word("escape")}},
		"a padded jsonb":    {SetJSONBPath, []*vector.Vector{parsed(t, document, "[]"), constantOf[int64](int4, 20_000_000), parsed(t, document, "1")}},
		"nested groups":     {"regexp_match", []*vector.Vector{word(strings.Repeat(long, 10)), word(strings.Repeat("(", 150) + ".*" + strings.Repeat(")", 150))}},
	} {
		t.Run(name, func(t *testing.T) {
			fuzztest.Frugal(t, 0)
			if err := runWithLittleMemory(t, c.call, c.args...); !sqlerr.Is(err, sqlerr.OutOfMemory) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestPatternsAndArrayLiteralsAreLimited(t *testing.T) {
	fuzztest.Frugal(t, 0)
	template := constantOf(text, strings.Repeat("x", 5<<20))
	_, literal := format.ParseValue(decimal.Array().Type(), nil, "{"+strings.Repeat("1e100000,", 2000)+"1}")
	for i, err := range []error{
		literal,
		runWithLittleMemory(t, "to_char", constantOf[int64](timestamp, 0), template),
		runWithLittleMemory(t, "to_char", constantOf[int64](int4, 0), template),
		runWithLittleMemory(t, "to_date", constantOf(text, ""), template),
		runWithLittleMemory(t, "to_number", constantOf(text, ""), template),
	} {
		if !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("case %d gave %v", i, err)
		}
	}
}

func TestEachBatchOfToCharIsCountedAfresh(t *testing.T) {
	f := resolve(t, "to_char", timestamp, text)
	kernel, _ := f.Prepare(Site{Env: &Env{Scratch: memory.ScratchOf(8 << 10)}, Args: f.Args, Result: f.Result})
	var dst vector.Vector
	for batch := range 60 { // one pattern is in no first row, and another is always new
		filler := strings.Repeat("-", 600)
		args := []*vector.Vector{vector.Of[int64](timestamp.Type(), 0, 0), vector.Of(text.Type(), fmt.Sprint(batch, filler), filler)}
		if dst.Reset(f.Result, 2); kernel(&dst, args) != nil || dst.Strings[1] != filler {
			t.Fatalf("batch %d failed", batch)
		}
	}
}

// Searching the characters again for each one that is removed would take minutes.
func TestTrimmingManyCharacters(t *testing.T) {
	padding, characters := strings.Repeat("é", 1<<18), strings.Repeat("è", 1<<18)+"é"
	for name, want := range map[string]string{"btrim": "aéb", "ltrim": "aéb" + padding, "rtrim": padding + "aéb"} {
		if got, err := run(t, resolve(t, name, text, text), nil, [][]string{{padding + "aéb" + padding, characters}}, -1); err != nil || got[0] != want {
			t.Errorf("%s gave %.40q, %v", name, got, err)
		}
	}
}
