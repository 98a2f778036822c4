package csv

import (
	"bytes"
	"context"
	"encoding/binary"
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	csvFormat  = plan.CopyOptions{Format: plan.CopyCSV, Delimiter: ',', Quote: '"', Escape: '"'}
	textFormat = plan.CopyOptions{Format: plan.CopyText, Delimiter: '\t', Null: `\N`}
)

// columnsOf reads definitions such as "id int8!", where ! means NOT NULL.
func columnsOf(definitions ...string) (columns []catalog.Column) {
	for i, definition := range definitions {
		definition, notNull := strings.CutSuffix(definition, "!")
		name, typeName, _ := strings.Cut(definition, " ")
		t, _ := types.ByName(typeName)
		columns = append(columns, catalog.Column{ID: catalog.ColumnID(i + 1), Name: name, Type: t, NotNull: notNull})
	}
	return columns
}

// A printout collects rows as lines of values between bars, with ~ for NULL and - for an absent column.
type printout struct {
	text    []byte
	ignore  bool   // bad rows, and list them
	remarks []byte // rejects and warnings
}

func (p *printout) sink(columns []catalog.Column) *ingest.Sink {
	return &ingest.Sink{
		Columns: columns,
		Emit:    p.add,
		Unknown: func(_ string, at ingest.Place) error {
			return sqlerr.New(sqlerr.UndefinedColumn, "no column").In("%s, line %d", at.File, at.Line)
		},
		Reject: func(r ingest.Reject) error {
			if !p.ignore {
				return r.Err
			}
			p.remarks = fmt.Appendf(p.remarks, "[%d %s %s %s]", r.Line, r.Column, r.Err.Code, r.Raw)
			return nil
		},
	}
}

func (p *printout) add(batch *ingest.Rows) error {
	if batch.Len == 0 || batch.Len > vector.BlockRows {
		return fmt.Errorf("batch of %d rows", batch.Len)
	}
	for row := range batch.Len {
		for _, col := range batch.Cols {
			switch {
			case col == nil:
				p.text = append(p.text, '-')
			case col.IsNull(row):
				p.text = append(p.text, '~')
			default:
				p.text = format.TextPrinter(col.Type, nil)(p.text, col, row)
			}
			p.text = append(p.text, '|')
		}
		p.text = append(bytes.TrimSuffix(p.text, []byte("|")), '\n')
	}
	return nil
}

// outcome is the rows, or the error's SQLSTATE and place.
func (p *printout) outcome(err error) string {
	if err != nil {
		return fmt.Sprintf("%s %s", sqlerr.From(err).Code, sqlerr.From(err).Where)
	}
	return string(p.text) + string(p.remarks)
}

func copyOutcome(data string, columns []catalog.Column, opts plan.CopyOptions, chunkBytes int) string {
	var out printout
	return out.outcome(copyInChunks(context.Background(), strings.NewReader(data), "t", opts, nil, chunkBytes, out.sink(columns)))
}

func with(opts plan.CopyOptions, change func(*plan.CopyOptions)) plan.CopyOptions {
	change(&opts)
	return opts
}

func TestCopyAtEveryChunkSize(t *testing.T) {
	const memo = "1,\"first line\n2,not a row\"\n3,\"a \"\"quoted\"\", word\"\n4,\"\"\n5,\n"
	const memoRows = "1|first line\n2,not a row\n3|a \"quoted\", word\n4|\n5|~\n"
	matchHeader := with(csvFormat, func(o *plan.CopyOptions) { o.Header, o.MatchHeader = true, true })
	for _, c := range []struct {
		opts       plan.CopyOptions
		data, want string
	}{
		{csvFormat, "", ""},
		{csvFormat, memo, memoRows},
		{csvFormat, memo + "\\.\n", memoRows},
		{csvFormat, strings.TrimSuffix(memo, "\n"), memoRows},
		{csvFormat, strings.ReplaceAll(memo, "\n", "\r\n"), strings.Replace(memoRows, "\n", "\r\n", 1)},
		{csvFormat, strings.ReplaceAll(memo, "\n", "\r\r\n"), "22P04 t, line 4"},
		{csvFormat, "1,a\"b,\"c\n", "1|ab,c\n"},
		{csvFormat, "1,a\n\\.\n2,b\n", "22P04 t, line 2"},
		{csvFormat, "1,a\n\n", "22P04 t, line 2"},
		{csvFormat, "1,a\n2,b,c\n", "22P04 t, line 2"},
		{csvFormat, "1,a\n2,\"b\n3,c\n", "22P04 t, line 2"},
		{csvFormat, "1,\"a\nb\"\n2,\xff\nx,c\n", "22021 t, line 3, column body"},
		{csvFormat, "1,a\n,b\n3\n", "23502 t, line 2, column id"},
		{matchHeader, "id,\"body\"\n1,a\n", "1|a\n"},
		{matchHeader, "body,id\n1,a\n", "22P04 t, line 1"},
		{with(csvFormat, func(o *plan.CopyOptions) { o.Quote, o.Escape = '\'', '\\' }), `1,'it\'s,\\'` + "\n2,\\", "1|it's,\\\n2|\\\n"},
		{with(csvFormat, func(o *plan.CopyOptions) { o.ForceNull = []catalog.ColumnID{2} }), "1,\"\"\n", "1|~\n"},
		{with(csvFormat, func(o *plan.CopyOptions) { o.ForceNotNull = []catalog.ColumnID{2} }), "1,\n", "1|\n"},
		{textFormat, "1\t\\N\n2\t\\\\N\n3\ta\\tb\\101\\x42\\\tc\\\nd\n4\t\n", "1|~\n2|\\N\n3|a\tbAB\tc\nd\n4|\n"},
		{textFormat, "1\ta\n\\.\nanything", "1|a\n"},
		{textFormat, "1\ta\\.\n", "22P04 t, line 1, column body"},
		{textFormat, "1\ta\n2\tb\r\n", "22P04 t, line 2"},
		{textFormat, "1\t\\000\n", "22021 t, line 1, column body"},
	} {
		for size := 1; size <= len(c.data)+1; size++ {
			if got := copyOutcome(c.data, columnsOf("id int4!", "body text"), c.opts, size); got != c.want {
				t.Errorf("%q in chunks of %d: got %q, want %q", c.data, size, got, c.want)
				break
			}
		}
	}
}

func randomText(rng *rand.Rand, pieces []string, most int) string {
	var text strings.Builder
	for range rng.IntN(most + 1) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestRowsAgreeWithEncodingCSV(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "é", `"`, `""`, ",", "\n", " ", `\`, strings.Repeat("x", 30)}
	for range 200 {
		var data bytes.Buffer
		writer := stdcsv.NewWriter(&data)
		records := [][]string{{"a", "b", "c"}}
		for range rng.IntN(40) {
			records = append(records, []string{randomText(rng, pieces, 5) + "z", randomText(rng, pieces, 8), randomText(rng, pieces, 2)})
		}
		if err := writer.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		records, err := stdcsv.NewReader(bytes.NewReader(data.Bytes())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		var want strings.Builder
		for _, record := range records[1:] {
			for i, value := range record {
				if value == "" {
					record[i] = "~"
				}
			}
			want.WriteString(strings.Join(record, "|") + "\n")
		}
		columns, size := columnsOf("a text", "b text", "c text"), 1+rng.IntN(400)
		copied := copyOutcome(data.String(), columns, with(csvFormat, func(o *plan.CopyOptions) { o.Header = true }), size)
		loaded := (load{data: data.String(), columns: columns, options: "header=true trim=false"}).outcome(t, size)
		if copied != want.String() || loaded != want.String() {
			t.Fatalf("%q in chunks of %d:\ncopied %q\nloaded %q\nwant   %q", &data, size, copied, loaded, &want)
		}
	}
}

func TestTheFirstBadRowIsReported(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	faults := [][2]string{{"x,1", "22P02 t, line %d, column a"}, {"1,99999", "22003 t, line %d, column b"}, {"1", "22P04 t, line %d"}}
	for range 30 {
		lines, want := slices.Repeat([]string{"1,2"}, 20_000), ""
		for line := len(lines) - rng.IntN(100); line > 0 && (want == "" || rng.IntN(4) > 0); line -= 1 + rng.IntN(1<<rng.IntN(14)) {
			fault := faults[rng.IntN(len(faults))]
			lines[line-1], want = fault[0], fmt.Sprintf(fault[1], line)
		}
		if got := copyOutcome(strings.Join(lines, "\n"), columnsOf("a int8", "b int2"), csvFormat, 1<<(10+rng.IntN(8))); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func binaryCopy(rows ...[]string) string {
	data := append([]byte(binarySignature), make([]byte, 8)...)
	for _, row := range rows {
		data = binary.BigEndian.AppendUint16(data, uint16(len(row)))
		for _, value := range row {
			if value == "~" {
				data = append(data, "\xff\xff\xff\xff"...)
			} else {
				data = append(binary.BigEndian.AppendUint32(data, uint32(len(value))), value...)
			}
		}
	}
	return string(data) + "\xff\xff"
}

func TestBinaryCopy(t *testing.T) {
	good := binaryCopy([]string{"\x00\x07", "é"}, []string{"\xff\xfe", "~"})
	for data, want := range map[string]string{
		good:                              "7|é\n-2|~\n",
		good[:len(good)-2]:                "7|é\n-2|~\n",
		good[:len(good)-4]:                "22P04 t, line 2, column body",
		good + "x":                        "22P04 t, line 3",
		"1,a\n":                           "22P04 ",
		binaryCopy([]string{"\x00\x07"}):  "22P04 t, line 1",
		binaryCopy([]string{"\x07", "a"}): "22P03 t, line 1, column id",
		binaryCopy([]string{"~", "a"}):    "23502 t, line 1, column id",
		binaryCopy(slices.Repeat([][]string{{"\x00\x01", "a"}, {"\x00\x02", "~"}}, 10_000)...): strings.Repeat("1|a\n2|~\n", 10_000),
	} {
		if got := copyOutcome(data, columnsOf("id int2!", "body text"), plan.CopyOptions{Format: plan.CopyBinary}, 0); got != want {
			t.Errorf("%.60q: got %.60q, want %.60q", data, got, want)
		}
	}
}

// endless repeats a text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestCopyStops(t *testing.T) {
	errOwn := errors.New("the caller's own error")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	run := func(source io.Reader, atThirdBatch func() error) error {
		batches := 0
		return copyInChunks(ctx, source, "t", csvFormat, nil, 64, &ingest.Sink{Columns: columnsOf("a text"), Emit: func(*ingest.Rows) error {
			if batches++; batches == 3 {
				return atThirdBatch()
			}
			return nil
		}})
	}
	carryOn := func() error { return nil }
	if err := run(endless("x"), carryOn); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("an endless line: %v", err)
	}
	if err := run(io.MultiReader(io.LimitReader(endless("\n"), 1000), iotest.ErrReader(errOwn)), carryOn); !errors.Is(err, errOwn) {
		t.Errorf("a failing source: %v", err)
	}
	if err := run(endless("x\n"), func() error { return errOwn }); !errors.Is(err, errOwn) {
		t.Errorf("a failing callback: %v", err)
	}
	if err := run(endless("x\n"), func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled copy: %v", err)
	}
}

// FuzzChunks checks that any input, in any syntax, has one outcome however it is cut, and never a panic.
func FuzzChunks(f *testing.F) {
	f.Add("a,b\n1,\"x\r\n\"\"y\"\r\n2, \"z\" \n\n3,5\" nail", uint8(3))
	f.Add("1\ta\\\n\\\\\n2\t\\N\n\\.\n", uint8(1))
	f.Add(binaryCopy([]string{"\x00\x07", "é"}), uint8(1))
	f.Add("Title\n\na;b\n1.000;'x'\n2,5;\"y\n3;=\"07\";\nTotal;4\n\n", uint8(2))
	f.Add("1\t\"a \\\" b\"\nNA\t13/1/24\n(2)\t1/2/24\n", uint8(0))
	columns := columnsOf("a int2", "b text")
	formats := []plan.CopyOptions{csvFormat, textFormat, with(csvFormat, func(o *plan.CopyOptions) { o.Escape = '\\' }), {Format: plan.CopyBinary}}
	f.Fuzz(func(t *testing.T, data string, size uint8) {
		check := func(outcome func(chunkBytes int) string) {
			whole, cut := outcome(defaultChunkBytes), outcome(1+int(size))
			if whole != cut || strings.HasPrefix(whole, string(sqlerr.InternalError)) {
				t.Fatalf("%q: %q whole, but %q in chunks of %d", data, whole, cut, 1+int(size))
			}
		}
		for _, opts := range formats {
			check(func(chunkBytes int) string { return copyOutcome(data, columns, opts, chunkBytes) })
		}
		for _, l := range []load{{}, {ignore: true}, {columns: columns, ignore: true}} {
			l.data = data
			check(func(chunkBytes int) string { return l.outcome(t, chunkBytes) })
		}
	})
}
