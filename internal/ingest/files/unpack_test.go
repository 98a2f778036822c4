package files

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zip"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func loadBytes(t *testing.T, content string) (string, error) {
	ids, _, err := load(t, ingest.Access{Stdin: strings.NewReader(content)}, "-")
	return ids, err
}

func TestCompression(t *testing.T) {
	const text = "id\n1\n2\n"
	for name, content := range map[string]string{
		"gzip":              gzipped(text),
		"gzip of members":   gzipped("id\n1") + gzipped("") + gzipped("\n2\n"),
		"zstd":              zstded(text),
		"zstd of frames":    "\x50\x2a\x4d\x18\x01\x00\x00\x00?" + zstded("id\n1") + zstded("\n2\n"),
		"gzip twice":        gzipped(gzipped(text)),
		"zip":               zipped("b.json.gz", gzipped(`{"id":2}`), `a\1.csv`, row(1), "a/", "", "__MACOSX/._b.csv", "x", "about.txt", "x"),
		"zip of texts":      zipped("a.txt", row(1), "b.txt", row(2), "README.txt", "x"),
		"zip of zips, gzip": gzipped(zipped("a.zip", zipped("a.csv", row(1)), "b.zst", zstded(row(2)))),
		"stored zip":        rawZip(zip.FileHeader{Name: "a", UncompressedSize64: uint64(len(text)), CRC32: crc32.ChecksumIEEE([]byte(text))}, text),
	} {
		if got, err := loadBytes(t, content); got != "1 2" || err != nil {
			t.Errorf("%s gave %q, %v", name, got, err)
		}
	}
}

func TestDamagedArchivesNeverPass(t *testing.T) {
	var text strings.Builder
	for text.WriteString("id\n"); text.Len() < 3*headBytes; {
		fmt.Fprintln(&text, text.Len()%7)
	}
	want := must(loadBytes(t, text.String()))
	for method, content := range map[string]string{
		"gzip": gzipped(text.String()), "zstd": zstded(text.String()), "zip": zipped("a.csv", text.String()),
	} {
		for i := 4; i < len(content); i++ {
			_, err := loadBytes(t, content[:i])
			wantError(t, err, sqlerr.BadCopyFileFormat, method+` file "standard input" is cut short`)
			flipped := []byte(content)
			flipped[i] ^= 0x10
			if got, err := loadBytes(t, string(flipped)); err == nil && got != want || sqlerr.Is(err, sqlerr.InternalError) {
				t.Errorf("%s with byte %d of %d changed gave other rows, or %v", method, i, len(content), err)
			}
		}
	}
	for _, pack := range []func(string) string{gzipped, zstded} {
		first, second := pack(text.String()), pack("1\n")
		for i := 1; i < len(second); i++ {
			_, err := loadBytes(t, first+second[:i])
			wantError(t, err, sqlerr.BadCopyFileFormat, "cut short")
		}
	}
}

func TestRefusals(t *testing.T) {
	tar := "a.csv" + strings.Repeat("\x00", 252) + "ustar\x0000"
	for _, c := range []struct{ content, words string }{
		{"BZh91AY&SY\x01\x02", "bzcat"},
		{"\xfd7zXZ\x00\x00", "xzcat"},
		{tar, "tar archive"},
		{gzipped(tar), "tar archive"},
		{zipped("[Content_Types].xml", "", "xl/workbook.xml", ""), "Excel workbook"},
		{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00", "Save the sheet as CSV"},
		{"<!DOCTYPE html><html>", "web page"},
		{rawZip(zip.FileHeader{Name: "a.csv", Flags: 1}, "x"), "encrypted"},
		{rawZip(zip.FileHeader{Name: "a.csv", Method: 9}, "x"), "zip method 9"},
	} {
		_, err := loadBytes(t, c.content)
		wantError(t, err, sqlerr.FeatureNotSupported, c.words)
	}
	_, err := loadBytes(t, zipped())
	wantError(t, err, sqlerr.UndefinedFile, "no file to read")
}

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		name, head  string
		given, want fileformat.Format
	}{
		{"a.csv", "PAR1\x15\x00", "", fileformat.Parquet},
		{"a", "PAR1,PAR2\n", "", fileformat.CSV},
		{"a", "ORC,BZh\n", "", fileformat.CSV},
		{"a", "ARROW1\x00\x00", "", fileformat.Arrow},
		{"a", "\xff\xff\xff\xff\x10\x00", "", fileformat.Arrow},
		{"a.JSONL.2.gz", "1\n", "", fileformat.JSON},
		{"a.csv", `{"a":1}`, "", fileformat.CSV},
		{"a.csv", `{"a":1}`, fileformat.JSON, fileformat.JSON},
		{"a.txt", "\ufeff\r\n [\n {", "", fileformat.JSON},
		{"a", "\xff\xfe{\x00\"\x00", "", fileformat.JSON},
		{"a", "\xfe\xff\x00{\x00\"", "", fileformat.JSON},
		{"a", "\x1e{\"a\":1}", "", fileformat.JSON},
		{"a", "[Date],[Name]\n", "", fileformat.CSV},
		{"a", "{6B29FC40-CA47},1\n", "", fileformat.CSV},
		{"a", "PAR1\x15\x00", fileformat.CSV, ""},
	} {
		if got, err := formatOf(c.name, c.head, c.given); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s that begins %q is %q, %v; want %q", c.name, c.head, got, err, c.want)
		}
	}
}

func TestExpansionLimit(t *testing.T) {
	const frameBytes = 4 << 20
	frame := zstded(strings.Repeat("1\n", frameBytes/2))
	unpack := func(opts *ingest.Options) (int64, error) {
		bomb := strings.Repeat(frame, ingest.FreeExpansionBytes/frameBytes+16)
		f := must(Open(t.Context(), []string{"-"}, opts, ingest.Access{Stdin: strings.NewReader(bomb)}))
		defer f.Close()
		stream := must(f.members[0].Open(t.Context()))
		defer stream.Close()
		return io.CopyN(io.Discard, stream, 2*suspectBytes)
	}
	n, err := unpack(&ingest.Options{})
	if wantError(t, err, sqlerr.ProgramLimitExceeded, "--max-expansion"); n > suspectBytes {
		t.Errorf("a parser would have had %d bytes of it", n)
	}
	// This leaves room for the whole once, and not for the second pass over its start.
	if _, err := unpack(&ingest.Options{MaxExpansion: int64(20 * frameBytes / (len(frame) * (ingest.FreeExpansionBytes/frameBytes + 16)))}); err != nil {
		t.Errorf("with the option: %v", err)
	}
}

func TestOtherLimits(t *testing.T) {
	crowded := func(members int, comment string) string {
		var out bytes.Buffer
		w := zip.NewWriter(&out)
		for range members {
			must(w.CreateRaw(&zip.FileHeader{Name: "a", Comment: comment}))
		}
		check(w.Close())
		return out.String()
	}
	for words, content := range map[string]string{
		"unpacks to more than": rawZip(zip.FileHeader{Name: "a.csv", Method: zip.Deflate, UncompressedSize64: 1 << 40}, "x"),
		"times over":           gzipped(gzipped(gzipped(gzipped(gzipped(row(1)))))),
		"needs a window":       "\x28\xb5\x2f\xfd\x00\x90\x09\x00\x00x", // of 256 MiB
		"members":              crowded(maxZipEntries+1, ""),
		"lists its members":    crowded(maxZipListBytes>>15, strings.Repeat("x", 1<<15)),
	} {
		_, err := loadBytes(t, content)
		wantError(t, err, sqlerr.ProgramLimitExceeded, words)
	}
	_, err := loadBytes(t, rawZip(zip.FileHeader{Name: "a.csv", UncompressedSize64: 2}, row(1)))
	wantError(t, err, sqlerr.BadCopyFileFormat, "damaged")
}

func TestEveryFormatHasAReader(t *testing.T) {
	for _, e := range fileformat.All {
		if readers[e.Format.ReadAs()] == nil {
			t.Errorf("%s is not among the readers", e.Format)
		}
	}
}
