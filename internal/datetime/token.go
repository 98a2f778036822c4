package datetime

import (
	"math"
	"strconv"
	"strings"
)

// A tokenKind is the shape of a piece of a date, time or interval.
type tokenKind uint8

const (
	endToken      tokenKind = iota
	badToken                // a byte that no spelling has
	numberToken             // 12, 12.5, .5
	clockToken              // 04:05:06.7
	compoundToken           // 2024-01-02, 8-Jan-99, Europe/Paris
	signedToken             // +05:30, -3, -infinity
	wordToken               // January, PM
)

type token struct {
	kind     tokenKind
	text     string // without the sign
	negative bool
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' < 5 }

// A lexer cuts text where PostgreSQL does, which decides how the odder spellings are read.
type lexer struct {
	text string
	at   int
}

func (l *lexer) peek() byte {
	if l.at < len(l.text) {
		return l.text[l.at]
	}
	return 0
}

// skip passes the bytes that are in a class or among some others.
func (l *lexer) skip(class func(byte) bool, others string) {
	for class(l.peek()) || others != "" && strings.IndexByte(others, l.peek()) >= 0 {
		l.at++
	}
}

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

func isSeparator(c byte) bool {
	return isSpace(c) || c > ' ' && c < 0x7f && !isAlphanumeric(c) && c != '+' && c != '-' && c != '.'
}

func (l *lexer) next() token {
	l.skip(isSeparator, "")
	start, c := l.at, l.peek()
	kind := badToken
	switch {
	case l.at == len(l.text):
		kind = endToken
	case isDigit(c):
		kind = l.numeric()
	case isLetter(c):
		kind = l.alphabetic()
	case c == '.':
		l.at++
		l.skip(isDigit, "")
		kind = numberToken
	case c == '+' || c == '-':
		l.at++
		l.skip(isSpace, "")
		if start = l.at; isDigit(l.peek()) {
			l.skip(isDigit, ":.-")
		} else {
			l.skip(isLetter, "")
		}
		if l.at > start {
			kind = signedToken
		}
	}
	return token{kind, l.text[start:l.at], c == '-'}
}

func (l *lexer) numeric() tokenKind {
	l.skip(isDigit, "")
	switch l.peek() {
	case ':':
		l.skip(isDigit, ":.")
		return clockToken
	case '-', '/', '.':
	default:
		return numberToken
	}
	delimiter := l.text[l.at : l.at+1]
	if l.at++; !isDigit(l.peek()) {
		l.skip(isAlphanumeric, delimiter)
		return compoundToken
	}
	l.skip(isDigit, "")
	if l.peek() == delimiter[0] {
		l.skip(isDigit, delimiter)
	} else if delimiter == "." {
		return numberToken
	}
	return compoundToken
}

func (l *lexer) alphabetic() tokenKind {
	start := l.at
	l.skip(isLetter, "")
	switch c := l.peek(); {
	case c == '+' || isDigit(c):
		if _, known := lookUp(keywords, l.text[start:l.at]); known {
			return wordToken
		}
	case c != '-' && c != '/' && c != '.':
		return wordToken
	}
	l.skip(isAlphanumeric, "+-/_.:")
	return compoundToken
}

// byWord inverts a table of space-separated spellings.
func byWord[T comparable](spellings map[T]string) map[string]T {
	table := map[string]T{}
	for meaning, words := range spellings {
		for word := range strings.FieldsSeq(words) {
			table[word] = meaning
		}
	}
	return table
}

// lookUp finds a word in a table of lower-case words, without allocating.
func lookUp[T any](table map[string]T, word string) (meaning T, found bool) {
	var lower [16]byte
	if len(word) > len(lower) {
		return meaning, false
	}
	for i := range len(word) {
		if lower[i] = word[i]; isLetter(word[i]) {
			lower[i] |= 0x20
		}
	}
	meaning, found = table[string(lower[:len(word)])]
	return meaning, found
}

// leadingNumber reads the digits that s starts with. A number too large for any field reads as math.MaxInt64.
func leadingNumber(s string) (n int64, rest string) {
	for ; s != "" && isDigit(s[0]); s = s[1:] {
		if digit := int64(s[0] - '0'); n <= (math.MaxInt64-digit)/10 {
			n = n*10 + digit
		} else {
			n = math.MaxInt64
		}
	}
	return n, s
}

// parseFraction reads "", "." or ".25".
func parseFraction(s string) (float64, bool) {
	if s == "" || s == "." {
		return 0, true
	}
	if _, rest := leadingNumber(s[1:]); s[0] != '.' || rest != "" {
		return 0, false
	}
	fraction, err := strconv.ParseFloat(s, 64)
	return fraction, err == nil
}

// A clock is a time of day, or the time part of an interval.
type clock struct{ hour, minute, second, micros int64 }

// parseClock reads h:m, h:m:s, h:m:s.f or m:s.f.
func parseClock(s string) (c clock, err error) {
	if c.hour, s = leadingNumber(s); !strings.HasPrefix(s, ":") {
		return c, errSyntax
	}
	if c.minute, s = leadingNumber(s[1:]); strings.HasPrefix(s, ":") {
		c.second, s = leadingNumber(s[1:])
	} else if s != "" {
		c = clock{minute: c.hour, second: c.minute}
	}
	if err := c.setFraction(s); err != nil {
		return c, err
	}
	if c.minute > 59 || c.second > 60 {
		return c, errField
	}
	return c, nil
}

func (c *clock) setFraction(s string) error {
	fraction, ok := parseFraction(s)
	if !ok {
		return errSyntax
	}
	c.micros = int64(math.RoundToEven(fraction * MicrosPerSecond))
	return nil
}

func (c clock) withinHour() int64 {
	return c.minute*MicrosPerMinute + c.second*MicrosPerSecond + c.micros
}
