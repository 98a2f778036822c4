package jsonb

import (
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Parse appends the value that a JSON text in valid UTF-8 stands for. It does not retain text.
func Parse(dst []byte, text string) ([]byte, error) {
	p := parsers.Get().(*parser)
	p.rest = text
	value, err := p.document()
	dst, p.rest = append(dst, value...), ""
	parsers.Put(p)
	return dst, err
}

type parser struct {
	Builder
	rest string
}

func (p *parser) document() ([]byte, error) {
	p.Reset()
	if err := p.value(); err != nil {
		return nil, err
	}
	if p.peek(); p.rest != "" {
		return nil, p.expected("end of input")
	}
	return p.Finish()
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.rest != ""; p.rest = p.rest[1:] {
		if c := p.rest[0]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) value() error {
	switch c := p.peek(); {
	case p.full:
		return errTooLarge
	case c == '"':
		p.start(tag(String, 0))
		return p.characters()
	case c == '[':
		return p.container(Array, ']')
	case c == '{':
		return p.container(Object, '}')
	case c == '-' || isDigit(c):
		return p.number()
	}
	word := p.rest[:skipWord(p.rest, 0)]
	switch word {
	case "null":
		p.Null()
	case "true", "false":
		p.Bool(word == "true")
	default:
		return p.expected("JSON value")
	}
	p.rest = p.rest[len(word):]
	return nil
}

func (p *parser) container(kind Kind, closer byte) error {
	if len(p.open) == MaxDepth {
		return errTooDeep
	}
	p.rest = p.rest[1:]
	p.Begin(kind)
	for first := true; !p.accept(closer); first = false {
		if !first && !p.accept(',') {
			return p.expected(`"," or "` + string(closer) + `"`)
		}
		if kind == Object {
			if err := p.key(first); err != nil {
				return err
			}
		}
		if err := p.value(); err != nil {
			return err
		}
	}
	p.End()
	return nil
}

func (p *parser) key(first bool) error {
	if p.peek() != '"' {
		if first {
			return p.expected(`string or "}"`)
		}
		return p.expected("string")
	}
	p.start()
	if err := p.characters(); err != nil {
		return err
	}
	if !p.accept(':') {
		return p.expected(`":"`)
	}
	return nil
}

func (p *parser) number() error {
	end, valid := scanNumber(p.rest)
	if !valid {
		return invalidToken(p.rest[:end])
	}
	d, err := numeric.Parse(p.rest[:end])
	p.Number(d)
	p.rest = p.rest[end:]
	return err
}

// scanNumber returns the end of the token that s starts with, and whether JSON allows it as a number.
func scanNumber(s string) (end int, valid bool) {
	skip := func(choices string) bool {
		found := end < len(s) && strings.IndexByte(choices, s[end]) >= 0
		if found {
			end++
		}
		return found
	}
	digits := func() bool {
		start := end
		for end < len(s) && isDigit(s[end]) {
			end++
		}
		return end > start
	}
	skip("-")
	valid = skip("0") || digits()
	if skip(".") {
		valid = digits() && valid
	}
	if skip("eE") {
		skip("+-")
		valid = digits() && valid
	}
	wordEnd := skipWord(s, end)
	return wordEnd, valid && wordEnd == end
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func skipWord(s string, i int) int {
	for i < len(s) && (isDigit(s[i]) || s[i]|0x20-'a' < 26 || s[i] == '_' || s[i] >= utf8.RuneSelf) {
		i++
	}
	return i
}

// characters writes what the quoted string at the start of the input stands for.
func (p *parser) characters() (err error) {
	s := p.rest[1:]
	for err == nil {
		n := plainPrefix(s)
		p.write(s[:n])
		switch s = s[n:]; {
		case s == "" || s == `\`:
			return invalidToken(p.rest)
		case s[0] == '"':
			p.rest = s[1:]
			return nil
		case s[0] != '\\':
			return syntaxError("Character with value 0x%02x must be escaped.", s[0])
		}
		s, err = p.escape(s)
	}
	return err
}

// plainPrefix counts the bytes at the start of s that stand for themselves between quotes.
func plainPrefix(s string) int {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(s)
}

// The letters that may follow a backslash, and what they stand for.
const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

func (p *parser) escape(s string) (rest string, err error) {
	if i := strings.IndexByte(escapeLetters, s[1]); i >= 0 {
		p.write(escapedBytes[i : i+1])
		return s[2:], nil
	}
	if s[1] != 'u' {
		r, _ := utf8.DecodeRuneInString(s[1:])
		return "", syntaxError(`Escape sequence "\%c" is invalid.`, r)
	}
	r, s, err := cutCodeUnit(s)
	if err == nil && utf16.IsSurrogate(r) {
		var low rune
		if strings.HasPrefix(s, `\u`) {
			low, s, err = cutCodeUnit(s)
		}
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError && err == nil {
			err = syntaxError("Unicode low surrogate must follow a high surrogate.")
		}
	}
	if r == 0 && err == nil {
		err = sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)
	}
	p.data = utf8.AppendRune(p.data, r)
	return s, err
}

func cutCodeUnit(s string) (unit rune, rest string, err error) {
	const size = len(`\u0000`)
	if len(s) >= size {
		if n, err := strconv.ParseUint(s[2:size], 16, 16); err == nil {
			return rune(n), s[size:], nil
		}
	}
	return 0, "", syntaxError(`"\u" must be followed by four hexadecimal digits.`)
}

// expected explains why the next token is wrong. One that would be wrong anywhere is reported as such.
func (p *parser) expected(what string) error {
	s := p.rest
	if s == "" {
		return syntaxError("The input string ended unexpectedly.")
	}
	end, valid := 1, strings.IndexByte("{}[],:", s[0]) >= 0
	switch {
	case s[0] == '"':
		if err := p.characters(); err != nil {
			return err
		}
		end, valid = len(s)-len(p.rest), true
	case s[0] == '-' || isDigit(s[0]):
		end, valid = scanNumber(s)
	case !valid:
		end = max(skipWord(s, 0), 1)
		valid = s[:end] == "null" || s[:end] == "true" || s[:end] == "false"
	}
	if !valid {
		return invalidToken(s[:end])
	}
	return syntaxError(`Expected %s, but found "%.200s".`, what, s[:end])
}

func invalidToken(token string) error { return syntaxError(`Token "%.200s" is invalid.`, token) }

func syntaxError(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json").WithDetail(detail, args...)
}
