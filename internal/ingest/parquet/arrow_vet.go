package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// The library allocates by the counts in an Arrow file's headers, and running out of memory cannot be recovered from.
// So the counts are first held against the bytes that are there.

var (
	errCutOff    = errors.New("it ends in the middle of a message")
	errBadHeader = errors.New("a header counts more than it holds")
)

func readBytes(content *io.SectionReader, at, n int64) ([]byte, error) {
	if at < 0 || n < 0 || n > content.Size()-at {
		return nil, errCutOff
	}
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(content, at, n), data)
	return data, err
}

func vetFile(content *io.SectionReader) error {
	const schema, dictionaries, batches, notes, blockBytes = 1, 2, 3, 4, 24
	end := content.Size() - 4 - int64(len(ipc.Magic))
	tail, err := readBytes(content, end, content.Size()-end)
	if err != nil {
		return err
	}
	if !bytes.HasSuffix(tail, ipc.Magic) {
		return errors.New("it does not end in a footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	data, err := readBytes(content, end-size, size)
	if err != nil {
		return err
	}
	footer := rootTable(data)
	footer.vetNotes(notes)
	footer.child(schema).vetSchema()
	for _, slot := range []int{dictionaries, batches} {
		for block := range slices.Chunk(footer.vector(slot, blockBytes), blockBytes) {
			if _, err := vetMessage(content, int64(binary.LittleEndian.Uint64(block))); err != nil {
				return err
			}
		}
	}
	return nil
}

func vetStream(content *io.SectionReader) (err error) {
	for at := int64(0); at < content.Size() && err == nil; {
		at, err = vetMessage(content, at)
	}
	return err
}

// vetMessage returns where the next message starts.
func vetMessage(content *io.SectionReader, at int64) (next int64, err error) {
	const (
		kind, header, bodyLength, notes = 1, 2, 3, 4
		isSchema, isDictionary, isBatch = 1, 2, 3
		dictionaryBatch                 = 1
		continuation                    = 0xffffffff
	)
	size := int64(continuation)
	for ; size == continuation; at += 4 {
		word, err := readBytes(content, at, 4)
		if err != nil {
			return 0, err
		}
		size = int64(binary.LittleEndian.Uint32(word))
	}
	if size == 0 {
		if at < content.Size() {
			return 0, errors.New("more follows the end of its stream")
		}
		return at, nil
	}
	data, err := readBytes(content, at, size)
	if err != nil {
		return 0, err
	}
	message := rootTable(data)
	message.vetNotes(notes)
	switch message.GetByteSlot(slotOffset(kind), 0) {
	case isSchema:
		message.child(header).vetSchema()
	case isDictionary:
		message.child(header).child(dictionaryBatch).vetBatch()
	case isBatch:
		message.child(header).vetBatch()
	}
	body := message.GetInt64Slot(slotOffset(bodyLength), 0)
	if body < 0 || body > content.Size()-at-size {
		return 0, errCutOff
	}
	return at + size + body, nil
}

// A table is a FlatBuffers table. Like that package, it panics at what is out of bounds.
type table struct {
	flatbuffers.Table
	budget *int // for what the library copies out of a header, whose references may be shared or go round in a circle
}

const (
	copiesOfHeader = 16
	referenceBytes = 4
)

func rootTable(data []byte) *table {
	return (&table{flatbuffers.Table{Bytes: data}, new(copiesOfHeader * len(data))}).at(0)
}

func slotOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t *table) at(reference flatbuffers.UOffsetT) *table {
	return &table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(reference)}, t.budget}
}

func (t *table) slot(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(slot)))
}

func (t *table) child(slot int) *table {
	if t.slot(slot) == 0 {
		panic(errBadHeader)
	}
	return t.at(t.Pos + t.slot(slot))
}

// vector returns the bytes of a vector whose elements have a given size.
func (t *table) vector(slot, size int) []byte {
	at := t.slot(slot)
	if at == 0 {
		return nil
	}
	data, n := t.Bytes[t.Vector(at):], t.VectorLen(at)
	if n < 0 || n*size > len(data) {
		panic(errBadHeader)
	}
	return data[:n*size]
}

func (t *table) spend(bytes int) {
	if *t.budget -= bytes; *t.budget < 0 {
		panic(errBadHeader)
	}
}

// each visits a vector of tables.
func (t *table) each(slot int, visit func(*table)) {
	size := len(t.vector(slot, referenceBytes))
	t.spend(copiesOfHeader * size / 2)
	for i := 0; i < size; i += referenceBytes {
		visit(t.at(t.Vector(t.slot(slot)) + flatbuffers.UOffsetT(i)))
	}
}

func (t *table) vetNotes(slot int) {
	const key, value = 0, 1
	t.each(slot, func(note *table) { t.spend(len(note.vector(key, 1)) + len(note.vector(value, 1))) })
}

func (t *table) vetSchema() {
	const fields, notes = 1, 2
	t.vetNotes(notes)
	t.each(fields, func(field *table) { field.vetField(1) })
}

func (t *table) vetField(depth int) {
	const (
		name, kind, details, children, notes = 0, 2, 3, 5, 6
		isTimestamp, isUnion                 = 10, 14
		zoneOrMembers                        = 1
	)
	if t.spend(len(t.vector(name, 1))); depth > maxDepth {
		panic(errBadHeader)
	}
	if is := t.GetByteSlot(slotOffset(kind), 0); is == isTimestamp || is == isUnion {
		t.spend(len(t.child(details).vector(zoneOrMembers, 1)))
	}
	t.vetNotes(notes)
	t.each(children, func(field *table) { field.vetField(depth + 1) })
}

func (t *table) vetBatch() {
	const buffers, bufferCounts, bufferBytes = 2, 4, 16
	held := uint64(len(t.vector(buffers, bufferBytes)) / bufferBytes)
	for count := range slices.Chunk(t.vector(bufferCounts, 8), 8) {
		if binary.LittleEndian.Uint64(count) > held {
			panic(errBadHeader)
		}
	}
}
