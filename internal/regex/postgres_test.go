//go:build services

package regex

import (
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var cases = flag.Int("cases", 5000, "patterns of each sort")

// marked replaces each match with itself and its first groups, in brackets.
func marked(pattern, text string) (string, error) {
	re, err := Compile(pattern, Options{}, unpaced)
	if err != nil {
		return err.Error(), err
	}
	result, copied := "", 0
	re.Search(text, 0)
	for match, found := re.Next(); found; match, found = re.Next() {
		result, copied = result+text[copied:match.Start], match.End
		groups, _ := re.Submatches()
		for i := range 5 {
			if result += "<"; i < len(groups) && groups[i].Start >= 0 {
				result += text[groups[i].Start:groups[i].End]
			}
			result += ">"
		}
	}
	return result + text[copied:], nil
}

func compareWithPostgres(t *testing.T, next func() (pattern, text string)) {
	t.Helper()
	conn := pgtest.Connect(t)
	if _, err := conn.Exec(t.Context(), `CREATE FUNCTION pg_temp.marked(p text, s text) RETURNS text LANGUAGE plpgsql AS $$
		BEGIN RETURN regexp_replace(s COLLATE pg_c_utf8, p, '<\&><\1><\2><\3><\4>', 'g');
		EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$`); err != nil {
		t.Fatal(err)
	}
	patterns, texts := make([]string, *cases), make([]string, *cases)
	for i := range patterns {
		patterns[i], texts[i] = next()
	}
	var answers []string
	const query = "SELECT array_agg(pg_temp.marked(p, s) ORDER BY n) FROM unnest($1::text[], $2::text[]) WITH ORDINALITY u(p, s, n)"
	if err := conn.QueryRow(t.Context(), query, patterns, texts).Scan(&answers); err != nil {
		t.Fatal(err)
	}
	for i, want := range answers {
		got, err := marked(patterns[i], texts[i])
		// Of a pattern with two mistakes, either may be reported.
		bothRefuse := err != nil && strings.HasPrefix(want, "invalid regular expression: ")
		if got != want && !bothRefuse && !sqlerr.Is(err, sqlerr.FeatureNotSupported) && !strings.HasSuffix(want, tooComplex) {
			t.Errorf("-seed=%d: %q in %q\n got %q\nwant %q", *seed, patterns[i], texts[i], got, want)
		}
	}
}

func TestGroupsAgreeWithPostgres(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 0)), `a a a b é . [ab] [^a] \w \W`, `^ $ \m \M \y \Y \A \Z`, "     * * + + ? *? +? ?? {2} {0} {0,2} {1,2}? {2,} {1,1}?"}
	compareWithPostgres(t, func() (string, string) {
		return g.oneOf("     (?n) (?i) (?w) (?p)") + g.pattern(2), g.text("aaaabbéÉ \n", 8)
	})
}

func TestSyntaxAgreesWithPostgres(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	compareWithPostgres(t, func() (pattern, text string) {
		pattern = g.oneOf("      (?x) (?i) (?q) ***= ***: (?z) [ [")
		for range g.IntN(7) {
			pattern += g.oneOf(`a a b A é 1 2 - - , [ ] ] [^ ( ) { } {1 * ? + | ^ $ . # \ \ \d \S \x61 \141 \u00e9 \cA \B \0 [:alpha:] [:x:] [.a.] [=a=] (?: (?#` + " \t \n")
		}
		return pattern, g.text("aabAé12-,[]{}\\ \t", 8)
	})
}

func TestClassesAgreeWithPostgres(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	compareWithPostgres(t, func() (string, string) {
		class := "[[:" + g.oneOf("alpha digit alnum word space cntrl graph ascii blank lower upper print punct xdigit") + ":]]"
		return g.oneOf(" (?i)") + g.oneOf(class+" "+class+" k s σ ς ǅ İ [j-t] [α-ω]"), g.text("aKkSZ5_$~ \t\v\x01\x7f\u0085\u00a0\u00ad\u2028\u3000ªß€٣ⅧⒶǅǆǄσςΣſ\u212aİıi中ा😀\ue000", 12)
	})
}
