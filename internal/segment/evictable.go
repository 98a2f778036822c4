package segment

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// OpenEvictable is Open for bytes that are sure to be mapped only during each call. Nothing that the Segment hands out
// points into them, except from Lend. It tells charge of the memory that it keeps, for dictionaries and its Order.
func OpenEvictable(name string, data []byte, charge func(bytes int)) (*Segment, error) {
	s, err := Open(name, data)
	if err == nil {
		s.charge = charge
	}
	return s, err
}

func (s *Segment) isEvictable() bool { return s.charge != nil }

// Lend is Read for a caller that keeps the bytes mapped while it uses dst. Text is copied even so: a string can linger
// in the NULL rows of any vector that was computed from it.
func (s *Segment) Lend(id catalog.ColumnID, block int, dst *vector.Vector) error {
	c, err := s.contents(id)
	if err != nil {
		return err
	}
	if err := s.verify(c, block); err != nil {
		return err
	}
	encoded := s.bytes(c.blocks[block])
	if c.Type.Class() == types.StringClass && codec.IsText(encoded) {
		encoded = s.lasting(c.blocks[block])
	}
	return s.blame(c.Decode(encoded, dst))
}

// lasting returns the bytes of a section that has been checked, for as long as the Segment promises.
func (s *Segment) lasting(at section) []byte {
	if !s.isEvictable() {
		return s.bytes(at)
	}
	// With its padding, a section is long enough for the allocator to align it.
	return bytes.Clone(s.data[at.Offset:][:padded(uint64(at.Length))])[:at.Length]
}

// detach copies those of some strings that lie in the file.
func (s *Segment) detach(values []string) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(s.data)))
	inFile := func(value string) bool {
		return uintptr(unsafe.Pointer(unsafe.StringData(value)))-start < uintptr(len(s.data))
	}
	size := 0
	for _, value := range values {
		if inFile(value) {
			size += len(value)
		}
	}
	var text strings.Builder
	text.Grow(size)
	for i, value := range values {
		if inFile(value) {
			from := text.Len()
			text.WriteString(value)
			values[i] = text.String()[from:]
		}
	}
}
