package json

import (
	"io"
	"math/bits"
	"strings"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// A chunk is a run of whole records.
type chunk struct {
	layout
	bytes       []byte
	line        int64 // on which it starts
	first, last bool
	overlong    bool // no record ends within the limit, so the input is not read further
}

// A cutter reads an input as chunks. It works for all cores, so it parses only where nothing quicker is exact.
type cutter struct {
	source io.Reader
	layout

	tail    []byte // the start of the next chunk
	lines   int64  // before tail
	started bool
	masks   [7]vector.Bitmap
}

// cut fills c with the next chunk, which is longer than size only if its first record needs it.
func (k *cutter) cut(c *chunk, size int) (err error) {
	*c = chunk{bytes: append(c.bytes[:0], k.tail...), line: k.lines + 1, first: !k.started}
	k.started = true
	for size = max(size, len(c.bytes)+1); ; size *= 2 {
		if c.bytes, c.last, err = ingest.ReadUpTo(k.source, c.bytes, min(size, ingest.MaxRecordBytes)); err != nil {
			return err
		}
		s := scanner{text: vector.AsString(c.bytes)}
		if c.first {
			k.inArrays = k.path != nil || s.at(s.filler(0)) == '['
		}
		if c.layout = k.layout; c.last {
			return nil
		}
		if end := k.lastRecordEnd(c, &s); end > 0 {
			c.bytes, k.tail = c.bytes[:end], append(k.tail[:0], c.bytes[end:]...)
			k.lines += countLines(s.text[:end])
			return nil
		}
		if size >= ingest.MaxRecordBytes {
			c.last, c.overlong = true, true
			return nil
		}
	}
}

// countLines counts line feeds or, where there are none, carriage returns.
func countLines(text string) int64 {
	if n := strings.Count(text, "\n"); n > 0 {
		return int64(n)
	}
	return int64(strings.Count(text, "\r"))
}

// lastRecordEnd returns where to cut, or 0.
func (k *cutter) lastRecordEnd(c *chunk, s *scanner) (end int) {
	switch {
	case !k.inArrays:
		end = lastSeam(s.text)
	case k.path == nil:
		end = k.lastElementEnd(c)
	}
	if end == 0 {
		end = c.walk(s).lastRecordEnd()
	}
	return end
}

// walk returns a walker for the start of the chunk.
func (c *chunk) walk(s *scanner) *walker {
	return &walker{scanner: s, layout: c.layout, inside: c.inArrays && !c.first}
}

// lastSeam finds a line that ends in } before one that starts with {. No JSON value has that inside it.
// The { is not indented, or it could belong to a broken record.
func lastSeam(text string) int {
	for end := len(text); ; {
		if end = strings.LastIndexByte(text[:end], '\n'); end < 0 {
			return 0
		}
		seam := end + 1
		after := strings.TrimLeft(text[seam:], "\x1e")
		for end > 0 && isSpace(text[end-1]) {
			end--
		}
		if strings.HasPrefix(after, "{") && strings.HasSuffix(text[:end], "}") {
			return seam
		}
	}
}

// lastElementEnd counts the brackets outside strings, 64 bytes at a time, to find the last that closes an
// element of the outer array.
func (k *cutter) lastElementEnd(c *chunk) (end int) {
	for i := range k.masks {
		k.masks[i] = vector.Resize(k.masks[i], vector.Words(len(c.bytes)))
	}
	quotes, backslashes, unused := k.masks[0], k.masks[1], k.masks[2]
	openBraces, closeBraces, openBrackets, closeBrackets := k.masks[3], k.masks[4], k.masks[5], k.masks[6]
	kernel.MatchBytes(quotes, backslashes, unused, c.bytes, '"', '\\')
	kernel.MatchBytes(openBraces, closeBraces, unused, c.bytes, '{', '}')
	kernel.MatchBytes(openBrackets, closeBrackets, unused, c.bytes, '[', ']')

	depth := 1
	if c.first {
		depth = 0
	}
	var inString, carried uint64 // from the word before: all ones inside a string, and 1 after a backslash
	for w := range quotes {
		escaped := carried
		carried = 0
		for rest := backslashes[w] &^ escaped; rest != 0; {
			bit := rest & -rest
			escaped, carried, rest = escaped|bit<<1, bit>>63, rest&^(bit|bit<<1)
		}
		x := quotes[w] &^ escaped
		for shift := 1; shift < 64; shift *= 2 {
			x ^= x << shift
		}
		x ^= inString
		inString = -(x >> 63)
		opens := openBraces[w] | openBrackets[w]
		for rest := (opens | closeBraces[w] | closeBrackets[w]) &^ x; rest != 0; rest &= rest - 1 {
			if opens&rest&-rest != 0 {
				depth++
			} else if depth--; depth == 1 {
				end = 64*w + bits.TrailingZeros64(rest) + 1
			}
		}
	}
	return end
}
