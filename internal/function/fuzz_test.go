package function

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// FuzzArguments reaches the little languages: patterns of dates and numbers, format, SIMILAR TO, encodings, units, zones and paths.
func FuzzArguments(f *testing.F) {
	const separator = "\x1f"
	funcs, s := map[string][]*Func{}, sampler{rand.New(rand.NewPCG(1, 2))}
	for _, fn := range allFuncs(f) {
		if !slices.ContainsFunc(fn.Args, func(t types.Type) bool { return t.Class() == types.StringClass }) {
			continue
		}
		if overload := len(funcs[fn.Name]); overload < 2 {
			f.Add(fn.Name, uint8(overload), strings.Join(s.arguments(fn), separator))
		}
		funcs[fn.Name] = append(funcs[fn.Name], fn)
	}
	zone := zoneNamed(f, "Australia/Lord_Howe")
	f.Fuzz(func(t *testing.T, name string, overload uint8, joined string) {
		if funcs[name] == nil || !utf8.ValidString(joined) || strings.Contains(joined, "\x00") {
			return
		}
		fn, texts := funcs[name][int(overload)%len(funcs[name])], strings.Split(joined, separator)
		args := make([]*vector.Vector, len(fn.Args))
		for i, typ := range fn.Args {
			var err error
			if text := texts[i%len(texts)]; text == null && fn.SeesNulls {
				args[i] = vector.Null(typ)
			} else if args[i], err = format.ParseValue(typ, zone, text); err != nil {
				return
			}
		}
		fuzztest.Frugal(t, len(joined))
		env, result := &Env{Zone: zone, Scratch: memory.ScratchOf(1 << 20)}, new(vector.Vector)
		kernel, err := fn.Prepare(Site{Env: env, Args: fn.Args, Result: fn.Result, Consts: args})
		if result.Reset(fn.Result, 1); err == nil {
			err = kernel(result, args)
		}
		if fuzztest.NoBug(t, err); err != nil || result.IsNull(0) {
			return
		}
		printed := string(format.TextPrinter(fn.Result, zone)(nil, result, 0))
		if _, err := format.ParseValue(fn.Result, zone, printed); err != nil || !utf8.ValidString(printed) || strings.Contains(printed, "\x00") {
			t.Fatalf("%s of %q gave %.200q, which is no %s: %v", spell(name, fn.Args), texts, printed, fn.Result, err)
		}
	})
}

func FuzzLike(f *testing.F) {
	f.Add("a fairly long text, été and more", `%long_t%\,%_té%`)
	like := resolve(f, "~~", text, text)
	f.Fuzz(func(t *testing.T, s, pattern string) {
		if both := s + " " + pattern; !utf8.ValidString(both) || strings.Contains(both, "\x00") || s == null || pattern == null {
			return
		}
		model, escaped := "", false
		for _, r := range pattern {
			wildcard, isWild := map[rune]string{'%': ".*", '_': ".", '\\': ""}[r]
			if isWild && !escaped {
				model, escaped = model+wildcard, r == '\\'
			} else {
				model, escaped = model+regexp.QuoteMeta(string(r)), false
			}
		}
		want := fmt.Sprint(regexp.MustCompile("(?s)^" + model + "$").MatchString(s))[:1]
		if got, err := run(t, like, time.UTC, slices.Repeat([][]string{{s, pattern}}, 70), 1); !escaped && (err != nil || got[0] != want || got[69] != want) {
			t.Fatalf("%q LIKE %q gave %v, %v; want %s", s, pattern, got, err, want)
		}
	})
}
