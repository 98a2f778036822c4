package csv

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func writeFile(t testing.TB, data string) string {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// load reads files into columns, or with nil into those that it infers, which then head the printout.
func load(paths []string, columns []catalog.Column, opts Options) (out printout, err error) {
	files, err := Open(paths, opts)
	if err != nil {
		return out, err
	}
	defer files.Close()
	if columns == nil {
		if columns, err = files.Infer(context.Background()); err != nil {
			return out, err
		}
		for _, column := range columns {
			out.text = fmt.Appendf(out.text, "%s %s;", column.Name, column.Type.ShortName())
		}
	}
	_, err = files.Read(context.Background(), columns, out.add)
	return out, err
}

func loadOutcome(t testing.TB, data string, columns []catalog.Column, opts Options) string {
	path := writeFile(t, data)
	return pathOutcome(path, columns, opts)
}

func pathOutcome(path string, columns []catalog.Column, opts Options) string {
	out, err := load([]string{path}, columns, opts)
	return strings.ReplaceAll(out.outcome(err), path, "f")
}

func TestFilesAtEveryChunkSize(t *testing.T) {
	const clean = "id int8;full_name text;1|Ann, B\n2|~\n"
	table := columnsOf("id int4!", "day date", "note text")
	for _, c := range []struct {
		data, want string
		columns    []catalog.Column
		opts       Options
	}{
		{data: "ID,Full Name\n1,\"Ann, B\"\n2,", want: clean},
		{data: "\uFEFF\r\nid;fullName\r\n1;Ann, B\r\n\r\n;\r\n  \n2;\r\r\n", want: clean},
		{data: "id\tfull name \t\r1\tAnn, B\t\r2\t\t\r", want: clean},
		{data: "sep=|\nid|full-name\n1|Ann, B\n2|\n", want: clean},
		{data: "id, full_name\n1, \"Ann, B\"\n2, \n", want: clean},
		{data: "id,full_name\n1,\"Ann, B\"\n2,NA\n", want: clean, opts: Options{Null: "NA"}},
		{data: "\xff\xfea\x00\n\x00\xe9\x00", want: "a text;é\n"},
		{data: "a\n\xe9\n", want: "a text;é\n", opts: Options{Encoding: "latin1"}},
		{data: "a\nb\n\xe9\n", want: "22021 f, line 3, column a"},
		{data: "a,b\n5\" nail,\"x\ny\"\n\"Ace\" Ltd,6\"\"\n", want: "a text;b text;5\" nail|x\ny\n\"Ace\" Ltd|6\"\"\n"},
		{data: "a,b\n\"lost,1\n\"x\",2\n", want: "22P04 f, line 2, column a"},
		{data: "\"n\",\"s\"\n\"1\",\"\"\n\"\",\"x\"\n", want: "n int8;s text;1|\n~|x\n"},
		{data: ",User,user,2020\n0,a,b,1\n", want: "column_1 int8;user_ text;user_2 text;_2020 int8;0|a|b|1\n"},
		{data: "Report,,\na,b,c\n1,2,3\n", want: "22P04 f, line 1"},
		{data: "Report\na;b\n1;2\n3;4\n", want: "22P04 f, line 2"},
		{data: "7,x,1.5\n8,y,2\n", want: "22P04 f, line 1"},
		{data: "land,2020\nx,2\n", want: "land text;_2020 int8;x|2\n"},
		{data: "a;b\n1.200;1,5\n", want: "a text;b text;1.200|1,5\n"},
		{data: "a;b\n1.200;1.5\n", want: "a float8;b float8;1.2|1.5\n"},
		{data: "a,b\n", want: "a text;b text;"},
		{data: "\n", want: "22P04 "},
		{data: "d\n01/02/2024\n13/02/2024\n", want: "d date;2024-02-01\n2024-02-13\n"},
		{data: "d,e\n01/02/2024 1:00 PM,\n,2/13/2024\n", want: "d timestamp;e date;2024-01-02 13:00:00|~\n~|2024-02-13\n"},
		{data: "d\n1.1.2024\n1.2.2024\n", want: "22007 f, line 3, column d"},
		{data: "d\n1.2.2024\n", want: "d date;2024-02-01\n", opts: Options{DateOrder: "dmy"}},
		{data: "NOTE,Id\nx,1\n", want: "1|-|x\n", columns: table},
		{data: "id,day,\n1,04/07/2025,\n2,25/07/2025,\n", want: "1|2025-07-04|-\n2|2025-07-25|-\n", columns: table},
		{data: "id,day\n1,04/07/2025\n2,31/02/2025\n3,soon\n", want: "22008 f, line 3, column day", columns: table},
		{data: "id,day\n1,25/07/2025\n2,07/25/2025\n", want: "22008 f, line 3, column day", columns: table},
		{data: "id,\n1,\n2,x\n", want: "22P04 f, line 3, column column_2", columns: table},
		{data: "id,notes\n1,x\n", want: "42703 f, line 1", columns: table},
		{data: "note\nx\n", want: "23502 f, line 1", columns: table},
		{data: "note,id\n\"x\r\ny\",1\n\n\"z\n\",\n", want: "23502 f, line 6, column id", columns: table},
	} {
		path := writeFile(t, c.data)
		for c.opts.chunkBytes = 1; c.opts.chunkBytes <= len(c.data)+1; c.opts.chunkBytes++ {
			if got := pathOutcome(path, c.columns, c.opts); got != c.want {
				t.Errorf("%q in chunks of %d: got %q, want %q", c.data, c.opts.chunkBytes, got, c.want)
				break
			}
		}
	}
}

// TestStrayQuotesAgreeWithModel checks the scanner, which works on 64 bytes at once, against a loop over bytes.
func TestStrayQuotesAgreeWithModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		c := chunk{text: []byte(randomText(rng, []string{"a", `"`, `"`, ",", "\n", " "}, 200))}
		_, open := (&scanner{dialect: &dialect{separator: ',', quote: '"'}}).scan(&c)
		inside, blank, closed := false, true, false
		for i, b := range c.text {
			counts := b == '"' && (inside || blank || closed)
			inside, closed = inside != counts, counts
			isBound := !inside && (b == ',' || b == '\n')
			if blank = isBound || blank && b == ' '; c.bounds.Get(i) != isBound {
				t.Fatalf("%q: byte %d is a bound: %v", c.text, i, !isBound)
			}
		}
		if open != inside {
			t.Fatalf("%q ends inside quotes: %v", c.text, open)
		}
	}
}

func TestCompressedFilesAndProgress(t *testing.T) {
	var gzipped, zipped bytes.Buffer
	compressor, archive := gzip.NewWriter(&gzipped), zip.NewWriter(&zipped)
	_, err := io.WriteString(compressor, "a,b\n1,x\n")
	for _, member := range [][2]string{{"__MACOSX/._1.csv", "\x00"}, {"d/1.CSV", "B;A\ny;2.5\n"}, {"README.md", "#"}, {"2.csv", "c\nt\n"}} {
		w, createErr := archive.Create(member[0])
		_, writeErr := io.WriteString(w, member[1])
		err = errors.Join(err, createErr, writeErr)
	}
	if err := errors.Join(err, compressor.Close(), archive.Close()); err != nil {
		t.Fatal(err)
	}
	var shares []float64
	out, err := load([]string{writeFile(t, gzipped.String()), writeFile(t, zipped.String())}, nil,
		Options{Progress: func(done, total int64) { shares = append(shares, float64(done)/float64(total)) }})
	if got, want := out.outcome(err), "a float8;b text;c bool;1|x|-\n2.5|y|-\n-|-|t\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	if !slices.IsSorted(shares) || shares[0] >= 0.5 || shares[len(shares)-1] != 1 {
		t.Errorf("progress went %v", shares)
	}
	for _, whole := range []string{gzipped.String(), zipped.String()} {
		if got := loadOutcome(t, whole[:len(whole)-5], nil, Options{}); got != "22P04 " {
			t.Errorf("a file that is cut short: %q", got)
		}
	}
	if _, err := Open([]string{filepath.Join(t.TempDir(), "absent")}, Options{}); !sqlerr.Is(err, sqlerr.UndefinedFile) {
		t.Errorf("an absent file: %v", err)
	}
}

func TestReadReportsRenames(t *testing.T) {
	path := writeFile(t, "id,Primary Type\n1,a\n")
	files, err := Open([]string{path, path}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	renames, err := files.Read(t.Context(), columnsOf("primary_type text", "id int8"), new(printout).add)
	if err != nil || !slices.Equal(renames, []ingest.Rename{{From: "Primary Type", To: "primary_type"}}) {
		t.Errorf("got %v, %v", renames, err)
	}
}

func TestChicagoFiles(t *testing.T) {
	const dir = "../../../../shared/data/chicago"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("../shared is absent")
	}
	for name, want := range map[string]struct {
		rows  int
		holds []string
	}{
		"portal_2015.csv":   {9999, []string{"id int8;", ";date timestamp;", ";iucr text;", ";arrest bool;", "|2015-02-08 23:43:40|", "|0820|"}},
		"excel_resaved.zip": {15000, []string{";date timestamp;", ";arrest bool;", "11646166|JC213529|2018-09-01 00:01:00|"}},
		"api_iso.csv":       {1000, []string{";date timestamp;", ";latitude float8;", ";computed_region_awaf_s7ux int8;"}},
		"portal_2024.csv":   {0, []string{"22P04 f, line 9747"}},
	} {
		got := pathOutcome(filepath.Join(dir, name), nil, Options{})
		if rows := strings.Count(got, "\n"); rows != want.rows {
			t.Errorf("%s: %d rows, want %d: %.100s", name, rows, want.rows, got)
		}
		for _, part := range want.holds {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q: %.500s", name, part, got)
			}
		}
	}
}

func BenchmarkFiles(b *testing.B) {
	rng := rand.New(rand.NewPCG(4, 4))
	data := []byte("id,at,address,kind,note,paid,shop,latitude,longitude\n")
	for id := range 200_000 {
		data = fmt.Appendf(data, "%d,%s,%d HIGH STREET,KIND %d,\"NOTE, %d\",%t,%d,%.9f,%.9f\n", id,
			time.Unix(1e9+int64(id)*97, 0).UTC().Format(time.DateTime), rng.IntN(9999), rng.IntN(30), rng.IntN(500),
			rng.IntN(4) == 0, rng.IntN(25), 41+rng.Float64(), -87-rng.Float64())
	}
	files, err := Open([]string{writeFile(b, string(data))}, Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer files.Close()
	columns, err := files.Infer(b.Context())
	measure := func(name string, pass func()) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if pass(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	measure("Read", func() { _, err = files.Read(b.Context(), columns, func(*vector.Batch) error { return nil }) })
	measure("Infer", func() { _, err = files.Infer(b.Context()) })
}
