package regex

import (
	"errors"
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

var seed = flag.Uint64("seed", 1, "seed for patterns and texts")

func unpaced(int) error { return nil }

func compile(t testing.TB, pattern string) *Regexp {
	t.Helper()
	re, err := Compile(pattern, Options{}, unpaced)
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	return re
}

// A generator makes well-formed patterns from lists of atoms and quantifiers.
type generator struct {
	*rand.Rand
	atoms, constraints, quantifiers string
}

func (g generator) oneOf(list string) string {
	choices := strings.Split(list, " ")
	return choices[g.IntN(len(choices))]
}

func (g generator) pattern(depth int) (pattern string) {
	for range g.IntN(4) + depth/2 {
		switch n := g.IntN(12); {
		case n == 0:
			pattern += g.oneOf(g.constraints)
		case n < 5 && depth > 0:
			pattern += g.oneOf("( ( (?:") + g.pattern(depth-1) + ")" + g.oneOf(g.quantifiers)
		default:
			pattern += g.oneOf(g.atoms) + g.oneOf(g.quantifiers)
		}
	}
	if g.IntN(5) == 0 {
		pattern += "|" + g.pattern(depth/2)
	}
	return pattern
}

func (g generator) text(alphabet string, most int) string {
	letters, text := []rune(alphabet), make([]rune, g.IntN(most+1))
	for i := range text {
		text[i] = letters[g.IntN(len(letters))]
	}
	return string(text)
}

func TestGreedyMatchesAgreeWithGo(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 0)), "a a b é . [ab] [^a]", "^ $", "   * + ? {2} {0,2} {2,}"}
	for range 2000 {
		pattern := g.pattern(2)
		re, model := compile(t, pattern), regexp.MustCompile(pattern)
		model.Longest()
		for range 10 {
			text := g.text("aabé", 10)
			re.Search(text, 0)
			got, found := re.Next()
			matches, _ := re.Matches(text)
			if want := model.FindStringIndex(text); found != (want != nil) || matches != found || found && got != (Span{want[0], want[1]}) {
				t.Fatalf("-seed=%d: %s in %q gave %v, %v, %v; want %v", *seed, pattern, text, got, found, matches, want)
			}
		}
	}
}

// The pattern has 2^20 states, so they are forgotten many times.
func TestStatesAreBounded(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	re := compile(t, "a[ab]{20}$")
	for range 10 {
		text := g.text("ab", 10_000) + "abbbbbbbbbbbbbbbbbbbbbb"[:20+g.IntN(3)]
		if got, _ := re.Matches(text); got != (text[max(len(text)-21, 0)] == 'a' && len(text) > 20) {
			t.Fatalf("got %v for a text that ends in %s", got, text[len(text)-21:])
		}
		if states := len(re.anywhere.states); states > maxCached/1000 {
			t.Fatalf("%d states are kept", states)
		}
	}
}

func TestAutomataAreBounded(t *testing.T) {
	const groups = 30
	re := compile(t, strings.Repeat("(a?)", groups)+"(?:(?:b{255}){100})?")
	re.Search(strings.Repeat("a", groups-1), 0)
	re.Next()
	spans, err := re.Submatches()
	if err != nil || spans[3] != (Span{2, 3}) || spans[groups] != (Span{groups - 1, groups - 1}) {
		t.Fatal(spans, err)
	}
	instructions := 0
	for _, a := range re.automata {
		instructions += len(a.program)
	}
	if instructions > maxKept+2*maxSize {
		t.Errorf("%d instructions are kept", instructions)
	}
}

func TestSearchStopsWhenPaceFails(t *testing.T) {
	stop, total := errors.New("stop"), 0
	re, err := Compile("(a|b)*[cd]", Options{}, func(work int) error {
		if total += work; total > scanStretch {
			return stop
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := re.Matches(strings.Repeat("ab", 20*scanStretch)); !errors.Is(err, stop) || total > 3*scanStretch {
		t.Fatalf("got %v after %d bytes", err, total)
	}
}

func TestRefusals(t *testing.T) {
	for pattern, code := range map[string]sqlerr.Code{
		`(a)\1`: sqlerr.FeatureNotSupported, "a(?=b)": sqlerr.FeatureNotSupported, "(?<!a)b": sqlerr.FeatureNotSupported,
		"(?b)a": sqlerr.FeatureNotSupported, "[[.space.]]": sqlerr.FeatureNotSupported,
		"((a{255}){255}){255}":                                   sqlerr.InvalidRegularExpression,
		strings.Repeat("(?:", 100_000):                           sqlerr.InvalidRegularExpression,
		strings.Repeat("(", 40) + "a" + strings.Repeat(")+", 40): sqlerr.InvalidRegularExpression,
	} {
		if _, err := Compile(pattern, Options{}, unpaced); !sqlerr.Is(err, code) {
			t.Errorf("%.40s gave %v", pattern, err)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)^(\w+?)[^[:digit:]]{1,2}(a|b)*\M`, "Hello ab")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
		re, err := Compile(strings.ToValidUTF8(strings.ReplaceAll(pattern, "\x00", ""), ""), Options{}, unpaced)
		if err != nil {
			return
		}
		matches, _ := re.Matches(text)
		re.Search(text, 0)
		match, found := re.Next()
		if found != matches {
			t.Fatalf("Next gave %v, and Matches %v", found, matches)
		}
		if found {
			groups, _ := re.Submatches()
			for _, g := range groups {
				if g.Start >= 0 && (g.Start < match.Start || g.End < g.Start || g.End > match.End) {
					t.Fatalf("the groups are %v", groups)
				}
			}
		}
	})
}

func BenchmarkMatches(b *testing.B) {
	const pattern = `[a-z]+[0-9]{3}[.](com|org)`
	text := strings.Repeat("https://www.example12.com/path?query=1 ", 4)
	b.Run("regex", func(b *testing.B) {
		re := compile(b, pattern)
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			_, _ = re.Matches(text)
		}
	})
	b.Run("standard library", func(b *testing.B) {
		re := regexp.MustCompile(pattern)
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			re.MatchString(text)
		}
	})
}
