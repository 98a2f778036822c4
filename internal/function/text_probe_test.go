package function

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestAdjoiningStringsGiveTheAnswersOfSeparateOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string, most int) string {
		letters, out := []rune(alphabet), make([]rune, r.IntN(most+1))
		for i := range out {
			out[i] = letters[r.IntN(len(letters))]
		}
		return string(out)
	}
	run := func(name string, xs []string, pattern ...string) []int64 {
		args, site := []*vector.Vector{new(vector.Vector)}, Site{Args: []types.Type{text.Type()}}
		vector.SetValues(args[0], text.Type(), xs, nil)
		for _, p := range pattern {
			args, site.Args = append(args, vector.Of(text.Type(), slices.Repeat([]string{p}, len(xs))...)), append(site.Args, text.Type())
		}
		f, _ := Resolve(name, site.Args)
		kernel, _ := f.Prepare(site)
		var dst vector.Vector
		dst.Reset(f.Result, len(xs))
		if err := kernel(&dst, args); err != nil {
			t.Fatal(err)
		}
		return dst.Ints
	}
	for range 300 {
		alphabet := []string{"abcAB", "abkiK", "abcabcabcé\u212aİ€"}[r.IntN(3)]
		var xs []string
		for range 3 {
			for all := word(alphabet, 300); all != ""; {
				head, tail := cutChars(all, r.Int64N(20))
				xs, all = append(xs, head), tail
			}
		}
		for i, length := range run("length", xs) {
			if length != int64(utf8.RuneCountInString(xs[i])) {
				t.Fatalf("length(%q) = %d", xs[i], length)
			}
		}
		like := "%" + word("abckié%_", 4) + word("%", 1)
		for name, pattern := range map[string]string{"~~": like, "~~*": like, "!~": strings.ReplaceAll(like[1:], "%", ".*")} {
			for i, got := range run(name, xs, pattern) {
				if want := run(name, xs[i:i+1], pattern)[0]; got != want {
					t.Fatalf("%q %s %q is %d among others, and %d alone", xs[i], name, pattern, got, want)
				}
			}
		}
	}
}
