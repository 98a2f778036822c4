package export

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/vector/vectortest"
)

func defaults(f fileformat.Format) Options {
	if f == fileformat.CopyText {
		return Options{Format: f, Delimiter: '\t', Null: `\N`}
	}
	return Options{Format: f, Delimiter: ',', Quote: '"', Escape: '"'}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func columnsOf(rows *vector.Batch, names ...string) []Column {
	columns := make([]Column, len(rows.Cols))
	for i, column := range rows.Cols {
		columns[i] = Column{names[i%len(names)], column.Type}
	}
	return columns
}

// writeAll hands over the rows in batches of the given size.
func writeAll(w io.Writer, columns []Column, opts Options, rows *vector.Batch, size int) error {
	out, err := New(w, columns, opts)
	var part vector.Batch
	for from := 0; err == nil && from < rows.Len; from += size {
		part.Slice(rows, from, min(from+size, rows.Len))
		err = out.Write(&part)
	}
	if err != nil {
		return err
	}
	return out.Close()
}

// row makes one row from pairs of a type's name and a value's text.
func row(t *testing.T, pairs ...string) *vector.Batch {
	rows := &vector.Batch{Len: 1}
	for pair := range slices.Chunk(pairs, 2) {
		typ, _ := types.ByName(pair[0])
		value := vector.Null(typ)
		if pair[1] != "NULL" {
			var err error
			value, err = format.ParseValue(typ, nil, pair[1])
			must(t, err)
		}
		rows.Cols = append(rows.Cols, value)
	}
	return rows
}

func TestLines(t *testing.T) {
	with := func(f fileformat.Format, change func(*Options)) Options {
		opts := defaults(f)
		change(&opts)
		return opts
	}
	escape := func(o *Options) { o.Header, o.EscapeFormulas = true, true }
	awkward := row(t, "text", "a\tb,\"\\\n", "text", "", "text", "NULL")
	formulas := row(t, "text", "=1+1", "int4", "-1", "interval", "-1 day", "varchar", "\r@a", "text", "a=b")
	for _, c := range []struct {
		opts Options
		rows *vector.Batch
		want string
	}{
		{defaults(fileformat.CopyText), awkward, `a\tb,"\\\n` + "\t\t\\N\n"},
		{defaults(fileformat.CSV), awkward, "\"a\tb,\"\"\\\n\",\"\",\n"},
		{defaults(fileformat.CSV), row(t, "text", `\.`), `"\."` + "\n"},
		{defaults(fileformat.JSON), awkward, `{"+x":"a\tb,\"\\\n","+x_2":"","+x_3":null}` + "\n"},
		{
			defaults(fileformat.JSON), row(t, "_float8", "{1e30,NaN,-Infinity,-0,NULL}", "jsonb", `{"k":[null]}`, "bool", "t", "bytea", "a"),
			`{"+x":[1e+30,"NaN","-Infinity",-0,null],"+x_2":{"k": [null]},"+x_3":true,"+x_4":"\\x61"}` + "\n",
		},
		{defaults(fileformat.JSON), row(t, "json", "[1,\r\n2]"), `{"+x":[1,  2]}` + "\n"},
		{with(fileformat.CSV, escape), formulas, strings.Repeat(`"'+x",`, 4) + `"'+x"` + "\n" + `"'=1+1",-1,"'-1 days",` + "\"'\r@a\",a=b\n"},
		{with(fileformat.CopyText, escape), formulas, strings.Repeat("'+x\t", 4) + "'+x\n'=1+1\t-1\t'-1 days\t'\\r@a\ta=b\n"},
		{with(fileformat.CSV, func(o *Options) { o.QuotePadded = true }), row(t, "text", " a", "text", "a b", "text", "a\t"), "\" a\",a b,\"a\t\"\n"},
	} {
		var got strings.Builder
		must(t, writeAll(&got, columnsOf(c.rows, "+x"), c.opts, c.rows, 1))
		if got.String() != c.want {
			t.Errorf("%s:\n got %q\nwant %q", c.opts.Format, got.String(), c.want)
		}
	}
}

func TestRepeatedNamesTakeNoOthers(t *testing.T) {
	got := distinctNames([]Column{{Name: "a"}, {Name: "a"}, {Name: "a_2"}, {Name: "a"}, {Name: "a_2"}})
	if want := []string{"a", "a_3", "a_2", "a_4", "a_2_2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func randomRows(n int) *vector.Batch {
	return vectortest.RandomBatch(rand.New(rand.NewPCG(1, 2)), vectortest.Types, n).Clone()
}

func TestBytesDoNotDependOnBatches(t *testing.T) {
	rows := randomRows(recordRows + 100)
	for _, entry := range fileformat.All {
		f := entry.Format
		var whole, pieces bytes.Buffer
		must(t, writeAll(&whole, columnsOf(rows, "x"), defaults(f), rows, rows.Len))
		must(t, writeAll(&pieces, columnsOf(rows, "x"), defaults(f), rows, 77))
		if !bytes.Equal(whole.Bytes(), pieces.Bytes()) {
			t.Errorf("%s differs", f)
		}
	}
}

func TestNothingIsAllocatedForARow(t *testing.T) {
	rows := randomRows(recordRows)
	for _, entry := range fileformat.All {
		f := entry.Format
		out, err := New(io.Discard, columnsOf(rows, "x"), defaults(f))
		must(t, err)
		if n := testing.AllocsPerRun(1, func() { must(t, out.Write(rows)) }); n > recordRows/4 {
			t.Errorf("%s made %v allocations for %d rows", f, n, rows.Len)
		}
	}
}

func TestRowGroupsOfLongValuesAreShort(t *testing.T) {
	const perRecord = 4
	long := strings.Repeat("x", recordBytes/perRecord)
	rows := &vector.Batch{Len: perRecord*recordsPerRowGroup + 1, Cols: []*vector.Vector{new(vector.Vector)}}
	vector.SetValues(rows.Cols[0], types.Text.Type(), slices.Repeat([]string{long}, rows.Len), nil)
	var data bytes.Buffer
	must(t, writeAll(&data, columnsOf(rows, "x"), defaults(fileformat.Parquet), rows, rows.Len))
	read, err := file.NewParquetReader(bytes.NewReader(data.Bytes()))
	must(t, err)
	if read.NumRowGroups() != 2 || read.NumRows() != int64(rows.Len) {
		t.Errorf("%d rows in %d groups", read.NumRows(), read.NumRowGroups())
	}
}

var errFull = errors.New("full")

// A limited writer takes so many bytes.
type limited int

func (l *limited) Write(p []byte) (int, error) {
	if *l -= limited(len(p)); *l < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestTheDestinationsErrorComesBack(t *testing.T) {
	rows := randomRows(50)
	for _, entry := range fileformat.All {
		f := entry.Format
		var whole bytes.Buffer
		must(t, writeAll(&whole, columnsOf(rows, "x"), defaults(f), rows, rows.Len))
		for _, room := range []limited{0, limited(whole.Len() / 2), limited(whole.Len() - 1)} {
			if err := writeAll(&room, columnsOf(rows, "x"), defaults(f), rows, rows.Len); !errors.Is(err, errFull) {
				t.Errorf("%s: %v", f, err)
			}
		}
	}
}

func TestAFileKeepsThePermissionsOfTheOneItReplaces(t *testing.T) {
	dir, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer dir.Close()
	must(t, dir.WriteFile("a", nil, 0o600))
	for _, mode := range []os.FileMode{0o600, 0o666} {
		must(t, dir.Chmod("a", mode))
		must(t, WriteFile(dir, "a", "", func(io.Writer) error { return nil }))
		info, err := dir.Stat("a")
		if must(t, err); info.Mode() != mode {
			t.Errorf("%v became %v", mode, info.Mode())
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	ts := []types.Type{types.Int8.Type(), types.Float8.Type(), types.Text.Type(), types.Text.Type(), types.UUID.Type()}
	rows := vectortest.RandomBatch(rand.New(rand.NewPCG(1, 2)), ts, recordRows*recordsPerRowGroup).Clone()
	for _, entry := range fileformat.All {
		f := entry.Format
		b.Run(string(f), func(b *testing.B) {
			for b.Loop() {
				must(b, writeAll(io.Discard, columnsOf(rows, "x"), defaults(f), rows, vector.BlockRows))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows.Len), "ns/row")
		})
	}
}
