package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

var errEncrypted = sqlerr.Unsupported("an encrypted Parquet file").WithHint("Write it again without encryption.")

// A parquetFile hands out its row groups in batches. A batch follows the one before it from column to column, so the
// cores work on different columns of one row group, or on different row groups, however large those are.
type parquetFile struct {
	content *io.SectionReader
	meta    *metadata.FileMetaData
	nodes   []*node
	schema  []arrow.Field

	// The current row group.
	nextGroup int
	left      int64
	batchRows int
	turns     []chan fieldReader // for each wanted field, where the last batch leaves its reader
}

// A fieldReader has a column for each leaf of a field. It is nil after a failure.
type fieldReader []column

func openParquet(content *io.SectionReader, allowance *arrowvec.Allowance) (source, error) {
	footer, err := readFooter(content)
	if err == nil {
		err = vetFooter(footer)
	}
	if err != nil {
		return nil, err
	}
	f := &parquetFile{content: content}
	if f.meta, err = metadata.NewFileMetaData(footer, nil); err != nil {
		return nil, err
	}
	if f.meta.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	t, root, notes := translator{allowance: allowance}, f.meta.Schema.Root(), map[string]string{}
	for _, note := range f.meta.KeyValueMetadata() {
		notes[note.Key] = note.GetValue()
	}
	written := writtenSchema(notes["ARROW:schema"], allowance)
	for i := range root.NumFields() {
		n, err := t.field(root.Field(i), levels{})
		if err != nil {
			return nil, err
		}
		if tag, ok := notes[arrowvec.TagKey+"."+n.field.Name]; ok {
			n.field.Metadata = tagged(tag)
		}
		if len(written) == root.NumFields() {
			n.restoreDurations(written[i].Type)
		}
		f.nodes, f.schema = append(f.nodes, n), append(f.schema, n.field)
	}
	var rows int64
	for _, group := range f.meta.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || len(group.Columns) != len(t.leaves) {
			return nil, errors.New("a row group does not match the schema")
		}
	}
	if rows < f.meta.NumRows {
		return nil, errors.New("it lacks rows that it counts")
	}
	return f, nil
}

func readFooter(content *io.SectionReader) ([]byte, error) {
	var tail [8]byte
	end := content.Size() - int64(len(tail))
	if end > 0 {
		if _, err := content.ReadAt(tail[:], end); err != nil {
			return nil, err
		}
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errEncrypted
	case magic != "PAR1" || size > end:
		return nil, errors.New("it does not end in a footer")
	case size > maxBytes:
		return nil, tooLarge("the footer")
	}
	footer := make([]byte, size)
	_, err := content.ReadAt(footer, end-size)
	return footer, err
}

// writtenSchema returns the fields that Arrow's writers note in the footer. The file is whole without them.
func writtenSchema(note string, allowance *arrowvec.Allowance) []arrow.Field {
	if stream, err := base64.StdEncoding.DecodeString(note); err == nil && len(stream) > 0 {
		if src, err := openArrow(io.NewSectionReader(bytes.NewReader(stream), 0, int64(len(stream))), allowance); err == nil {
			return src.fields()
		}
	}
	return nil
}

// restoreDurations gives back its unit to a duration, which Parquet stores as a bare integer.
func (n *node) restoreDurations(written arrow.DataType) {
	switch t := written.(type) {
	case *arrow.DurationType:
		if n.field.Type.ID() == arrow.INT64 {
			n.field.Type = t
		}
	case arrow.ListLikeType:
		if n.field.Type.ID() == arrow.LIST {
			n.children[0].restoreDurations(t.Elem())
			n.field.Type = arrow.ListOfField(n.children[0].field)
		}
	}
}

func (f *parquetFile) fields() []arrow.Field { return f.schema }

func (f *parquetFile) next(wanted []int) (b batch, last bool, err error) {
	for f.left == 0 {
		if f.nextGroup == f.meta.NumRowGroups() {
			return batch{}, true, nil
		}
		if err := f.startGroup(wanted); err != nil {
			return batch{}, true, err
		}
	}
	rows := int(min(f.left, int64(f.batchRows)))
	f.left -= int64(rows)
	mine, following, endsGroup := f.turns, newTurns(len(wanted)), f.left == 0
	f.turns = following
	return batch{rows, func(i int, space *assembly) (arrow.Array, error) {
		n := f.nodes[wanted[i]]
		space.stretches, space.first = vector.Resize(space.stretches, len(n.leaves)), n.first
		if err := takeTurn(mine[i], following[i], space.stretches, rows, endsGroup); err != nil {
			return nil, err
		}
		return space.build(n, rows)
	}}, endsGroup && f.nextGroup == f.meta.NumRowGroups(), nil
}

func newTurns(n int) []chan fieldReader {
	turns := make([]chan fieldReader, n)
	for i := range turns {
		turns[i] = make(chan fieldReader, 1)
	}
	return turns
}

// takeTurn reads rows with the reader that the batch before has left, and leaves it for the next.
func takeTurn(mine <-chan fieldReader, following chan<- fieldReader, into []stretch, rows int, endsGroup bool) error {
	defer close(following)
	columns := <-mine
	if columns == nil {
		return errors.New("its earlier rows cannot be read")
	}
	for i := range columns {
		err := columns[i].read(&into[i], rows)
		if err == nil && endsGroup {
			err = columns[i].finish()
		}
		if err != nil {
			return err
		}
	}
	following <- columns
	return nil
}

func (f *parquetFile) startGroup(wanted []int) error {
	group := f.meta.RowGroup(f.nextGroup)
	f.nextGroup, f.left, f.turns = f.nextGroup+1, group.NumRows(), newTurns(len(wanted))
	var size int64
	for i, field := range wanted {
		columns := make(fieldReader, len(f.nodes[field].leaves))
		for j, leaf := range f.nodes[field].leaves {
			chunk, err := group.ColumnChunk(leaf.first)
			switch {
			case err != nil:
				return err
			case chunk.FilePath() != "":
				return sqlerr.Unsupported("a Parquet file whose rows are in other files")
			case chunk.Type() != leaf.physical:
				return fmt.Errorf("field %q is not stored as its type", leaf.field.Name)
			}
			pages, err := newPageReader(f.content, chunk, leaf.shares.page)
			if err != nil {
				return err
			}
			columns[j] = column{leaf: leaf, pages: pages, left: chunk.NumValues()}
			size += max(chunk.TotalUncompressedSize(), int64(max(8, leaf.width))*chunk.NumValues())
		}
		f.turns[i] <- columns
	}
	f.batchRows = batchRows(f.left, size)
	return nil
}
