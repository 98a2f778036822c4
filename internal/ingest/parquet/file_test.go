package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

type leafData[T any] struct {
	values     []T
	defs, reps []int16
}

func (l *leafData[T]) add(value T, def, maxDef, rep int16) {
	if l.defs, l.reps = append(l.defs, def), append(l.reps, rep); def == maxDef {
		l.values = append(l.values, value)
	}
}

func (l *leafData[T]) write(t testing.TB, group file.SerialRowGroupWriter) {
	w, err := group.NextColumn()
	if err == nil {
		_, err = w.(interface {
			WriteBatch([]T, []int16, []int16) (int64, error)
		}).WriteBatch(l.values, l.defs, l.reps)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// randomFile returns a file of a number, a text and a list, and its rows.
func randomFile(t testing.TB, groupRows []int, properties ...parquet.WriterProperty) (data []byte, rows []string) {
	optional := parquet.Repetitions.Optional
	root := schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{
		schema.NewInt64Node("id", optional, -1),
		schema.MustPrimitive(schema.NewPrimitiveNodeLogical("name", optional, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, -1)),
		schema.MustGroup(schema.ListOf(schema.NewInt32Node("scores", optional, -1), optional, -1)),
	}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(properties...)))
	rng := rand.New(rand.NewPCG(1, 2))
	shown := func(value any, def, maxDef int16) string {
		if def < maxDef {
			return "NULL"
		}
		return fmt.Sprint(value)
	}
	for _, n := range groupRows {
		var ids leafData[int64]
		var names leafData[parquet.ByteArray]
		var scores leafData[int32]
		for i := range n {
			id, name := rng.Int64N(1000)-500, fmt.Sprint("né", rng.IntN(1+i/8))
			idDef, nameDef, listDef := min(1, int16(rng.IntN(9))), min(1, int16(rng.IntN(9))), int16(rng.IntN(5))
			ids.add(id, idDef, 1, 0)
			names.add([]byte(name), nameDef, 1, 0)
			var elements []string
			for j := range listDef - 1 {
				score, def := rng.Int32N(50), min(3, 2+int16(rng.IntN(5)))
				scores.add(score, def, 3, min(j, 1))
				elements = append(elements, shown(score, def, 3))
			}
			if elements == nil {
				scores.add(0, listDef, 3, 0)
			}
			rows = append(rows, shown(id, idDef, 1)+"|"+shown(name, nameDef, 1)+"|"+shown("{"+strings.Join(elements, ",")+"}", listDef, 1))
		}
		group, err := w.AppendRowGroupChecked()
		if err != nil {
			t.Fatal(err)
		}
		ids.write(t, group)
		names.write(t, group)
		scores.write(t, group)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), rows
}

var layouts = map[string][]parquet.WriterProperty{
	"dictionary": {parquet.WithCompression(compress.Codecs.Snappy)},
	"given up":   {parquet.WithDictionaryPageSizeLimit(12 << 10), parquet.WithDataPageSize(3000), parquet.WithCompression(compress.Codecs.Lz4Raw)},
	"plain":      {parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(3000)},
	"version 2":  {parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithDataPageSize(3000), parquet.WithCompression(compress.Codecs.Zstd)},
	"deltas": {
		parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked),
		parquet.WithEncodingFor("name", parquet.Encodings.DeltaByteArray), parquet.WithDataPageSize(3000),
	},
	"split": {
		parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.ByteStreamSplit),
		parquet.WithEncodingFor("name", parquet.Encodings.DeltaLengthByteArray), parquet.WithCompression(compress.Codecs.Brotli),
	},
}

func TestEveryLayoutGivesTheRowsInOrder(t *testing.T) {
	for name, properties := range layouts {
		t.Run(name, func(t *testing.T) {
			data, rows := randomFile(t, []int{3*vector.BlockRows + 5, 0, 1, vector.BlockRows}, properties...)
			out := mustRead(t, data)
			checkRows(t, []string{out.types}, "bigint|text|integer[]")
			checkRows(t, out.rows, rows...)
		})
	}
}

func TestDamagedParquetNamesTheFile(t *testing.T) {
	for name, properties := range layouts {
		t.Run(name, func(t *testing.T) {
			data, _ := randomFile(t, []int{12}, append(properties, parquet.WithStats(false))...)
			checkDamage(t, data)
		})
	}
}

func TestDamageFarDownStopsEveryWorker(t *testing.T) {
	data, _ := randomFile(t, []int{8 * vector.BlockRows}, layouts["version 2"]...)
	clear(data[len(data)/2:][:5000])
	if _, err := read(t, data, ingest.Options{}); !sqlerr.Is(err, sqlerr.BadCopyFileFormat) || strings.Contains(err.Error(), "earlier") {
		t.Fatalf("got %v", err)
	}
}

func TestOtherColumnsAreNotRead(t *testing.T) {
	data, rows := randomFile(t, []int{500}, layouts["plain"]...)
	clear(data[4:100]) // the first page of id
	for i, row := range rows {
		rows[i] = strings.Split(row, "|")[1]
	}
	checkRows(t, mustRead(t, data, catalog.Column{Name: "name", Type: types.Text.Type()}).rows, rows...)
}

func TestEncryptedFilesAreRefused(t *testing.T) {
	for _, options := range [][]parquet.EncryptOption{nil, {parquet.WithPlaintextFooter()}} {
		data, _ := randomFile(t, []int{3}, parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties("0123456789abcdef", options...)))
		if _, err := read(t, data, ingest.Options{}); !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), "encrypted") {
			t.Errorf("got %v", err)
		}
	}
}

func TestChecksumsAreVerified(t *testing.T) {
	data, _ := randomFile(t, []int{50}, layouts["plain"]...)
	allowance := arrowvec.NewAllowance(1<<20, io.ErrShortBuffer)
	src, err := openParquet(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), allowance)
	if err != nil {
		t.Fatal(err)
	}
	chunk, err := src.(*parquetFile).meta.RowGroup(0).ColumnChunk(0)
	if err != nil {
		t.Fatal(err)
	}
	const nextInt32Field = 0x15
	for _, wrongBy := range []int32{0, 1} {
		page := []byte("PAR1")
		for _, field := range []int32{dictionaryPage, 4, 4, int32(crc32.ChecksumIEEE([]byte("body"))) + wrongBy} {
			page = binary.AppendVarint(append(page, nextInt32Field), int64(field))
		}
		page = append(page, "\x00body"...)
		pages, err := newPageReader(io.NewSectionReader(bytes.NewReader(page), 0, int64(len(page))), chunk, allowance.Share())
		if err != nil {
			t.Fatal(err)
		}
		if _, err = pages.next(0, 0); (err != nil) != (wrongBy != 0) {
			t.Errorf("a checksum that is wrong by %d gave %v", wrongBy, err)
		}
	}
}

func BenchmarkParquet(b *testing.B) {
	data, _ := randomFile(b, []int{200_000}, layouts["dictionary"]...)
	r := New(ingest.InputOf("sample", bytes.NewReader(data), int64(len(data))), new(ingest.Options))
	sink := &ingest.Sink{
		Columns: []catalog.Column{{Name: "id", Type: types.Int8.Type()}, {Name: "name", Type: types.Text.Type()}},
		Emit:    func(*ingest.Rows) error { return nil },
	}
	for b.Loop() {
		if err := r.Read(b.Context(), sink); err != nil {
			b.Fatal(err)
		}
	}
}
