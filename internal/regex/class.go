package regex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// classes are those of the collation pg_c_utf8.
var classes = map[string]func(rune) bool{
	"alpha":  isAlpha,
	"digit":  isDigit,
	"alnum":  IsAlphanumeric,
	"word":   isWord,
	"space":  unicode.IsSpace,
	"cntrl":  unicode.IsControl,
	"graph":  isGraphic,
	"ascii":  func(r rune) bool { return r < utf8.RuneSelf },
	"blank":  func(r rune) bool { return r == ' ' || r == '\t' },
	"lower":  func(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Other_Lowercase) },
	"upper":  func(r rune) bool { return unicode.In(r, unicode.Lu, unicode.Other_Uppercase) },
	"print":  func(r rune) bool { return isGraphic(r) || unicode.Is(unicode.Zs, r) },
	"punct":  func(r rune) bool { return unicode.In(r, unicode.P, unicode.S) && !isAlpha(r) },
	"xdigit": func(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) },
}

// IsAlphanumeric reports whether r is in [[:alnum:]]: a letter of any script, or an ASCII digit.
func IsAlphanumeric(r rune) bool { return isDigit(r) || isAlpha(r) }

func isAlpha(r rune) bool {
	return unicode.IsLetter(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWord(r rune) bool { return r == '_' || IsAlphanumeric(r) }

func isGraphic(r rune) bool {
	return (unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co)) && !unicode.IsSpace(r)
}

// classEscape reads the letter of \d, \s, \w or a complement of one, if that is next.
func (p *parser) classEscape() func(rune) bool {
	i := strings.IndexRune("dswDSW", p.peek())
	if i < 0 {
		return nil
	}
	has := [...]func(rune) bool{isDigit, unicode.IsSpace, isWord}[i%3]
	if unicode.IsLower(p.take()) {
		return has
	}
	return func(r rune) bool { return !has(r) }
}

func (p *parser) complement(has func(rune) bool) *node {
	stopsAtNewline := p.stopsAtNewline
	return &node{op: class, has: func(r rune) bool { return !has(r) && (r != '\n' || !stopsAtNewline) }}
}

// bracket reads what follows an opening bracket.
func (p *parser) bracket() *node {
	negated := p.accept("^")
	var members []func(rune) bool
	for p.err == nil && (len(members) == 0 || !p.accept("]")) {
		if len(members) > 0 && p.atRange() {
			p.fail(badRange)
		}
		members = append(members, p.member())
		p.limit(len(members))
	}
	n := &node{op: class, has: func(r rune) bool {
		return slices.ContainsFunc(members, func(has func(rune) bool) bool { return has(r) })
	}}
	if negated {
		n = p.complement(n.has)
	}
	n.size = len(members) / 8 // testing one costs far less than an instruction
	return n
}

func (p *parser) atRange() bool { return p.peek() == '-' && !strings.HasPrefix(p.rest, "-]") }

func (p *parser) member() func(rune) bool {
	low, has := p.element()
	if has != nil {
		return has
	}
	high := low
	if p.atRange() {
		p.take()
		if high, has = p.element(); has != nil || high < low {
			p.fail(badRange)
		}
	}
	return p.between(low, high)
}

func (p *parser) between(low, high rune) func(rune) bool {
	anyCase := p.anyCase
	return func(r rune) bool {
		if low <= r && r <= high {
			return true
		}
		for c := unicode.SimpleFold(r); anyCase && c != r; c = unicode.SimpleFold(c) {
			if low <= c && c <= high && (unicode.ToLower(c) == r || unicode.ToUpper(c) == r) {
				return true
			}
		}
		return false
	}
}

// element reads a character or a class within brackets.
func (p *parser) element() (r rune, has func(rune) bool) {
	switch {
	case p.rest == "":
		p.fail(badBrackets)
	case p.accept("[:"):
		name := p.until(":]")
		if p.anyCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if has = classes[name]; has == nil {
			p.fail(badClass)
		}
	case p.accept("[."):
		r = p.collatingElement(".]")
	case p.accept("[="):
		r = p.collatingElement("=]")
		has = p.between(r, r)
	case !p.accept(`\`):
		r = p.take()
	case p.reference() > 0:
		p.fail(badEscape)
	default:
		if has = p.classEscape(); has == nil {
			r = p.characterEscape()
		}
	}
	return r, has
}

func (p *parser) until(closer string) (name string) {
	name, rest, found := strings.Cut(p.rest, closer)
	if p.rest = rest; !found {
		p.fail(badBrackets)
	}
	return name
}

func (p *parser) collatingElement(closer string) rune {
	name := p.until(closer)
	r, size := utf8.DecodeRuneInString(name)
	if name == "" {
		p.fail(badElement)
	} else if size < len(name) {
		p.refuse("a named collating element")
	}
	return r
}
