package numeric

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// A numberScanner gathers the sign and digits that a Pattern finds in text.
type numberScanner struct {
	*Pattern
	rest             string
	number           []byte // begins with the sign, or a blank until there is one
	digits, decimals int
	pastPoint        bool
}

// Parse reads a number as to_number does, leniently: each place takes a character, and keeps it if it is a digit.
func (p *Pattern) Parse(text string) (Decimal, error) {
	s := numberScanner{Pattern: p, rest: text, number: append(p.scratch[:0], ' ')}
	for i := 0; i < len(p.pieces) && s.rest != ""; i++ {
		switch keyword := p.pieces[i].keyword; keyword {
		case "":
			s.skip()
		case "9", "0", ".":
			s.place(keyword != ".")
		case ",":
			if !p.compact {
				s.rest = strings.TrimPrefix(s.rest, ",")
			}
		case "L":
			s.skipText(1)
		case "TH":
			if !p.point {
				s.skipText(2)
			}
		case "MI", "PL", "SG":
			if !s.takeSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[keyword]) {
				s.skipText(1)
			}
		}
	}
	p.scratch = s.number
	d, err := Parse(string(bytes.TrimSuffix(s.number, []byte("."))))
	if err != nil {
		return d, err
	}
	return d.Fit(p.before+s.decimals, s.decimals)
}

func (s *numberScanner) skip() {
	_, size := utf8.DecodeRuneInString(s.rest)
	s.rest = s.rest[size:]
}

func (s *numberScanner) startsWithAny(characters string) bool {
	return s.rest != "" && strings.IndexByte(characters, s.rest[0]) >= 0
}

const digitCharacters = "0123456789"

// skipText passes over at most n characters that cannot belong to a number.
func (s *numberScanner) skipText(n int) {
	for ; n > 0 && !s.startsWithAny(digitCharacters+".,+-"); n-- {
		s.skip()
	}
}

func (s *numberScanner) takeSign(signs string) bool {
	if !s.startsWithAny(signs) {
		return false
	}
	if s.number[0] = '-'; s.rest[0] == '+' {
		s.number[0] = '+'
	}
	s.skip()
	return true
}

func (s *numberScanner) place(isDigit bool) {
	s.rest = strings.TrimPrefix(s.rest, " ")
	if isDigit && s.number[0] == ' ' && s.digits == 0 && !s.takeSign("+-") && s.brackets {
		s.takeSign("<")
	}
	switch {
	case s.startsWithAny(digitCharacters) && s.pastPoint && s.decimals == s.after:
		s.skip()
		return
	case s.startsWithAny(digitCharacters):
		if s.digits++; s.pastPoint {
			s.decimals++
		}
	case s.startsWithAny(".") && s.point && !s.pastPoint:
		s.pastPoint = true
	default:
		if trails := s.number[0] == ' ' && s.digits > 0 && (s.plus || s.minus); !trails || !s.takeSign("+-") {
			s.rest = s.rest[min(len(s.rest), 1):]
		}
		return
	}
	s.number, s.rest = append(s.number, s.rest[0]), s.rest[1:]
	if s.signed && s.number[0] == ' ' && s.digits > 0 {
		s.takeSign("+-")
	}
}
