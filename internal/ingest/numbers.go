package ingest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A DecimalMark says whether a column's decimal mark is '.' or ','. Finding out may mean reading the file,
// so it is asked only at the first number that has either. The answer does not depend on which that is.
type DecimalMark func(number string) (byte, error)

// IsNumber reports whether t is an integer, a float or numeric.
func IsNumber(t types.Type) bool {
	return t.Kind.IsInteger() || t.Kind == types.Float4 || t.Kind == types.Float8 || t.Kind == types.Numeric
}

// Mark returns the decimal mark that the options give or imply, or 0.
func (o *Options) Mark() byte {
	switch {
	case o.Decimal != 0 || o.Thousands == nil:
		return o.Decimal
	case *o.Thousands == ",":
		return '.'
	case *o.Thousands == ".":
		return ','
	}
	return 0
}

func (o *Options) ungrouped() bool { return o.Thousands != nil && *o.Thousands == "" }

// A written is a number as people write it, such as ($1,234.50), taken apart.
type written struct {
	digits, exponent            string // with the marks among them; from the E on
	negative, oddSign, currency bool
}

const groupMarks = ".,' \u00a0\u202f’"

// takeApart reports false for most texts that are not numbers. appendPlain finds the rest.
func takeApart(s string) (w written, ok bool) {
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' {
		s, w.negative, w.oddSign = s[1:len(s)-1], true, true
	}
	start := strings.IndexFunc(s, func(r rune) bool { return r >= '0' && r <= '9' || r == '.' || r == ',' })
	end := len(s)
	for end > 0 && s[end-1]-'0' >= 10 {
		end--
	}
	if start < 0 || start >= end {
		return w, false
	}
	signed := w.negative
	for side, round := range [...]string{s[:start], s[end:]} {
		for _, r := range round {
			switch {
			case !signed && (r == '-' || r == '−' || r == '+' && side == 0):
				signed, w.negative, w.oddSign = true, r != '+', r == '+' || side == 1
			case !w.currency && unicode.Is(unicode.Sc, r):
				w.currency = true
			case !unicode.Is(unicode.Zs, r):
				return w, false
			}
		}
	}
	w.digits = s[start:end]
	for i, r := range w.digits {
		if r|0x20 == 'e' {
			w.digits, w.exponent = w.digits[:i], w.digits[i:]
			return w, i > 0 && isExponent(w.exponent[1:], strings.ContainsAny(w.digits, ".,"))
		} else if (r < '0' || r > '9') && !strings.ContainsRune(groupMarks, r) {
			return w, false
		}
	}
	return w, true
}

// appendPlain writes the number as a program would, if it can be one with the given decimal mark.
// It also returns the mark between its groups of digits, or 0.
func (w *written) appendPlain(dst []byte, mark byte) (_ []byte, group rune, ok bool) {
	if w.negative {
		dst = append(dst, '-')
	}
	whole, decimals, hasMark := strings.Cut(w.digits, string(rune(mark)))
	_, digits := appendDigits(0, whole)
	if digits < len(whole) && (digits == 0 || digits > 3 || whole[0] == '0') || hasMark && !isDigits(decimals) {
		return dst, 0, false
	}
	dst, whole = append(dst, whole[:digits]...), whole[digits:]
	for whole != "" {
		r, size := utf8.DecodeRuneInString(whole)
		_, digits = appendDigits(0, whole[size:])
		isIndian := r == ',' && digits == 2 && size+digits < len(whole) // 1,00,000
		if digits != 3 && !isIndian || group != 0 && r != group {
			return dst, 0, false
		}
		dst, whole, group = append(dst, whole[size:size+digits]...), whole[size+digits:], r
	}
	if hasMark {
		dst = append(append(dst, '.'), decimals...)
	}
	return append(dst, w.exponent...), group, true
}

// classifyWritten returns 0 unless s is a number as people write it.
func classifyWritten(s string) (e Evidence) {
	w, ok := takeApart(s)
	if !ok {
		return 0
	}
	if w.currency {
		e = sawCurrency
	}
	var buffers [2][48]byte
	plain, group, fitsPoint := w.appendPlain(buffers[0][:0], '.')
	commaPlain, commaGroup, fitsComma := w.appendPlain(buffers[1][:0], ',')
	switch {
	case !fitsPoint && !fitsComma:
		return 0
	case !fitsPoint:
		e, plain, group = e|sawComma, commaPlain, commaGroup
	case !fitsComma:
		e |= sawPoint
	case group == ',':
		return e | sawCommaDoubt
	case commaGroup == '.':
		return e | sawPointDoubt
	}
	sort := classifyNumber(vector.AsString(plain)) &^ sawPoint
	const longestSigned = 4 // beyond that, +4930123 is a telephone number
	switch {
	case sort == 0, sort == sawText:
		return sawText
	case sort == sawPointDoubt:
		sort = sawFraction
	case sort == sawFraction:
	case w.oddSign && !w.negative && len(w.digits) > longestSigned && group != ',':
		return sawText
	case w.oddSign && sort == sawInteger:
		sort = sawOddSign
	case group == ' ' || group == '.':
		e |= sawLooseGroups
	}
	if group != 0 {
		e |= sawGroups
	}
	return e | sort
}

// numberParser respells numbers for parse, and refuses those that the type would round.
func (c *converter) numberParser(t types.Type, parse format.Parser) format.Parser {
	scale, isInteger, exactly := -1, t.Kind.IsInteger(), parse
	if isInteger {
		scale = 0
	} else if t.Kind == types.Numeric && t.Mod != 0 {
		_, scale = t.PrecisionScale()
		exactly = unrounded(t, parse)
	}
	return func(dst *vector.Vector, row int, src string) error {
		w, ok := takeApart(TrimBlanks(src))
		if !ok {
			return exactly(dst, row, src)
		}
		mark, err := c.markFor(&w)
		if err != nil {
			return fatalError{err}
		}
		var group rune
		if c.plain, group, ok = w.appendPlain(c.plain[:0], mark); !ok || group != 0 && c.ungrouped {
			return invalidNumber(t, src).WithHint("The column is read with %q as its decimal mark. See %s and %s.",
				string(rune(mark)), Spell("decimal", ""), Spell("thousands", ""))
		}
		plain := vector.AsString(c.plain)
		if whole, decimals, found := strings.Cut(plain, "."); found && scale >= 0 && w.exponent == "" {
			switch {
			case len(strings.TrimRight(decimals, "0")) <= scale:
				if isInteger {
					plain = whole
				}
			case isInteger:
				return invalidNumber(t, src)
			default:
				return wouldRound(t, src)
			}
		}
		if digits, _ := cutMinus(plain); t.Kind == types.Float8 && len(digits) > safeDoubleDigits && isDigits(digits) &&
			len(digits) <= mostComparedDigits && !survivesDouble(digits, digits, "") {
			return wouldRound(t, src)
		}
		if t.Class() == types.StringClass {
			plain = dst.CopyString(plain) // which the value may borrow
		}
		if w.exponent != "" || scale < 0 {
			return exactly(dst, row, plain)
		}
		return parse(dst, row, plain)
	}
}

// unrounded checks a numeric(p,s) against its text, where counting the decimals cannot tell: 1e-05.
func unrounded(t types.Type, parse format.Parser) format.Parser {
	return func(dst *vector.Vector, row int, src string) error {
		if err := parse(dst, row, src); err != nil {
			return err
		}
		if whole, err := numeric.Parse(TrimBlanks(src)); err == nil && whole.Cmp(dst.Decimals[row]) != 0 {
			return wouldRound(t, src)
		}
		return nil
	}
}

func wouldRound(t types.Type, text string) error {
	return sqlerr.New(sqlerr.NumericOutOfRange, "type %s would round %q", t, text)
}

// markFor learns the decimal mark at the first number that has a use for it.
func (c *converter) markFor(w *written) (_ byte, err error) {
	if c.mark != 0 {
		return c.mark, nil
	}
	var buffer [48]byte
	_, _, fitsPoint := w.appendPlain(buffer[:0], '.')
	if _, _, fitsComma := w.appendPlain(buffer[:0], ','); !fitsPoint && !fitsComma || !strings.ContainsAny(w.digits, ".,") {
		return '.', nil
	}
	c.mark, err = c.decimal(w.digits)
	return c.mark, err
}

func invalidNumber(t types.Type, text string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type %s: %q", t.Kind, text)
}
