package csv

import (
	"bytes"
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// A syntax is a set of rules for hiding separators and line ends inside a field.
type syntax uint8

const (
	fileSyntax     syntax = iota // a quote counts only at the start of a field
	copyCSVSyntax                // a quote counts anywhere
	copyTextSyntax               // the quote is a backslash, which hides the next byte
)

// A dialect is all that is needed to cut text into fields.
type dialect struct {
	syntax                   syntax
	separator, quote, escape byte
	null                     string
	padded                   bool // a space follows each separator
}

// A scanner finds the separators and line ends that count. It is the only serial step, and takes 64 bytes at a time.
// As it always starts at the start of a record, it never has to guess whether it is inside quotes.
type scanner struct {
	*dialect
	quotes, returns []uint64
}

// scan marks c.text. It reports how many line ends it saw, quoted or not, and whether a quote is left open.
func (s *scanner) scan(c *chunk) (lines int, open bool) {
	words := vector.Words(len(c.text))
	s.quotes, c.bounds, c.ends = vector.Resize(s.quotes, words), vector.Resize(c.bounds, words), vector.Resize(c.ends, words)
	s.returns = vector.Resize(s.returns, words)
	if c.hasReturn = bytes.IndexByte(c.text, '\r') >= 0; c.hasReturn {
		kernel.MatchBytes(s.returns, c.bounds, c.ends, c.text, '\r', s.separator)
	} else {
		clear(s.returns)
	}
	kernel.MatchBytes(s.quotes, c.bounds, c.ends, c.text, s.quote, s.separator)

	var state quoteState
	var afterReturn uint64
	state.mayOpen = 1
	for w, quotes := range s.quotes {
		feeds, returns := c.ends[w], s.returns[w]
		bounds := c.bounds[w] | feeds | returns
		var hidden uint64
		switch {
		case s.syntax == fileSyntax:
			hidden = state.quotedFields(c.text, w, quotes, bounds, s.separator)
		case s.syntax == copyTextSyntax:
			hidden = state.backslashed(quotes)
		case s.escape == s.quote:
			hidden = prefixXor(quotes) ^ state.inside
			state.inside = spreadTop(hidden)
		default:
			hidden = state.escapedQuotes(c.text[64*w:min(64*w+64, len(c.text))], s.dialect)
		}
		lines += bits.OnesCount64(returns | feeds&^(returns<<1|afterReturn))
		afterReturn = returns >> 63
		returns &^= hidden
		c.bounds[w], c.ends[w] = bounds&^hidden, returns|feeds&^hidden&^(returns<<1|state.afterEnd)
		state.afterEnd = returns >> 63
	}
	return lines, state.inside != 0
}

// quoteState is what one word of text leaves to the next.
type quoteState struct {
	inside   uint64 // all ones within quotes
	mayOpen  uint64 // 1 if a quote in the next byte would count
	escaped  uint64 // 1 if the next byte is escaped
	afterEnd uint64 // 1 after a carriage return that ended a record
}

// prefixXor sets each bit that has an odd number of ones at or below it.
func prefixXor(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

func spreadTop(x uint64) uint64 { return uint64(int64(x) >> 63) }

// quotedFields returns the bytes of word w that are within quotes. A quote opens at the start of a field, or
// straight after a closing one. Any other, as in 5" nail, is text: it is struck out and the parity taken again.
func (q *quoteState) quotedFields(text []byte, w int, quotes, bounds uint64, separator byte) uint64 {
	for padded := uint64(0); ; {
		inside := prefixXor(quotes) ^ q.inside
		stray := quotes & inside &^ ((bounds|quotes)<<1 | q.mayOpen | padded)
		if stray == 0 {
			q.inside, q.mayOpen = spreadTop(inside), (bounds|quotes)>>63
			return inside
		}
		if followsPadding(text[:64*w+bits.TrailingZeros64(stray)], separator) {
			padded |= stray & -stray
		} else {
			quotes &^= stray & -stray
		}
	}
}

// followsPadding reports whether the last field of text is nothing but spaces.
func followsPadding(text []byte, separator byte) bool {
	text = bytes.TrimRight(text, " ")
	if len(text) == 0 {
		return true
	}
	last := text[len(text)-1]
	return last == separator || last == '\n' || last == '\r'
}

// backslashed returns the bytes that follow a backslash which is not itself escaped.
func (q *quoteState) backslashed(backslashes uint64) uint64 {
	hidden := q.escaped
	q.escaped = 0
	for backslashes &^= hidden; backslashes != 0; {
		first := backslashes & -backslashes
		hidden, backslashes, q.escaped = hidden|first<<1, backslashes&^(first|first<<1), first>>63
	}
	return hidden
}

// escapedQuotes returns the bytes within quotes, where ESCAPE is not QUOTE.
func (q *quoteState) escapedQuotes(text []byte, d *dialect) (hidden uint64) {
	for i, c := range text {
		switch {
		case q.escaped != 0:
			q.escaped = 0
		case c == d.quote:
			q.inside = ^q.inside
		case c == d.escape:
			q.escaped = q.inside & 1
		}
		hidden |= q.inside & (1 << i)
	}
	return hidden
}

// countLines counts the line ends in text: LF, CRLF or CR.
func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
