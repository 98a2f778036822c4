package function

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	texts.register("~~", "`LIKE`: in the pattern, `%` matches any text, `_` one character, and `\\` makes the next one plain.",
		example{"'millrace' LIKE 'm_ll%'", "t"}, liking(likeLoop))
	texts.register("~~*", "`ILIKE`: `LIKE` without regard to case.", example{"'Millrace' ILIKE 'mILL%'", "t"}, liking(likeLoopInAnyCase))
	texts.register("like_escape", "Rewrites a pattern that has another escape character, as `LIKE ... ESCAPE` does.",
		example{"like_escape('100!%', '!')", `100\%`},
		takes(text, text).prepares(text, building(appendLikeEscape)))
}

var errLongEscape = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").WithHint("Escape string must be empty or one character.")

// A pattern is what stands between the % signs of a LIKE pattern. Each segment has a fixed number of characters,
// so the earliest match of one is never worse than a later match, and there is no need to backtrack.
type pattern []segment

type segment []piece

// A piece matches its text, then any skip characters.
type piece struct {
	text string
	skip int
}

// compilePattern reports whether source ends in a lone backslash, which it then takes for "_%".
func compilePattern(source string) (p pattern, dangling bool) {
	var literal []byte
	var current segment
	skip := 0
	endPiece := func() {
		current = append(current, piece{string(literal), skip})
		literal, skip = literal[:0], 0
	}
	endSegment := func() {
		endPiece()
		p, current = append(p, current), nil
	}
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '%':
			endSegment()
		case c == '_':
			skip++
		case c == '\\' && i == len(source)-1:
			skip, dangling = skip+1, true
			endSegment()
		default:
			if c == '\\' {
				i++
			}
			if skip > 0 {
				endPiece()
			}
			literal = append(literal, source[i])
		}
	}
	endSegment()
	return p, dangling
}

// matcher returns a function that reports whether all of a text matches p.
func (p pattern) matcher(pace *pacer) func(s string) (bool, error) {
	var finders []*finder
	for i := 1; i < len(p)-1; i++ {
		finders = append(finders, newFinder(p[i]))
	}
	return func(s string) (bool, error) {
		err := pace.spend(len(s))
		s, ok := p[0].cutPrefix(s)
		if !ok || len(p) == 1 {
			return ok && s == "", err
		}
		s, ok = p[len(p)-1].cutSuffix(s)
		for i := 0; ok && err == nil && i < len(finders); i++ {
			s, ok, err = finders[i].cutFirst(s, pace)
		}
		return ok, err
	}
}

func (g segment) cutPrefix(s string) (rest string, ok bool) {
	for _, p := range g {
		if s, ok = strings.CutPrefix(s, p.text); !ok {
			return "", false
		}
		for range p.skip {
			_, size := utf8.DecodeRuneInString(s)
			if s = s[size:]; size == 0 {
				return "", false
			}
		}
	}
	return s, true
}

func (g segment) cutSuffix(s string) (rest string, ok bool) {
	for i := len(g) - 1; i >= 0; i-- {
		for range g[i].skip {
			_, size := utf8.DecodeLastRuneInString(s)
			if s = s[:len(s)-size]; size == 0 {
				return "", false
			}
		}
		if s, ok = strings.CutSuffix(s, g[i].text); !ok {
			return "", false
		}
	}
	return s, true
}

// texts returns the segments' texts, unless the pattern has an underscore.
func (p pattern) texts() []string {
	all := make([]string, len(p))
	for i, g := range p {
		if g[0].skip > 0 {
			return nil
		}
		all[i] = g[0].text
	}
	return all
}

// probe returns one for the longest plain text in p that has no unfit character.
func (p pattern) probe(mask byte, unfit func(rune) bool) *kernel.Probe {
	longest := ""
	for _, piece := range slices.Concat(p...) {
		for part := range strings.FieldsFuncSeq(piece.text, unfit) {
			if len(part) > len(longest) {
				longest = part
			}
		}
	}
	return probeFor(longest, mask)
}

// likeLoop returns a loop that is specialised for the usual shapes of pattern.
func likeLoop(source string, pace *pacer) func(dst []int64, xs []string) error {
	p, dangling := compilePattern(source)
	probe := p.probe(everyBit, func(rune) bool { return false })
	switch t := p.texts(); {
	case len(t) == 2:
		prefix, suffix := t[0], t[1]
		return func(dst []int64, xs []string) error {
			for i, s := range xs {
				dst[i] = bit(strings.HasPrefix(s, prefix) && (suffix == "" || strings.HasSuffix(s[len(prefix):], suffix)))
			}
			return nil
		}
	case len(t) == 3 && t[0] == "" && t[2] == "":
		return func(dst []int64, xs []string) error {
			clear(dst[:len(xs)])
			for i := range candidates(xs, probe) {
				dst[i] = bit(strings.Contains(xs[i], t[1]))
				if err := pace.spend(len(xs[i])); err != nil {
					return err
				}
			}
			return nil
		}
	}
	matches := p.matcher(pace)
	return func(dst []int64, xs []string) error {
		clear(dst[:len(xs)])
		for i := range candidates(xs, probe) {
			found, err := matches(xs[i])
			if err != nil {
				return err
			}
			if dst[i] = bit(found); dangling && dst[i] != 0 {
				return sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
			}
		}
		return nil
	}
}

// maxWildcards bounds the size of a compiled pattern, in which each may take 500 bytes.
const maxWildcards = 10_000

func checkWildcards(source string) error {
	wildcards := 0
	for i := 0; i < len(source) && wildcards <= maxWildcards; i++ {
		switch source[i] {
		case '\\':
			i++
		case '%', '_':
			wildcards++
		}
	}
	if wildcards > maxWildcards {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "LIKE pattern has more than %d wildcards", maxWildcards)
	}
	return nil
}

// liking returns the overload that runs a loop for each pattern.
func liking(compile func(source string, pace *pacer) func(dst []int64, xs []string) error) []*Func {
	return takes(text, text).prepares(boolean, func(site Site) Kernel {
		pace := newPacer(site)
		return keyed(site, 1, func(source string) (stretch, error) {
			if err := checkWildcards(source); err != nil {
				return nil, err
			}
			return onArgument(0, compile(source, pace)), nil
		}).kernel
	})
}

func likeLoopInAnyCase(source string, pace *pacer) func(dst []int64, xs []string) error {
	source = strings.Map(unicode.ToLower, source)
	loop := likeLoop(source, pace)
	compiled, _ := compilePattern(source)
	// The Kelvin sign and a dotted capital I have ASCII letters as their lower case.
	probe := compiled.probe(eitherCase, func(r rune) bool { return r >= utf8.RuneSelf || r == 'k' || r == 'i' })
	var buffer []byte
	var lowered [1]string
	return func(dst []int64, xs []string) error {
		clear(dst)
		for i := range candidates(xs, probe) {
			buffer = lowerCase.append(buffer[:0], xs[i])
			lowered[0] = vector.AsString(buffer)
			if err := cmp.Or(pace.spend(len(buffer)), loop(dst[i:], lowered[:])); err != nil {
				return err
			}
		}
		return nil
	}
}

func appendLikeEscape(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	source, escape := args[0].Strings[row], args[1].Strings[row]
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errLongEscape
	}
	escaped := false
	for _, c := range source {
		escapes := !escaped && string(c) == escape
		if escapes || !escaped && c == '\\' {
			dst = append(dst, '\\')
		}
		if escaped = escapes; !escapes {
			dst = utf8.AppendRune(dst, c)
		}
	}
	return dst, nil
}
