package csv

import (
	"io"
	"math/bits"
	"slices"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/vector"
)

const defaultChunkBytes = 512 << 10

// A chunk is a run of whole records.
type chunk struct {
	text      []byte
	bounds    vector.Bitmap // the separators and the bytes of line ends, where they count
	ends      vector.Bitmap // the first byte of each line end that ends a record
	line      int           // the physical line on which text starts
	lines     int           // how many line ends it has
	hasReturn bool
	last      bool
	unclosed  bool // the last record ends inside quotes

	// These come from index. Field j of a record lies between edges[record.first+j] and the next edge.
	edges   []int32
	records []record

	counted, countedLines int // lineAt's last offset, and the line ends before it
}

type record struct{ first, fields int32 }

// A cutter reads an input as chunks.
type cutter struct {
	scanner
	source     io.Reader
	place      place
	chunkBytes int
	holdFooter bool // keep what may be a footer for the last chunk

	tail  []byte // the start of the next chunk
	lines int    // before tail
}

// cut fills c with the next chunk, which is longer than chunkBytes only if its first record needs it.
func (k *cutter) cut(c *chunk) (err error) {
	c.text, c.line = append(c.text[:0], k.tail...), k.lines+1
	for size := max(k.chunkBytes, len(c.text)+1); ; size *= 2 {
		if c.text, c.last, err = ingest.ReadUpTo(k.source, c.text, min(size, ingest.MaxRecordBytes)); err != nil {
			return err
		}
		lines, open := k.scan(c)
		c.lines, c.counted, c.countedLines = lines, 0, 0
		if c.unclosed = c.last && open; c.last {
			return nil
		}
		end := c.recordEndBefore(len(c.text))
		if k.holdFooter && size < ingest.MaxRecordBytes {
			if before := k.beforeFooter(c, end); end-before <= mostHeldBytes {
				end = before
			}
		}
		if end > 0 {
			k.tail = append(k.tail[:0], c.text[end:]...)
			c.lines -= countLines(k.tail)
			k.lines += c.lines
			c.truncate(end)
			return nil
		}
		if size >= ingest.MaxRecordBytes {
			return errLongRecord.In("%s", k.place.line(c.line))
		}
	}
}

// recordEndBefore returns the start of the last record that starts before limit, or 0. A cut there leaves at
// least a byte, so that CRLF is never split and the last record of the input is always in the last chunk.
func (c *chunk) recordEndBefore(limit int) int {
	for w, word := range slices.Backward(c.ends[:vector.Words(limit)]) {
		for word != 0 {
			bit := bits.Len64(word) - 1
			at := 64*w + bit
			if end := at + len(c.lineEnd(at)); end < limit {
				return end
			}
			word ^= 1 << bit
		}
	}
	return 0
}

// lineEnd returns the line end that starts at a record's end, which is "" at the end of the input.
func (c *chunk) lineEnd(at int) string {
	switch {
	case at == len(c.text):
		return ""
	case c.text[at] == '\n':
		return "\n"
	case at+1 < len(c.text) && c.text[at+1] == '\n':
		return "\r\n"
	}
	return "\r"
}

func (c *chunk) truncate(n int) {
	c.text, c.bounds, c.ends = c.text[:n], c.bounds[:vector.Words(n)], c.ends[:vector.Words(n)]
	if n%64 != 0 {
		c.bounds[n/64] &= 1<<(n%64) - 1
		c.ends[n/64] &= 1<<(n%64) - 1
	}
}

// index turns the bitmaps into edges and records.
func (c *chunk) index() {
	n := c.bounds.Count() + 1
	c.edges = vector.Resize(c.edges, n+burst)
	listOnes(c.edges[1:], c.bounds)
	c.edges[0], c.edges[n] = -1, int32(len(c.text))

	records, before, first := c.records[:0], 1, 0
	for w, word := range c.bounds {
		for ends := c.ends[w]; ends != 0; ends &= ends - 1 {
			last := before + bits.OnesCount64(word&(ends&-ends-1))
			records = append(records, record{int32(first), int32(last - first)})
			if first = last; c.hasReturn {
				first += len(c.lineEnd(int(c.edges[last]))) - 1
			}
		}
		before += bits.OnesCount64(word)
	}
	if int(c.edges[first])+1 < len(c.text) { // no line end after the last record
		records = append(records, record{int32(first), int32(n - first)})
	}
	c.records = records
}

const burst = 8

// listOnes writes the positions of the ones, and junk in up to a burst of places after them.
// A loop that stopped at each word's last one would be mispredicted at every word.
func listOnes(positions []int32, words []uint64) {
	n := 0
	for w, word := range words {
		base, next := int32(64*w), n+bits.OnesCount64(word)
		take := func() int32 {
			position := base + int32(bits.TrailingZeros64(word|1<<63))
			word &= word - 1
			return position
		}
		for ; n < next; n += burst {
			out := (*[burst]int32)(positions[n : n+burst])
			out[0], out[1], out[2], out[3] = take(), take(), take(), take()
			out[4], out[5], out[6], out[7] = take(), take(), take(), take()
		}
		n = next
	}
}

// fields returns the raw text of the fields [from, to) of a record.
func (c *chunk) fields(r record, from, to int) string {
	return vector.AsString(c.text[c.edges[int(r.first)+from]+1 : c.edges[int(r.first)+to]])
}

func (c *chunk) field(r record, j int) string { return c.fields(r, j, j+1) }

func (c *chunk) raw(r record) string { return c.fields(r, 0, int(r.fields)) }

// lineOf returns the physical line on which field j of a record starts.
func (c *chunk) lineOf(r record, j int) int {
	return c.lineAt(int(c.edges[int(r.first)+j]) + 1)
}

func (c *chunk) start(r record) int { return int(c.edges[r.first]) + 1 }

// lineAt counts from where it was last asked, so that naming every row of a chunk takes one pass.
func (c *chunk) lineAt(offset int) int {
	if offset < c.counted {
		c.countedLines -= countLines(c.text[offset:c.counted])
	} else {
		c.countedLines += countLines(c.text[c.counted:offset])
	}
	c.counted = offset
	return c.line + c.countedLines
}
