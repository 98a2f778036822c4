package numeric

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Pattern is a template of to_char and to_number, such as 'FM9,990.00'. Its separators and signs are those
// of the locale C. It has scratch memory, so it is for one goroutine.
type Pattern struct {
	pieces          []piece
	before, after   int // digits, on either side of the point
	firstZero       int // the first place before the point that is padded with a zero, or before
	lastZero        int // digits up to the last 0
	point, compact  bool
	plus, minus     bool // PL and MI, or SG for both: signs with places of their own
	brackets        bool // PR
	signed, leading bool // S, and whether digits follow it
	scratch         []byte
}

// A piece is a keyword, or one character of text.
type piece struct {
	keyword string // in upper case; empty for text
	text    string
}

var patternKeywords = strings.Fields(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V")

// NewPattern checks a template.
func NewPattern(template string) (*Pattern, error) {
	p, quoted := &Pattern{firstZero: -1}, false
	for template != "" {
		i := slices.IndexFunc(patternKeywords, func(word string) bool {
			return strings.HasPrefix(template, word) || strings.HasPrefix(template, strings.ToLower(word))
		})
		var next piece
		switch {
		case template[0] == '"':
			quoted, template = !quoted, template[1:]
			continue
		case i >= 0 && !quoted:
			next = piece{patternKeywords[i], template[:len(patternKeywords[i])]}
		default:
			if template[0] == '\\' && len(template) > 1 && (quoted || template[1] == '"') {
				template = template[1:]
			}
			_, size := utf8.DecodeRuneInString(template)
			next.text = template[:size]
		}
		if err := p.add(next); err != nil {
			return nil, err
		}
		template = template[len(next.text):]
	}
	return p, nil
}

func (p *Pattern) add(next piece) error {
	var problem string
	switch next.keyword {
	case "B", "C", "EEEE", "RN", "SP", "V":
		return sqlerr.Unsupported("the number pattern %s", next.keyword).WithHint("Put text in double quotes.")
	case "9", "0":
		if p.brackets {
			problem = `"` + next.keyword + `" must be ahead of "PR"`
		}
		p.addDigit(next.keyword == "0")
	case ".", "D":
		if next.keyword = "."; p.point {
			problem = "multiple decimal points"
		}
		p.point = true
	case "G":
		next.keyword = ","
	case "FM":
		p.compact = true
	case "S":
		if p.signed {
			problem = `cannot use "S" twice`
		} else if p.plus || p.minus || p.brackets {
			problem = `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
		}
		p.signed = true
	case "MI", "PL", "SG":
		if p.signed {
			problem = `cannot use "S" and "` + next.keyword + `" together`
		}
		p.plus, p.minus = p.plus || next.keyword != "MI", p.minus || next.keyword != "PL"
	case "PR":
		if p.brackets = true; p.signed || p.plus || p.minus {
			problem = `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
		}
	}
	if problem != "" {
		return sqlerr.New(sqlerr.SyntaxError, "%s", problem)
	}
	p.pieces = append(p.pieces, next)
	return nil
}

func (p *Pattern) addDigit(zero bool) {
	if p.point {
		p.after++
	} else {
		if zero && p.firstZero < 0 {
			p.firstZero = p.before
		}
		p.before, p.leading = p.before+1, p.signed
	}
	if zero {
		p.lastZero = p.before + p.after
	}
}

// Append prints d, rounded to the pattern's places. A number that is too long for them shows as # signs.
func (p *Pattern) Append(dst []byte, d Decimal) []byte {
	p.scratch = d.Round(p.after).AppendText(p.scratch[:0])
	return p.layOut(dst, p.after)
}

// AppendFloat is Append for a float that is good for so many digits. It prints no decimals beyond those.
func (p *Pattern) AppendFloat(dst []byte, x float64, significant int) []byte {
	p.scratch = strconv.AppendFloat(p.scratch[:0], max(x, -x), 'f', 0, 64)
	if p.scratch[0] == '+' {
		p.scratch = append(p.scratch[:0], "Infinity"...)
	}
	after := min(p.after, max(significant-len(p.scratch), 0))
	if x*0 == 0 {
		p.scratch = strconv.AppendFloat(p.scratch[:0], x, 'f', after, 64)
	} else if x < 0 {
		p.scratch = slices.Insert(p.scratch, 0, '-')
	}
	return p.layOut(dst, after)
}

// A layout is one number on its way into the places of a pattern, which are its digits and its point.
type layout struct {
	*Pattern
	number   []byte // without its sign
	negative bool
	decimals int
	unused   int  // places before the number begins
	keep     int  // characters of the number that FM does not drop
	owesSign bool // that goes beside the digits
	inDigits bool // the latest place got a digit
}

func (p *Pattern) layOut(dst []byte, decimals int) []byte {
	l := layout{Pattern: p, decimals: decimals}
	l.number, l.negative = bytes.CutPrefix(p.scratch, []byte("-"))
	whole, _, _ := bytes.Cut(l.number, []byte("."))
	if l.unused = p.before - len(whole); l.unused < 0 {
		l.number, l.unused = bytes.Repeat([]byte("#"), p.before+1+decimals), 0
		l.number[p.before] = '.'
	}
	if l.keep = len(l.number); p.compact && p.point && bytes.IndexByte(l.number, '.') >= 0 {
		l.keep = min(max(len(bytes.TrimRight(l.number, "0")), p.lastZero-l.unused+1), l.keep)
	}
	l.owesSign = !p.minus && (l.negative || !p.compact || p.signed)
	place := 0
	for _, next := range p.pieces {
		switch next.keyword {
		case "9", "0", ".":
			var more bool
			if dst, more = l.appendPlace(dst, place, next.keyword == "0"); !more {
				return dst
			}
			place++
		default:
			dst = l.appendOther(dst, next)
		}
	}
	return dst
}

// appendPlace reports false where the number has run out, which ends the output as it does in PostgreSQL.
func (l *layout) appendPlace(dst []byte, place int, isZero bool) (_ []byte, more bool) {
	at, padded := place-l.unused, l.firstZero >= 0 && place >= l.firstZero
	// The zero of 0.5 is not shown, but with FM that of 0.0 is, as no other digit would be.
	hidden := at == 0 && l.firstZero < 0 && l.number[0] == '0' && l.decimals > 0
	alone := hidden && l.compact && l.keep == 2
	if l.owesSign && (at >= 0 || padded) && (!hidden || alone) && (l.leading || !l.signed) {
		dst, l.owesSign = l.appendSign(dst, '<'), false
	}
	l.inDigits = false
	switch {
	case at < 0 && padded:
		dst, l.inDigits = append(dst, '0'), true
	case alone:
		dst = append(dst, '0')
	case at < 0, hidden:
		dst = l.appendBlank(dst)
	case at >= l.keep && !isZero && l.compact && bytes.IndexByte(l.number, '.') >= 0:
	case at >= len(l.number):
		return dst, false
	default:
		dst, l.inDigits = append(dst, l.number[at]), l.number[at] != '.'
	}
	last := l.before + l.decimals
	if !l.point {
		last--
	}
	if place == last && (l.signed && !l.leading || l.brackets && !l.owesSign) {
		dst = l.appendSign(dst, '>')
	}
	return dst, true
}

func (l *layout) appendBlank(dst []byte) []byte {
	if l.compact {
		return dst
	}
	return append(dst, ' ')
}

func (l *layout) appendSign(dst []byte, bracket byte) []byte {
	switch {
	case l.negative && l.brackets:
		return append(dst, bracket)
	case l.negative:
		return append(dst, '-')
	case l.signed:
		return append(dst, '+')
	}
	return l.appendBlank(dst)
}

func (l *layout) appendOther(dst []byte, next piece) []byte {
	switch keyword := next.keyword; {
	case keyword == "":
		return append(dst, next.text...)
	case keyword == "L":
		return append(dst, ' ')
	case keyword == "," && l.inDigits:
		return append(dst, ',')
	case l.negative && (keyword == "MI" || keyword == "SG"):
		return append(dst, '-')
	case !l.negative && (keyword == "PL" || keyword == "SG"):
		return append(dst, '+')
	case keyword == "," || keyword == "MI" || keyword == "PL":
		return l.appendBlank(dst)
	case keyword == "TH" && !l.negative && !l.point && l.number[0] <= '9' && l.number[0] != '#':
		last := l.number[len(l.number)-1] - '0'
		if last > 3 || len(l.number) > 1 && l.number[len(l.number)-2] == '1' {
			last = 0
		}
		if next.text == "TH" {
			last += 4
		}
		return append(dst, "thstndrdTHSTNDRD"[2*last:2*last+2]...)
	}
	return dst
}
