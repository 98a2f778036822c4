package json

import (
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// maxKeys is how many different keys a Splitter is sure to take in the objects of one record that it takes apart.
const maxKeys = 4096

// keptKeyBytes bounds the names that a Splitter remembers from record to record.
const keptKeyBytes = 1 << 20

// Padding is how much text should follow a record for a Splitter to read it at full speed.
const Padding = len(window{})

// A Splitter takes apart records that come one by one and without end. No record can spoil it for later ones.
// It is for one goroutine.
type Splitter struct {
	splitter
	root *key
}

// NewSplitter returns a Splitter that gives each record to root. The caller resets the cells of its Fields.
func NewSplitter(root Field) *Splitter {
	s := &Splitter{splitter: splitter{endless: true}}
	s.root = newKey("", &s.scope, root)
	return s
}

// Reset begins a text of records, each valid UTF-8 and followed by a NUL. Cells borrow it until the next Reset.
func (s *Splitter) Reset(text string) { s.text, s.arena = text, s.arena[:0] }

// Split fills a row of the cells from the record at text[from:to], and returns its kind.
// After an error, the row may hold some of its values.
func (s *Splitter) Split(row, from, to int) (Kind, *sqlerr.Error) {
	if s.keyCount > maxKeys || s.keyBytes > keptKeyBytes {
		s.root, s.keyCount, s.keyBytes, s.tooManyKeys = newKey("", &s.scope, s.root.Field), 0, 0, false
	}
	s.rows, s.fault = row, fault{}
	s.serial++
	start := s.space(from)
	end := s.member(s.root, start, 0)
	if end != failed && s.space(end) != to {
		end = s.fail(s.space(end), "the end of the message")
	}
	switch {
	case end == failed:
		alone := scanner{text: s.text[:to], failedAt: s.failedAt, expected: s.expected}
		return Absent, alone.syntaxError()
	case s.tooManyKeys:
		return Absent, sqlerr.New(sqlerr.TooManyColumns, "message has more than the limit of %d different keys", maxKeys)
	case s.text[start] == '{':
		return Object, s.fault.err
	}
	_, k := s.value(start, 0)
	return k, s.fault.err
}

// Observe adds the evidence of a cell.
func Observe(e ingest.Evidence, k Kind, text string) ingest.Evidence {
	if k == Array {
		return new(surveyor).withArray(e, text)
	}
	return with(e, k, text)
}
