package regex

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	maxCount  = 255 // in a bound, as in PostgreSQL
	maxSize   = 100_000
	maxGroups = 200 // each has automata of its own
	maxDepth  = 200
)

// The reasons for refusing a pattern, in PostgreSQL's words.
const (
	badParentheses = "parentheses () not balanced"
	badBrackets    = "brackets [] not balanced"
	badBraces      = "braces {} not balanced"
	badCount       = "invalid repetition count(s)"
	badQuantifier  = "quantifier operand invalid"
	badEscape      = `invalid escape \ sequence`
	badReference   = "invalid backreference number"
	badRange       = "invalid character range"
	badClass       = "invalid character class"
	badElement     = "invalid collating element"
	badOption      = "invalid embedded option"
	tooComplex     = "regular expression is too complex"
)

// Options are the flags of a pattern. The zero value has PostgreSQL's defaults.
type Options struct {
	anyCase        bool
	expanded       bool // white space and comments are ignored
	stopsAtNewline bool // . and [^x] do not match one
	anchorsAtLines bool
	flavour        rune // the flag b, e or q, if any
}

// Set applies a flag, and reports whether there is one with that letter.
func (o *Options) Set(flag rune) bool {
	switch flag {
	case 'i', 'c':
		o.anyCase = flag == 'i'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'n', 'm', 'p', 'w', 's':
		o.stopsAtNewline, o.anchorsAtLines = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
	case 'b', 'e', 'q':
		o.flavour = flag
	default:
		return false
	}
	return true
}

// A parser keeps its first error, and then has no more input.
type parser struct {
	Options
	rest          string
	groups, depth int
	err           error
}

func parse(pattern string, options Options) (root *node, groups int, err error) {
	p := parser{Options: options, rest: pattern}
	if p.flavour == 'q' && (p.expanded || p.stopsAtNewline || p.anchorsAtLines) {
		p.fail("invalid argument to regex function")
	}
	if p.flavour != 'q' {
		p.prefixes()
	}
	if p.flavour == 'b' || p.flavour == 'e' {
		p.refuse("the flag " + string(p.flavour))
	}
	if root = p.alternatives(); p.rest != "" {
		p.fail(badParentheses)
	}
	return root, p.groups, p.err
}

func (p *parser) stop(err error) {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
}

func (p *parser) fail(reason string) {
	p.stop(sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason))
}

func (p *parser) refuse(feature string) {
	p.stop(sqlerr.Unsupported("%s in a regular expression", feature))
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) peek() rune {
	r, _ := charAt(p.rest, 0, forward)
	return r
}

func (p *parser) take() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

// prefixes reads the options that a pattern may begin with.
func (p *parser) prefixes() {
	if p.accept("***=") {
		p.flavour = 'q'
		return
	}
	p.accept("***:")
	if flags, ok := strings.CutPrefix(p.rest, "(?"); ok && strings.IndexFunc(flags, isAlpha) == 0 {
		for p.rest = flags; !p.accept(")") && p.err == nil; {
			if !p.Set(p.take()) {
				p.fail(badOption)
			}
		}
	}
}

// skipIgnored passes over comments, and white space if the pattern is expanded.
func (p *parser) skipIgnored() {
	for p.flavour != 'q' {
		switch {
		case p.expanded && unicode.IsSpace(p.peek()):
			p.take()
		case p.expanded && p.accept("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.accept("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		default:
			return
		}
	}
}

func (p *parser) alternatives() *node {
	first := p.branch()
	if p.peek() != '|' {
		return first
	}
	n := join(choice, longest, first)
	for p.accept("|") {
		n.add(p.branch())
		p.limit(n.size)
	}
	return n
}

func (p *parser) limit(size int) {
	if size > maxSize || p.groups > maxGroups || p.depth > maxDepth {
		p.fail(tooComplex)
	}
}

func (p *parser) branch() *node {
	var atoms []*node
	size := 0
	for p.skipIgnored(); p.rest != "" && (p.flavour == 'q' || p.peek() != '|' && p.peek() != ')'); p.skipIgnored() {
		var atom *node
		if p.flavour == 'q' {
			atom = p.literal(p.take())
		} else if atom = p.atom(); atom.op != constraint {
			atom = p.quantified(atom)
		}
		atoms, size = append(atoms, atom), size+atom.size+1
		p.limit(size)
	}
	return concatenate(atoms)
}

// acceptBound consumes a brace that opens a bound. Any other is a plain character.
func (p *parser) acceptBound() bool {
	before := p.rest
	if p.accept("{") {
		if p.skipIgnored(); isDigit(p.peek()) {
			return true
		}
	}
	p.rest = before
	return false
}

func (p *parser) quantified(atom *node) *node {
	least, most, exact := 0, unbounded, false
	switch p.skipIgnored(); {
	case p.accept("*"):
	case p.accept("+"):
		least = 1
	case p.accept("?"):
		most = 1
	case p.acceptBound():
		least, most, exact = p.bound()
	default:
		return atom
	}
	prefers := longest
	if p.accept("?") {
		prefers = shortest
	}
	if exact {
		prefers = indifferent
	}
	return repeated(atom, least, most, prefers)
}

func (p *parser) bound() (least, most int, exact bool) {
	least = p.count()
	if most, exact = least, !p.accept(","); !exact {
		most = p.count()
	}
	switch {
	case p.rest == "":
		p.fail(badBraces)
	case !p.accept("}") || max(least, most) > maxCount || most != unbounded && most < least:
		p.fail(badCount)
	}
	return least, most, exact
}

func (p *parser) count() int {
	n := unbounded
	for p.skipIgnored(); isDigit(p.peek()); p.skipIgnored() {
		n = min(max(n, 0)*10+int(p.take()-'0'), maxCount+1)
	}
	return n
}

func (p *parser) atom() *node {
	switch {
	case p.accept("*") || p.accept("+") || p.accept("?") || p.acceptBound():
		p.fail(badQuantifier)
	case p.accept("(?=") || p.accept("(?!") || p.accept("(?<=") || p.accept("(?<!"):
		p.refuse("look-ahead or look-behind")
	case p.accept("(?:"):
		return p.enclosed(&node{op: group, index: unreported})
	case p.accept("("):
		p.groups++
		return p.enclosed(&node{op: group, index: p.groups, captures: true})
	case p.accept("[[:<:]]"):
		return &node{op: constraint, char: 'm'}
	case p.accept("[[:>:]]"):
		return &node{op: constraint, char: 'M'}
	case p.accept("["):
		return p.bracket()
	case p.accept("."):
		return p.complement(func(rune) bool { return false })
	case p.accept(`\`):
		return p.escape()
	}
	r := p.take()
	if r != '^' && r != '$' {
		return p.literal(r)
	}
	if !p.anchorsAtLines {
		r = map[rune]rune{'^': 'A', '$': 'Z'}[r]
	}
	return &node{op: constraint, char: r}
}

// enclosed reads up to a closing parenthesis, into a group.
func (p *parser) enclosed(n *node) *node {
	p.depth++
	p.limit(0)
	n.add(p.alternatives())
	if p.depth--; !p.accept(")") {
		p.fail(badParentheses)
	}
	return n
}

func (p *parser) literal(r rune) *node {
	if lower, upper := unicode.ToLower(r), unicode.ToUpper(r); p.anyCase && lower != upper {
		return &node{op: class, has: func(c rune) bool { return c == lower || c == upper }}
	}
	return &node{op: literal, char: r}
}

// escape reads what follows a backslash.
func (p *parser) escape() *node {
	if strings.ContainsRune("AZmMyY", p.peek()) {
		return &node{op: constraint, char: p.take()}
	}
	if has := p.classEscape(); has != nil {
		return &node{op: class, has: has}
	}
	if n := p.reference(); n > p.groups {
		p.fail(badReference)
	} else if n > 0 {
		p.refuse("a back-reference")
	}
	return p.literal(p.characterEscape())
}

// reference returns the number of the group that the digits after a backslash name, or 0 if they are octal.
func (p *parser) reference() int {
	ahead := *p
	n, digits := ahead.digits(10, maxCount)
	if p.peek() == '0' || digits > 1 && int(n) > p.groups {
		return 0
	}
	return int(n)
}

func (p *parser) digits(base, most int) (value rune, count int) {
	for ; count < most; count++ {
		digit := strings.IndexRune("0123456789abcdef"[:base], unicode.ToLower(p.peek()))
		if digit < 0 || base == 8 && value > 0o37 {
			break
		}
		p.take()
		value = min(value*rune(base)+rune(digit), unicode.MaxRune+1)
	}
	return value, count
}

func (p *parser) characterEscape() rune {
	base, least, most := 16, 1, maxCount
	switch r := p.peek(); {
	case p.accept("u"):
		least, most = 4, 4
	case p.accept("U"):
		least, most = 8, 8
	case p.accept("x"):
	case isDigit(r):
		base, most = 8, 3
	case len(p.rest) > 1 && p.accept("c"):
		return p.take() & 0o37
	case strings.ContainsRune("abBefnrtv", r):
		return rune("\a\b\\\x1b\f\n\r\t\v"[strings.IndexRune("abBefnrtv", p.take())])
	case p.rest == "" || r < utf8.RuneSelf && isAlpha(r):
		p.fail(badEscape)
	default:
		return p.take()
	}
	r, count := p.digits(base, most)
	if count < least {
		p.fail(badEscape)
	}
	return r
}
