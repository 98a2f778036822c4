package regex

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

// sharedSyntax means the same here and in Go. Lazy quantifiers, flags and escapes do not.
var sharedSyntax = regexp.MustCompile(`^([abé.^$|(]|([abé.)]|\[\^?[abé]+\])([*+?]|\{\d(,\d?)?\})?)*$`)

func FuzzAgreesWithGo(f *testing.F) {
	f.Add(`^(a|[^b]é+)*b{1,2}.?$`, "aaéébb")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		model, err := regexp.Compile("(?s)" + pattern)
		if err != nil || !sharedSyntax.MatchString(pattern) || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		re, err := Compile(pattern, Options{}, unpaced)
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		model.Longest()
		re.Search(text, 0)
		got, found := re.Next()
		if want := model.FindStringIndex(text); found != (want != nil) || found && got != (Span{want[0], want[1]}) {
			t.Fatalf("%s in %q gave %v, %v; want %v", pattern, text, got, found, want)
		}
	})
}
