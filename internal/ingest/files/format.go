package files

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/csv"
	"github.com/millrace-db/millrace/internal/ingest/json"
	"github.com/millrace-db/millrace/internal/ingest/parquet"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// headBytes is how much of a file says what it is.
const headBytes = 1024

// readers links each format to its package.
var readers = map[fileformat.Format]func(*ingest.Input, *ingest.Options) ingest.Reader{
	fileformat.CSV:        csv.New,
	fileformat.JSON:       json.New,
	fileformat.Parquet:    parquet.New,
	fileformat.Arrow:      parquet.NewArrow,
	fileformat.CopyText:   csv.NewTextDump,
	fileformat.CopyBinary: csv.NewBinaryDump,
}

var packedExtensions = strings.Fields(".gz .gzip .zst .zstd .zip .bz2 .xz .lz4 .tar .tgz .7z")

// formatByName looks past compression and the number of a rotated log, as in events.jsonl.2.gz.
func formatByName(name string) fileformat.Format {
	for name = strings.ToLower(name); ; {
		ext := path.Ext(name)
		if ext == "" || !slices.Contains(packedExtensions, ext) && strings.Trim(ext, ".0123456789") != "" {
			return fileformat.ByExtension(ext).ReadAs()
		}
		name = strings.TrimSuffix(name, ext)
	}
}

func hasDataName(name string) bool {
	return formatByName(name) != "" || slices.Contains(packedExtensions, strings.ToLower(path.Ext(name)))
}

// A signature is how a kind of file begins. The kind is either a format that is read, or one that is refused.
type signature struct {
	offset       int
	magic        string
	format       fileformat.Format
	what, advice string
}

const (
	saveAsCSV = "Save the sheet as CSV, and load that."
	extract   = "Extract it, and load the folder."
	convert   = "Convert it to Parquet, CSV or JSON Lines."
	download  = "If it was downloaded, the address may have given a page in place of the data."
)

// binarySignatures count only in a file that is not text, as a header may well begin with PAR1 or ORC.
// The formats that are read come first, so a new one wins over its refusal.
var binarySignatures = append(readSignatures(), []signature{
	{offset: 257, magic: "ustar", what: "a tar archive", advice: extract},
	{magic: "BZh", what: "compressed with bzip2", advice: "Unpack it on the way: bzcat FILE | millrace load TABLE -"},
	{magic: "\xfd7zXZ\x00", what: "compressed with xz", advice: "Unpack it on the way: xzcat FILE | millrace load TABLE -"},
	{magic: "\x04\x22\x4d\x18", what: "compressed with LZ4", advice: "Unpack it on the way: lz4cat FILE | millrace load TABLE -"},
	{magic: "\xff\x06\x00\x00sNaPpY", what: "compressed with Snappy", advice: "Unpack it, and load the result."},
	{magic: "7z\xbc\xaf\x27\x1c", what: "a 7-Zip archive", advice: extract},
	{magic: "Rar!\x1a\x07", what: "a RAR archive", advice: extract},
	{magic: "\xd0\xcf\x11\xe0", what: "an Excel workbook or another Office document", advice: saveAsCSV},
	{magic: "Obj\x01", what: "an Avro file", advice: convert},
	{magic: "ORC", what: "an ORC file", advice: convert},
	{magic: "SQLite format 3\x00", what: "a SQLite database", advice: "Export a table with sqlite3 -csv -header, and load that."},
	{offset: 8, magic: "DUCK", what: "a DuckDB database", advice: "Export a table as Parquet, and load that."},
	{magic: "PGDMP", what: "a pg_dump archive", advice: "Export a table with COPY ... TO as CSV, and load that."},
}...)

func readSignatures() (all []signature) {
	for _, e := range fileformat.All {
		for _, magic := range e.Magic {
			all = append(all, signature{magic: magic, format: e.Format.ReadAs()})
		}
	}
	return all
}

var textSignatures = []signature{
	{magic: "%PDF-", what: "a PDF document", advice: convert},
	{magic: "<?xml ", what: "an XML document", advice: convert},
	{magic: "<!DOCTYPE html", what: "a web page", advice: download},
	{magic: "<!doctype html", what: "a web page", advice: download},
}

// jsonStart tells JSON from delimited text that begins with [Date] or {a GUID}.
var jsonStart = regexp.MustCompile(`^[\s\x1e]*(\{\s*("|\}|$)|\[\s*([\[\]{"]|$))`)

// formatOf goes by a file's signature, then by the option, its name and its first characters.
func formatOf(name, head string, given fileformat.Format) (fileformat.Format, error) {
	signatures := textSignatures
	if strings.ContainsFunc(head, func(r rune) bool { return r < '\t' }) {
		signatures = slices.Concat(binarySignatures, textSignatures)
	}
	for _, s := range signatures {
		switch {
		case !strings.HasPrefix(head[min(s.offset, len(head)):], s.magic):
		case s.format == "":
			return "", refusal(name, s.what, s.advice)
		case given != "" && given != s.format:
			return "", sqlerr.New(sqlerr.BadCopyFileFormat, "file %q is in the format %s, not %s", name, s.format, given).
				WithHint("Read it as %s, or leave it out.", s.format)
		default:
			return s.format, nil
		}
	}
	if given != "" {
		return given, nil
	}
	if named := formatByName(name); named != "" {
		return named, nil
	}
	// Without its mark and its zeros, the start of UTF-16 reads as ASCII.
	if jsonStart.MatchString(strings.ReplaceAll(strings.TrimLeft(head, "\ufeff\ufffd"), "\x00", "")) {
		return fileformat.JSON, nil
	}
	return fileformat.CSV, nil
}

func refusal(name, what, advice string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "file %q is %s, which is not supported", name, what).WithHint("%s", advice)
}
