package function

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// textAndDocumentInstances returns some instances of the templates that make text and jsonb.
func textAndDocumentInstances(t testing.TB) (all []*Func) {
	t.Helper()
	for _, k := range allKinds {
		all = append(all, resolve(t, "to_jsonb", k), resolve(t, "jsonb_build_array", k, text), resolve(t, "jsonb_build_object", k, k),
			resolve(t, "quote_literal", k), resolve(t, "quote_nullable", k), resolve(t, "concat_ws", text, k, k), resolve(t, "num_nulls", k, text))
	}
	for range 10 {
		all = append(all, resolve(t, "format", text, int4, text, boolean))
	}
	return append(all, resolve(t, "num_nonnulls", text, text), resolve(t, "jsonb_build_object", text),
		resolve(t, "jsonb_extract_path", document, text, text), resolve(t, "jsonb_extract_path_text", document, text))
}

// textOrDocumentArgument makes the arguments that would seldom fit if they were any value of their type.
func (s sampler) textOrDocumentArgument(f *Func, i int, k types.Kind) (_ string, ok bool) {
	isRegex := strings.HasPrefix(f.Name, "regexp_") || slices.Contains([]string{"~", "~*", "!~", "!~*"}, f.Name) ||
		f.Name == "substring" && len(f.Args) == 2 && f.Args[1].Kind == text
	similarAt := map[string]int{"similar_to_escape": 1, "substring": 2}[f.Name] - 1
	inDocument := f.Args[0].Kind == document && !f.IsCast() && !f.SeesNulls
	const steps = "a|a|b|bb|0|0|1|-1|-3|4"
	switch {
	case k == document && !f.SeesNulls:
		return s.document(s.IntN(3) + int(bit(inDocument && i == 0))), true
	case inDocument && k == text:
		return s.oneOf(steps), true
	case inDocument && k == text.Array(), f.Name == "jsonb_object":
		path := make([]string, s.IntN(4))
		for n := range path {
			path[n] = s.oneOf(steps + "|" + steps + "|NULL")
		}
		return "{" + strings.Join(path, ",") + "}", true
	case k == int4 && (inDocument || isRegex || f.Name == "overlay"):
		return s.oneOf("-1|0|1|1|1|1|1|1|1|2|2|3|7"), true
	case isRegex && i == 1:
		return s.oneOf(`|a|a*|^a|é|(a)(b)?|(b)\y|(a+?)(.)|[ ,]+|\m\w|(?:x)|$|(|a{2,1}`), true
	case isRegex && i == 2 && f.Name == "regexp_replace":
		return s.word(`x\\\12&`, 4), true
	case isRegex && i > 0:
		return s.oneOf("|||i|i|i|ic|n|x|q|g|gi|z"), true
	case k == text && i == similarAt:
		return s.word(`aab%%%_|()[]^*.""\#`, 7), true
	case k == text && similarAt >= 0 && i > similarAt:
		return s.oneOf(`#|#|#|\||é|ab`), true
	case f.Name == "format" && i == 0:
		return s.oneOf("|x|%%|%s|%L") + "%" + s.oneOf("||||2$|3$|0$|4$") + s.oneOf("|||-|6|-6|*1$|-*|*1") + s.oneOf("s|s|I|L|L|é|") + s.oneOf("||%s"), true
	case f.Name == "format" && i == 1:
		return s.oneOf("-7|0|7|NULL"), true
	case k == text && (f.Name == "format" || strings.HasPrefix(f.Name, "quote_")):
		return s.oneOf(`|a|a_1|1a|A|é|it's|a"b|a\b|select|between|name`), true
	case f.Name == "chr":
		return s.oneOf("-1|0|65|233|55296|128512|1114112"), true
	}
	return "", false
}

func (s sampler) document(depth int) string {
	if depth == 0 {
		return s.oneOf(`null|true|false|1|1|1.0|-2.5|40000|1e30|"a"|"a"|"b"|""|"é\n\"\u0001"`)
	}
	members, isObject := make([]string, s.IntN(4)), s.IntN(2) == 0
	for i := range members {
		if members[i] = s.document(s.IntN(depth)); isObject {
			members[i] = s.oneOf(`"a":|"a":|"b":|"bb":|"0":`) + members[i]
		}
	}
	if isObject {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, ",") + "]"
}

func TestLikeAgreesWithRegularExpressions(t *testing.T) {
	s := sampler{rand.New(rand.NewPCG(4, 0))}
	toRegexp := strings.NewReplacer("%", ".*", "_", ".")
	for round := range 3000 {
		source, sample := s.word("aabé%%_", 7), func() string { return s.word("aabé", 8) }
		if round%5 == 0 { // around the size of a finder's state
			long := s.word("aé__", 90)
			source = "%" + long + source + "%"
			sample = func() string {
				return s.word("aé", 3) + strings.ReplaceAll(long, "_", s.oneOf("a|é|€")) + s.word("aabé", 8)
			}
		}
		model, loop := regexp.MustCompile("^"+toRegexp.Replace(source)+"$"), likeLoop(source, new(pacer))
		for range 10 {
			got, x := []int64{-1}, sample()
			if err := loop(got, []string{x}); err != nil || got[0] != bit(model.MatchString(x)) {
				t.Fatalf("%q LIKE %q gave %d, %v", x, source, got[0], err)
			}
		}
	}
}

func TestLikeDoesNotBacktrack(t *testing.T) {
	p, _ := compilePattern(strings.Repeat("%a_", 500) + "%b%")
	if found, err := p.matcher(new(pacer))(strings.Repeat("a", 100_000)); found || err != nil {
		t.Fatalf("got %v, %v for a letter that is not there", found, err)
	}
}

func documentOf(t testing.TB, json string) string {
	t.Helper()
	value, err := jsonb.Parse(nil, json)
	if err != nil {
		t.Fatal(err)
	}
	return string(value)
}

func TestLongBatchesAreCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	word := func(s string) *vector.Vector { return constantOf(text, s) }
	long, list := word(strings.Repeat("a", longBatch)), constantOf(document, documentOf(t, "["+strings.Repeat("1,", 2000)+"2]"))
	for _, c := range []struct {
		name string
		args []*vector.Vector
	}{
		{"~~", []*vector.Vector{long, word("%b%")}},
		{"~~", []*vector.Vector{word(strings.Repeat("a", 10_000)), word("%" + strings.Repeat("a_", 200) + "b%")}},
		{"~~*", []*vector.Vector{long, word("b%")}},
		{"~", []*vector.Vector{long, word("[bc]")}},
		{"regexp_count", []*vector.Vector{word(strings.Repeat("a", 10_000)), word("a|a*b")}},
		{"replace", []*vector.Vector{long, word("a"), word("")}},
		{"repeat", []*vector.Vector{word("a"), constantOf[int64](int4, paceBytes)}},
		{"strpos", []*vector.Vector{long, word("b")}},
		{"@>", []*vector.Vector{list, list}},
	} {
		var kinds []types.Kind
		for _, arg := range c.args {
			kinds = append(kinds, arg.Type.Kind)
		}
		f, dst := resolve(t, c.name, kinds...), new(vector.Vector)
		kernel, err := f.Prepare(Site{Env: &Env{Context: ctx}, Args: f.Args, Result: f.Result})
		if dst.Reset(f.Result, 1); err == nil {
			err = kernel(dst, c.args)
		}
		if !sqlerr.Is(err, sqlerr.QueryCanceled) {
			t.Errorf("%s gave %v", c.name, err)
		}
	}
}

// usedMemory returns a call of (mem ->> 'used')::bigint on a batch.
func usedMemory(t testing.TB) func() {
	r := rand.New(rand.NewPCG(1, 0))
	mem := column(document, func() string {
		return documentOf(t, fmt.Sprintf(`{"init": 268435456, "used": %d, "committed": 536870912, "max": -1}`, r.Int64N(1e9)))
	})
	field := newCall(t, resolve(t, "->>", document, text), nil, mem, constantOf(text, "used"))
	toBigint, _ := Cast(text.Type(), bigint.Type(), Explicit)
	cast := newCall(t, toBigint, nil, field())
	return func() {
		field()
		cast()
	}
}

func TestReadingAFieldDoesNotAllocatePerRow(t *testing.T) {
	if allocations := testing.AllocsPerRun(5, usedMemory(t)); allocations > 8 {
		t.Fatalf("%v allocations for a batch", allocations)
	}
}

func BenchmarkTextAndDocuments(b *testing.B) {
	s := sampler{rand.New(rand.NewPCG(1, 0))}
	nearMisses := column(text, func() string { return strings.Repeat("a", 150) + s.word("ac", 10) })
	matching := func(name, pattern string) func() {
		call := newCall(b, resolve(b, name, text, text), nil, nearMisses, constantOf(text, pattern))
		return func() { call() }
	}
	for _, c := range []struct {
		label string
		call  func()
	}{{"field as bigint", usedMemory(b)}, {"like near misses", matching("~~", "%a_a_a_b%")}, {"regex near misses", matching("~", "a.a.a.b")}} {
		b.Run(c.label, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.call()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BlockRows), "ns/row")
		})
	}
}
