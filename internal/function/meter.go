package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// maxTextBytes bounds the text that a function makes for a batch of rows. PostgreSQL has this limit for one value.
const maxTextBytes = 1<<30 - 1

var errTextTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
	WithDetail("The results for one batch of up to %d rows are limited to 1 GB.", vector.BlockRows)

// fewBytes are not counted: VALUES may have very many calls, of which none is kept.
const fewBytes = 1 << 10

// shortValue is a size below which even a jsonb prints as a few megabytes at most, so that it needs no looking into.
const shortValue = 256

// A meter holds the values that one kernel makes to maxTextBytes and to the statement's memory.
type meter struct {
	scratch *memory.Scratch
	made    int // bytes, for the batch at hand
	granted int // by scratch
}

func (m *meter) beginBatch() { m.made = 0 }

// continueBatch is beginBatch for a Cursor, of which several calls may append to one batch.
func (m *meter) continueBatch(dst *vector.Vector) {
	if dst.Len == 0 {
		m.beginBatch()
	}
}

// expect comes before a value grows to size bytes, if it can outgrow its arguments many times over.
func (m *meter) expect(size int) error {
	if m.made+size > maxTextBytes {
		return errTextTooLong
	}
	return m.hold(m.made + 2*size) // it is made in a buffer, and then copied
}

// reserve is expect for a value of which dst holds the start. It spares the copies that growing step by step leaves behind.
func (m *meter) reserve(dst []byte, more int) ([]byte, error) {
	if len(dst)+more <= cap(dst) {
		return dst, nil
	}
	if err := m.expect(len(dst) + more); err != nil {
		return nil, err
	}
	return slices.Grow(dst, more), nil
}

// keep counts a finished value.
func (m *meter) keep(size int) (err error) {
	if m.made+2*size > min(m.granted, maxTextBytes) {
		err = m.expect(size)
	}
	m.made += size
	return err
}

// hold counts the most bytes that the kernel has needed at once.
func (m *meter) hold(bytes int) error {
	if bytes <= max(m.granted, fewBytes) {
		return nil
	}
	bytes += bytes / 8 // so as to ask seldom
	err := m.scratch.Grow(int64(bytes - m.granted))
	if err == nil {
		m.granted = bytes
	}
	return err
}
