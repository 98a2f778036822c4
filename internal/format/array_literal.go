package format

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// spaces is what C counts as space.
const spaces = " \t\n\v\f\r"

// declaredBounds matches the [1:3]= or [3]= that may come before an array literal.
var declaredBounds = regexp.MustCompile(`^\[(?:([-+]?\d+):)?([-+]?\d+)\]\s*([=\[])`)

// An arrayLiteral is the text of an array, being read.
type arrayLiteral struct{ whole, rest string }

func (l *arrayLiteral) malformed(detail string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, l.whole).WithDetail(detail, args...)
}

func (l *arrayLiteral) unexpected() error {
	if l.rest == "" {
		return l.malformed("Unexpected end of input.")
	}
	if !strings.Contains(`{},`, l.rest[:1]) {
		return l.malformed("Incorrectly quoted array element.")
	}
	return l.malformed(`Unexpected "%c" character.`, l.rest[0])
}

// take passes any space, and then c if it comes next.
func (l *arrayLiteral) take(c byte) bool {
	for l.rest != "" && isSpace(l.rest[0]) {
		l.rest = l.rest[1:]
	}
	if l.rest == "" || l.rest[0] != c {
		return false
	}
	l.rest = l.rest[1:]
	return true
}

// declaredLength passes the bounds before the opening brace. It returns -1 if there are none.
func (l *arrayLiteral) declaredLength() (int, error) {
	if !strings.HasPrefix(l.rest, "[") {
		return -1, nil
	}
	match := declaredBounds.FindStringSubmatch(l.rest)
	if match == nil {
		return 0, l.malformed(`"[" must introduce explicitly-specified array dimensions.`)
	}
	if match[3] == "[" {
		return 0, ErrArrayDimensions
	}
	if lower, _ := strconv.Atoi(match[1]); match[1] != "" && lower != 1 {
		return 0, ErrArrayLowerBound
	}
	upper, _ := strconv.Atoi(match[2]) // one out of range comes back as an extreme
	if upper < 1 {
		return 0, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
	}
	l.rest = l.rest[len(match[0]):]
	return upper, nil
}

// element appends the next element without its quotes and backslashes. It is plain if it had none.
func (l *arrayLiteral) element(dst []byte) (text []byte, plain bool, err error) {
	quoted, kept := l.take('"'), 0 // space after the bytes that are kept is dropped
	for plain = !quoted; l.rest != ""; l.rest = l.rest[1:] {
		switch c := l.rest[0]; {
		case c == '\\' && len(l.rest) > 1:
			l.rest, plain = l.rest[1:], false
			dst = append(dst, l.rest[0])
			kept = len(dst)
		case quoted && c == '"':
			l.rest = l.rest[1:]
			return dst, false, nil
		case !quoted && (c == ',' || c == '}' || c == '{' || c == '"'):
			if kept == 0 {
				return nil, false, l.unexpected()
			}
			return dst[:kept], plain, nil
		default:
			if dst = append(dst, c); !isSpace(c) {
				kept = len(dst)
			}
		}
	}
	return nil, false, l.unexpected()
}

func (c *arrayCodec) readText(src string) error {
	l := arrayLiteral{whole: src, rest: trimSpace(src)}
	declared, err := l.declaredLength()
	switch {
	case err != nil:
		return err
	case !l.take('{'):
		return l.malformed(`Array value must start with "{" or dimension information.`)
	case l.take('{'):
		return ErrArrayDimensions
	}
	for ended := l.take('}'); !ended; {
		var plain bool
		if c.buffer, plain, err = l.element(c.buffer[:0]); err != nil {
			return err
		}
		if ended = l.take('}'); !ended && !l.take(',') {
			return l.unexpected()
		}
		if plain && strings.EqualFold(vector.AsString(c.buffer), "NULL") {
			c.elems.PushNull()
		} else if err := c.add(c.elem.parseText, c.elems.CopyBytes(c.buffer)); err != nil {
			return err
		}
	}
	switch {
	case l.rest != "":
		return l.malformed("Junk after closing right brace.")
	case declared >= 0 && declared != c.elems.Len:
		return l.malformed("Specified array dimensions do not match array contents.")
	}
	return nil
}
