package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// parquetOf returns a file of one field, which has one leaf.
func parquetOf[T any](t *testing.T, field schema.Node, leaf leafData[T], properties ...parquet.WriterProperty) []byte {
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{field}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(append(properties, parquet.WithStats(false))...)))
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		t.Fatal(err)
	}
	if leaf.write(t, group); w.Close() != nil {
		t.Fatal("the file cannot be written")
	}
	return out.Bytes()
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// decodeWithin decodes a file's first batch under an allowance.
func decodeWithin(data []byte, allowed int64) error {
	r, open := &reader{in: &ingest.Input{Name: "sample"}}, openArrow
	if bytes.HasPrefix(data, []byte("PAR")) {
		open = openParquet
	}
	allowance := arrowvec.NewAllowance(allowed, ingest.Expansion{Stored: r.in, Limit: allowed}.Exceeded())
	return r.guard("", func() error {
		src, err := open(sectionOf(data), allowance)
		if err != nil {
			return err
		}
		d, err := arrowvec.NewDecoder(src.fields()[0], nil, allowance)
		b, _, nextErr := src.next([]int{0})
		if err := cmp.Or(err, nextErr); err != nil {
			return err
		}
		arr, err := b.array(0, new(assembly))
		if err != nil {
			return err
		}
		return d.Decode(new(arrowvec.Values), arr)
	})
}

func TestWhatAFewBytesStandForIsDrawnFromTheAllowance(t *testing.T) {
	const size, copies = 2 << 20, 128
	optional, plain := parquet.Repetitions.Optional, parquet.WithDictionaryDefault(false)
	text := schema.NewByteArrayNode("x", optional, -1)
	list := func(element schema.Node) schema.Node { return schema.MustGroup(schema.ListOf(element, optional, -1)) }
	repeat := func(n, length int, def, maxDef, rep int16) (leaf leafData[parquet.ByteArray]) {
		value := make([]byte, length)
		for i := range n {
			leaf.add(value, def, maxDef, min(int16(min(i, 1)), rep))
		}
		return leaf
	}
	views := make([]arrow.ViewHeader, copies)
	for i := range views {
		views[i].SetBytes(make([]byte, size/copies))
	}
	for name, data := range map[string][]byte{
		"a page":              parquetOf(t, text, repeat(1, size, 1, 1, 0), plain, parquet.WithCompression(compress.Codecs.Snappy)),
		"a run of NULLs":      parquetOf(t, list(text), repeat(size/48, 0, 2, 3, 1)),
		"an entry in a list":  parquetOf(t, list(text), repeat(copies, size/copies, 3, 3, 1)),
		"prefixes":            parquetOf(t, text, repeat(copies, size/copies, 1, 1, 0), plain, parquet.WithEncoding(parquet.Encodings.DeltaByteArray)),
		"a wide NULL":         parquetOf(t, schema.NewFixedLenByteArrayNode("x", optional, size, -1), leafData[parquet.FixedLenByteArray]{defs: []int16{0}}),
		"a compressed buffer": arrowOf(t, newArray(&arrow.FixedSizeBinaryType{ByteWidth: size}, 1, nil, nil, make([]byte, size)), true, ipc.WithLZ4()),
		"Arrow's NULLs":       arrowOf(t, array.NewSlice(newArray(arrow.FixedSizeListOf(size/32, arrow.Null), 1, []arrow.ArrayData{array.NewNull(size / 32).Data()}, nil), 0, 1), false),
		"views":               arrowOf(t, newArray(arrow.BinaryTypes.BinaryView, copies, nil, nil, view[byte](views), make([]byte, size/copies)), true),
	} {
		if err := decodeWithin(data, size/2); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) || len(data) > size/16 {
			t.Errorf("%s, in %d bytes, gave %v", name, len(data), err)
		}
		if err := decodeWithin(data, 4*size); err != nil {
			t.Errorf("%s gave %v, although there is room", name, err)
		}
	}
}

func TestTheAllowanceIsTheLimitOnExpansion(t *testing.T) {
	fuzztest.Frugal(t, 0)
	field := schema.NewFixedLenByteArrayNode("x", parquet.Repetitions.Optional, ingest.FreeExpansionBytes+1<<20, -1)
	data := parquetOf(t, field, leafData[parquet.FixedLenByteArray]{defs: []int16{0}})
	if _, err := read(t, data, ingest.Options{}); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) || !strings.Contains(sqlerr.From(err).Hint, "--max-expansion") {
		t.Errorf("got %v", err)
	}
}

func TestRowsThatRepeatALongEntryComeAFewAtATime(t *testing.T) {
	const rows, entryBytes = 1000, 1 << 20
	codes := newArray(primitive.Int8, rows, nil, nil, make([]byte, rows))
	data := arrowOf(t, array.NewDictionaryArray(codedText, codes, arrayOf(t, utf8Type, `["`+strings.Repeat("x", entryBytes)+`"]`)), true)
	var got int64
	err := NewArrow(ingest.InputOf("sample", sectionOf(data), int64(len(data))), new(ingest.Options)).Read(t.Context(), &ingest.Sink{
		Columns: []catalog.Column{{Name: "x", Type: types.Text.Type()}},
		Emit: func(some *ingest.Rows) error {
			if at, _ := some.Origin(0); at.Line != got+1 || some.Len*entryBytes > spelledBytes {
				return fmt.Errorf("%d rows came from row %d on", some.Len, at.Line)
			}
			got += int64(some.Len)
			return nil
		},
	})
	if err != nil || got != rows {
		t.Errorf("after %d rows: %v", got, err)
	}
}

func TestAPageIsNotAsLargeAsItClaims(t *testing.T) {
	fuzztest.Frugal(t, 0)
	const nextInt32Field, claimed = 0x15, 400 << 20
	page := []byte("PAR1")
	for _, field := range []int64{dictionaryPage, claimed, 4} {
		page = binary.AppendVarint(append(page, nextInt32Field), field)
	}
	page = append(page, "\x00body"...)
	codecs := compress.Codecs
	for _, codec := range []compress.Compression{codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Lz4Raw, codecs.Zstd} {
		data, _ := randomFile(t, []int{50}, parquet.WithCompression(codec))
		copy(data, page)
		if _, err := read(t, data, ingest.Options{}); !sqlerr.Is(err, sqlerr.BadCopyFileFormat) {
			t.Errorf("%s gave %v", codec, err)
		}
	}
}

func TestLongPathsAreRefused(t *testing.T) {
	const fields, nameBytes = 1000, maxPathBytes / 1000
	// In Thrift: a list of structs as field 2, of which the first has a name and a number of fields.
	footer := binary.AppendUvarint([]byte{0x29, 0xfc}, fields+1)
	footer = append(binary.AppendUvarint(append(footer, 0x48), nameBytes), make([]byte, nameBytes)...)
	footer = append(binary.AppendVarint(append(footer, 0x15), fields), make([]byte, 1+fields+1)...)
	if err := vetFooter(footer); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestArrowFieldsCannotShareALongName(t *testing.T) {
	fuzztest.Frugal(t, 0)
	const fields, isNull, isSchema, version = 2000, 1, 1, 4
	b := flatbuffers.NewBuilder(0)
	object := func(fill func()) flatbuffers.UOffsetT {
		b.StartObject(7)
		fill()
		return b.EndObject()
	}
	name, null := b.CreateString(strings.Repeat("x", 100<<10)), object(func() {})
	field := object(func() {
		b.PrependUOffsetTSlot(0, name, 0)
		b.PrependByteSlot(2, isNull, 0)
		b.PrependUOffsetTSlot(3, null, 0)
	})
	list := b.CreateVectorOfTables(slices.Repeat([]flatbuffers.UOffsetT{field}, fields))
	header := object(func() { b.PrependUOffsetTSlot(1, list, 0) })
	b.FinishSizePrefixed(object(func() {
		b.PrependInt16Slot(0, version, 0)
		b.PrependByteSlot(1, isSchema, 0)
		b.PrependUOffsetTSlot(2, header, 0)
	}))
	if err := decodeWithin(append([]byte("\xff\xff\xff\xff"), b.FinishedBytes()...), 1<<20); !sqlerr.Is(err, sqlerr.BadCopyFileFormat) {
		t.Errorf("got %v", err)
	}
}
