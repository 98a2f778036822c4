package parquet

import (
	"bytes"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func FuzzParquet(f *testing.F) {
	for _, properties := range [][]parquet.WriterProperty{
		nil,
		{parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithCompression(compress.Codecs.Snappy)},
		{parquet.WithDictionaryDefault(false), parquet.WithCompression(compress.Codecs.Zstd)},
		{
			parquet.WithDictionaryDefault(false), parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked),
			parquet.WithEncodingFor("name", parquet.Encodings.DeltaByteArray),
		},
	} {
		data, _ := randomFile(f, []int{12, 1}, properties...)
		f.Add(data)
	}
	f.Fuzz(readAnything)
}

func FuzzArrow(f *testing.F) {
	for values, dataType := range map[string]arrow.DataType{
		`["a", null, "a"]`:   &arrow.DictionaryType{IndexType: primitive.Int8, ValueType: utf8Type},
		`[[1, null], []]`:    arrow.ListOf(primitive.Int32),
		`[{"a": "é"}, null]`: arrow.StructOf(arrow.Field{Name: "a", Type: utf8Type}),
		`["1.25", null]`:     &arrow.Decimal128Type{Precision: 9, Scale: 2},
		`[1, 2]`:             fixed.Timestamp_ms,
	} {
		f.Add(arrowOf(f, arrayOf(f, dataType, values), true))
		f.Add(arrowOf(f, arrayOf(f, dataType, values), false, ipc.WithZstd()))
	}
	f.Fuzz(readAnything)
}

// readAnything stops at the first large batch, as a few bytes can rightly stand for billions.
func readAnything(t *testing.T, data []byte) {
	fuzztest.Frugal(t, len(data))
	in, opts := ingest.InputOf("sample", bytes.NewReader(data), int64(len(data))), &ingest.Options{Warn: func(*sqlerr.Error) {}}
	r := NewArrow(in, opts)
	if bytes.HasPrefix(data, []byte("PAR")) {
		r = New(in, opts)
	}
	fields, err := r.Fields(t.Context())
	if fuzztest.NoBug(t, err); err != nil {
		return
	}
	enough := sqlerr.New(sqlerr.QueryCanceled, "enough")
	sink := &ingest.Sink{Reject: func(ingest.Reject) error { return enough }, Emit: func(rows *ingest.Rows) error {
		for _, v := range rows.Cols {
			if v == nil || v.IsNull(0) {
				continue
			}
			if text := format.TextPrinter(v.Type, nil)(nil, v.Flat(new(vector.Vector)), 0); !utf8.Valid(text) {
				t.Errorf("a value of type %s is %q", v.Type, text)
			}
		}
		if rows.Len > 100 {
			return enough
		}
		return nil
	}}
	for _, field := range fields {
		sink.Columns = append(sink.Columns, catalog.Column{Name: field.Name, Type: field.Type})
	}
	fuzztest.NoBug(t, r.Read(t.Context(), sink))
}
