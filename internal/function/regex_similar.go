package function

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	patterns.register("similar_to_escape", "The regular expression that `SIMILAR TO` matches for a pattern, and perhaps an escape character.",
		example{"'abc' SIMILAR TO '(a|b)%'", "t"}, withOptional(text, building(appendSimilar), 1, text, text))
	patterns.register("substring", "What matches the part of a `SIMILAR TO` pattern between two escaped quotes.",
		example{`substring('millrace' SIMILAR '%#"r_c#"_' ESCAPE '#')`, "rac"}, takes(text, text, text).prepares(text, substringSimilar))
}

func substringSimilar(site Site) Kernel {
	var pattern vector.Vector
	translate := building(appendSimilar)(site)
	site.Args = site.Args[:2]
	extract := regexFunction(text, (*search).firstGroup, 2)[0]
	kernel, _ := extract.Prepare(site) // it compiles nothing yet, so it cannot fail
	return func(dst *vector.Vector, args []*vector.Vector) error {
		pattern.Reset(text.Type(), dst.Len)
		if err := translate(&pattern, args[1:]); err != nil {
			return err
		}
		return kernel(dst, []*vector.Vector{args[0], &pattern})
	}
}

// appendSimilar gives the very text that PostgreSQL does.
func appendSimilar(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	escape := `\`
	if len(args) > 1 {
		escape = args[1].Strings[row]
	}
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errLongEscape
	}
	// The parts before and after the quotes take as little as they can, and the one between them as much.
	quotes := []string{"){1,1}?(", "){1,1}(?:"}
	var class bracketTracker
	escaped := false
	dst = append(dst, "^(?:"...)
	for _, c := range args[0].Strings[row] {
		switch {
		case escaped && c == '"' && class.depth == 0:
			if len(quotes) == 0 {
				return nil, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, quotes, escaped = append(dst, quotes[0]...), quotes[1:], false
		case escaped:
			dst, escaped, class.hasMember = utf8.AppendRune(append(dst, '\\'), c), false, true
		case string(c) == escape:
			escaped = true
		case class.depth > 0 || c == '[':
			if class.see(c); c == '\\' {
				dst = append(dst, '\\')
			}
			dst = utf8.AppendRune(dst, c)
		case strings.ContainsRune(`%_(\.^$`, c):
			dst = append(dst, [...]string{".*", ".", "(?:", `\\`, `\.`, `\^`, `\$`}[strings.IndexRune(`%_(\.^$`, c)]...)
		default:
			dst = utf8.AppendRune(dst, c)
		}
	}
	return append(dst, ")$"...), nil
}

// A bracketTracker finds the end of a character class, which can begin with ] or ^] and hold [:names:].
type bracketTracker struct {
	depth              int
	negated, hasMember bool
}

func (b *bracketTracker) see(c rune) {
	switch {
	case b.depth == 0:
		*b = bracketTracker{depth: 1}
	case c == ']' && b.hasMember:
		b.depth--
	case c == '^' && !b.negated:
		b.negated = true
	default:
		b.depth, b.hasMember = b.depth+int(bit(c == '[')), true
	}
}
