package parquet

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func arrayOf(t testing.TB, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	arr, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return arr
}

// arrowOf returns a file or a stream of one column, x.
func arrowOf(t testing.TB, arr arrow.Array, stream bool, options ...ipc.Option) []byte {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: arr.DataType(), Nullable: true}}, nil)
	record, options := array.NewRecordBatch(schema, []arrow.Array{arr}, int64(arr.Len())), append(options, ipc.WithSchema(schema))
	var out bytes.Buffer
	var err error
	if stream {
		w := ipc.NewWriter(&out, options...)
		err = cmp.Or(w.Write(record), w.Close())
	} else if w, failure := ipc.NewFileWriter(&out, options...); failure != nil {
		err = failure
	} else {
		err = cmp.Or(w.Write(record), w.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

var (
	primitive = arrow.PrimitiveTypes
	fixed     = arrow.FixedWidthTypes
	utf8Type  = arrow.BinaryTypes.String
	codedText = &arrow.DictionaryType{IndexType: primitive.Int8, ValueType: utf8Type}
	nested    = arrow.StructOf(
		arrow.Field{Name: "a", Type: arrow.ListOf(codedText), Nullable: true}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.StringView, Nullable: true})
)

func TestArrowTypes(t *testing.T) {
	for _, c := range []struct {
		stored           arrow.DataType
		values, as, rows string
	}{
		{arrow.Null, `[null]`, "unknown", "NULL"},
		{fixed.Boolean, `[true, null, false]`, "boolean", "t;NULL;f"},
		{primitive.Int8, `[-128]`, "smallint", "-128"},
		{primitive.Uint32, `[4294967295]`, "bigint", "4294967295"},
		{primitive.Uint64, `["18446744073709551615"]`, "numeric(20,0)", "18446744073709551615"},
		{fixed.Float16, `[-1.5, 65504]`, "real", "-1.5;65504"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-1.50"]`, "numeric(5,2)", "-1.50"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `["-1e45"]`, "numeric(50,1)", "-1" + strings.Repeat("0", 45) + ".0"},
		{arrow.BinaryTypes.LargeString, `["é", "a\u0000", ""]`, "text", `é;row 2 x 22021 {"x": "\\x6100"};`},
		{arrow.BinaryTypes.BinaryView, `["/w==", null]`, "bytea", `\xff;NULL`},
		{codedText, `["a", null, "\u0000", "a"]`, "text", `a;NULL;row 3 x 22021 {"x": "\\x00"};a`},
		{arrow.RunEndEncodedOf(primitive.Int32, primitive.Int64), `[7, 7, null]`, "bigint", "7;7;NULL"},
		{fixed.Date32, `[-1, 2147483647, -2147483647, -3000000]`, "date", `1969-12-31;infinity;-infinity;row 4 x 22008 {"x": "-3000000"}`},
		{fixed.Date64, `[86400000]`, "date", "1970-01-02"},
		{fixed.Time32s, `[86400]`, "time without time zone", "24:00:00"},
		{fixed.Timestamp_s, `[1, 1000000000000000]`, "timestamp with time zone", `1970-01-01 00:00:01+00;row 2 x 22008 {"x": "1000000000000000 s"}`},
		{fixed.Duration_ms, `[1500]`, "interval", "00:00:01.5"},
		{fixed.MonthDayNanoInterval, `[{"months": 1, "days": -2, "nanoseconds": 3000}]`, "interval", "1 mon -2 days +00:00:00.000003"},
		{arrow.LargeListOf(utf8Type), `[["a b", null], [], null, ["\u0000"]]`, "text[]", `{"a b",NULL};{};NULL;row 4 x 22021 {"x": ["\\x00"]}`},
		{arrow.ListViewOf(primitive.Int16), `[[1], [2, 3]]`, "smallint[]", "{1};{2,3}"},
		{arrow.ListOf(arrow.FixedSizeListOf(2, primitive.Float64)), `[[[0.1, 2], null]]`, "jsonb", "[[0.1, 2], null]"},
		{arrow.MapOf(primitive.Int32, fixed.Date32), `[[{"key": 5, "value": 0}], []]`, "jsonb", `{"5": "1970-01-01"};{}`},
		{nested, `[{"a": ["x"], "b": null}, null]`, "jsonb", `{"a": ["x"], "b": null};NULL`},
	} {
		t.Run(c.stored.String(), func(t *testing.T) {
			arr := arrayOf(t, c.stored, c.values)
			for _, data := range [][]byte{arrowOf(t, arr, false, ipc.WithLZ4()), arrowOf(t, arr, true, ipc.WithZstd())} {
				out := mustRead(t, data)
				checkRows(t, []string{out.types, strings.Join(out.rows, ";"), strings.Join(out.warnings, ";")}, c.as, c.rows, "")
			}
		})
	}
}

func TestValuesConvertUnchangedOrAreRejected(t *testing.T) {
	for _, c := range []struct {
		stored arrow.DataType
		values string
		to     types.Type
		rows   string
	}{
		{primitive.Int64, `[1, 40000, null]`, types.Int2.Type(), `1;row 2 x 22003 {"x": 40000};NULL`},
		{primitive.Int64, `["9007199254740993", 2]`, types.Float8.Type(), `row 1 x 22000 {"x": 9007199254740993};2`},
		{primitive.Float64, `[1e15, 2.5]`, types.Int8.Type(), `1000000000000000;row 2 x 22P02 {"x": 2.5}`},
		{primitive.Float64, `[0.1, 0.125]`, types.NumericOf(5, 2), `0.10;row 2 x 22000 {"x": 0.125}`},
		{primitive.Int32, `[12, 1234]`, types.VarcharOf(3), `12;row 2 x 22001 {"x": 1234}`},
		{primitive.Int32, `[12]`, types.JSONB.Type(), `12`},
		{codedText, `["7", "x", "7"]`, types.Int4.Type(), `7;row 2 x 22P02 {"x": "x"};7`},
		{arrow.BinaryTypes.Binary, `["YQ==", "/w=="]`, types.Text.Type(), `a;row 2 x 22021 {"x": "\\xff"}`},
		{&arrow.TimestampType{}, `[86400, 1]`, types.Date.Type(), `1970-01-02;row 2 x 22000 {"x": "1970-01-01T00:00:01"}`},
		{arrow.ListOf(primitive.Int64), `[[1], [1, 40000]]`, types.Int2.Array().Type(), `{1};row 2 x 22003 {"x": [1, 40000]}`},
		{arrow.Null, `[null]`, types.UUID.Type(), "NULL"},
	} {
		t.Run(fmt.Sprint(c.stored, " to ", c.to), func(t *testing.T) {
			out := mustRead(t, arrowOf(t, arrayOf(t, c.stored, c.values), true), catalog.Column{Name: "x", Type: c.to})
			checkRows(t, out.rows, strings.Split(c.rows, ";")...)
		})
	}
}

func TestNanosecondsWarnAndTheZoneApplies(t *testing.T) {
	data := arrowOf(t, arrayOf(t, &arrow.TimestampType{Unit: arrow.Nanosecond}, `[-1, 1001]`), false)
	out, err := read(t, data, ingest.Options{Zone: time.FixedZone("", 3600)})
	if err != nil {
		t.Fatal(err)
	}
	checkRows(t, out.rows, "1969-12-31 22:59:59.999999+00", "1969-12-31 23:00:00.000001+00")
	checkRows(t, out.warnings, `column "x" of file "sample" has nanoseconds, which are cut to microseconds`)
}

func TestLongRecordBatchesAreSliced(t *testing.T) {
	var values, want []string
	for i := range 2*vector.BlockRows + 3 {
		value := fmt.Sprintf(`{"a": ["%d"], "b": "%d"}`, i%100, i)
		if values, want = append(values, value), append(want, value); i%7 == 0 {
			values[i], want[i] = "null", "NULL"
		}
	}
	checkRows(t, mustRead(t, arrowOf(t, arrayOf(t, nested, "["+strings.Join(values, ",")+"]"), false)).rows, want...)
}

func TestDamagedArrowNamesTheFile(t *testing.T) {
	arr := arrayOf(t, nested, `[{"a": ["x", "y"], "b": "longer than a view holds"}, null]`)
	checkDamage(t, arrowOf(t, arr, true))
	checkDamage(t, arrowOf(t, arr, false, ipc.WithLZ4()))
}
