package csv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
)

func TestBadRows(t *testing.T) {
	const days = "1,04/07/2025,12_03_4\n2,31/02/2025,007\n3,soon,008\n4,05/07/2025,009\n"
	table, notes := columnsOf("id int4", "day date", "code text"), columnsOf("id int4!", "note text")
	checkAtEveryChunkSize(t, []load{
		{
			data: days, columns: table, options: "date_order=dmy", ignore: true,
			want: "1|2025-07-04|12_03_4\n4|2025-07-05|009\n[2 day 22008 2,31/02/2025,007][3 day 22007 3,soon,008]{header}",
		},
		{data: days, columns: table, options: "date_order=dmy", want: "22008 f, line 2, column day"},
		{data: "note,id\n\"x\r\ny\",1\n\n\"z\n\",\n", want: "23502 f, line 6, column id", columns: notes},
		{
			data: "id,note\n1\n2,a\nNA,b\n3,c,d\n4,\xff\n5,e\n6", columns: notes, ignore: true,
			want: "2|a\n5|e\n[2  22P04 1][4 id 23502 NA,b][5  22P04 3,c,d][6 note 22021 4,\xff][8  22P04 6]",
		},
		{data: "id,note\n1,\"lost\n2,a\n3,\"b\"\n4,c\n", columns: notes, ignore: true, want: "2|a\n3|b\n4|c\n[2  22P04 1,\"lost]"},
		{data: "id,note\n1,a\n2,\"lost\r\n3,b\r\n", columns: notes, ignore: true, want: "1|a\n3|b\n[3  22P04 2,\"lost]"},
		{data: "id,note\n1,a\n2,b\n3,\"cut\nshort", columns: notes, ignore: true, want: "1|a\n2|b\n[4  22P04 3,\"cut\nshort]"},
	})
}

func TestWhatLiesFarDown(t *testing.T) {
	filler := strings.Repeat("1.234;1/2/2024;1\n", 5000)
	data := "x;d;n\n" + filler + "0,5;13/2/2024;1.5\n"
	for _, chunkBytes := range []int{1000, defaultChunkBytes} {
		for _, columns := range [][]catalog.Column{nil, columnsOf("x float8", "d date", "n float8")} {
			want := strings.Repeat("1234|2024-02-01|1\n", 5000) + "0.5|2024-02-13|1.5\n"
			if columns == nil {
				want = "x float8;d date;n float8;<int8 until 1.5 on 5002>" + want
			}
			if got := (load{data: data, columns: columns}).outcome(t, chunkBytes); got != want {
				t.Errorf("in chunks of %d: got %.100q", chunkBytes, got)
			}
		}
	}
}

func TestEmptyLinesSwellNeitherTheSampleNorAChunk(t *testing.T) {
	empty := strings.Repeat("\n", 8*mostHeldBytes)
	if text, _, err := readSample(strings.NewReader("a,b\n"+empty), "f", 1); err != nil || len(text) > 2*sampleBytes {
		t.Errorf("the sample has %d bytes: %v", len(text), err)
	}
	r := newReader(strings.NewReader("Total,1\n"+empty), dialect{separator: ',', quote: '"', escape: '"'}, "f", defaultChunkBytes)
	r.cutter.holdFooter = true
	if err := r.cutter.cut(r.first); err != nil || len(r.first.text) > 2*mostHeldBytes {
		t.Errorf("the chunk has %d bytes: %v", len(r.first.text), err)
	}
}

func TestOriginsAndBatchesAmongBadRows(t *testing.T) {
	const rows = 20_000
	data := []byte("line,note\r\n")
	for i := range rows {
		data = fmt.Appendf(data, "%d%s,\"two\r\nlines\"\r\n", 2+2*i, []string{"", "x"}[i%2])
	}
	good, bad, batches := 0, 0, 0
	err := load{data: string(data)}.open(t, 100_000).Read(t.Context(), &ingest.Sink{
		Columns: columnsOf("line int8", "note text"),
		Emit: func(b *ingest.Rows) error {
			for row, line := range b.Cols[0].Ints {
				if at, raw := b.Origin(row); at.Line != line || string(raw) != fmt.Sprintf("%d,\"two\r\nlines\"", line) {
					return fmt.Errorf("line %d is said to be %v: %q", line, at, raw)
				}
			}
			good, batches = good+b.Len, batches+1
			return nil
		},
		Reject: func(r ingest.Reject) error {
			if bad++; !strings.HasPrefix(string(r.Raw), fmt.Sprintf("%dx,", r.Line)) {
				return fmt.Errorf("%q is said to be on line %d", r.Raw, r.Line)
			}
			return nil
		},
	})
	if err != nil || good != rows/2 || bad != rows/2 || batches > rows/200 {
		t.Errorf("%d good rows in %d batches, %d bad: %v", good, batches, bad, err)
	}
}

func TestMessyFilesDoNotDependOnChunks(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	pieces := []string{
		",", ",", ",", ";", "\t", "\n", "\n", "\n", "\r\n", "\r", `"`, `"`, "'", `\`, " ", "=", "#", "(", ")", "$", "-", ".", "\xff",
		"1", "23", "1.234", "1,234", "0,5", "1/2/24", "13/2/2024", "NA", "x", "yes", "kg", "Total", "Source: ", codeFence,
	}
	starts := []string{"", "a,b\n", "a;b\n1;2\n", "a\n", "a\tb\n"}
	for range 1500 {
		l := load{data: starts[rng.IntN(len(starts))] + randomText(rng, pieces, 40), ignore: true}
		if rng.IntN(2) == 0 {
			l.columns = columnsOf("a float8", "b date")
		}
		size := 1 + rng.IntN(20)
		if whole, cut := l.outcome(t, defaultChunkBytes), l.outcome(t, size); whole != cut || strings.HasPrefix(whole, "XX") {
			t.Fatalf("%q: %q whole, but %q in chunks of %d", l.data, whole, cut, size)
		}
	}
}
