package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var anyPath = ingest.Access{AnyPath: true}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// inFolder moves the test into a new folder that has some files, given as names and contents in turn.
func inFolder(t testing.TB, namesAndContents ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(namesAndContents); i += 2 {
		write(namesAndContents[i], namesAndContents[i+1])
	}
}

func write(name, content string) {
	check(os.MkdirAll(filepath.Dir(name), 0o700))
	check(os.WriteFile(name, []byte(content), 0o600))
}

func row(id int) string { return fmt.Sprintf("id\n%d\n", id) }

func packed(content string, packer func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := packer(&out)
	must(io.WriteString(w, content))
	check(w.Close())
	return out.String()
}

func gzipped(content string) string {
	return packed(content, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstded(content string) string {
	return packed(content, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
}

func zipped(namesAndContents ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(io.WriteString(must(w.Create(namesAndContents[i])), namesAndContents[i+1]))
	}
	check(w.Close())
	return out.String()
}

// rawZip has one entry, whose header need not be true.
func rawZip(header zip.FileHeader, content string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	header.CompressedSize64 = uint64(len(content))
	must(io.WriteString(must(w.CreateRaw(&header)), content))
	check(w.Close())
	return out.String()
}

// idSink writes down the column id, the rejects and the unknown fields, in the order in which they come.
func idSink(events *[]string) *ingest.Sink {
	return &ingest.Sink{
		Columns: []catalog.Column{{Name: "id", Type: types.Int8.Type()}},
		Unknown: func(field string, _ ingest.Place) error {
			*events = append(*events, "?"+field)
			return nil
		},
		Emit: func(rows *ingest.Rows) error {
			for i := 0; i < rows.Len && rows.Cols[0] != nil; i++ {
				if !rows.Cols[0].IsNull(i) {
					*events = append(*events, fmt.Sprint(vector.At[int64](rows.Cols[0], i)))
				}
			}
			return nil
		},
		Reject: func(r ingest.Reject) error {
			*events = append(*events, fmt.Sprintf("!%s:%d", r.File, r.Line))
			return nil
		},
	}
}

func readIDs(t testing.TB, f *Files) (string, error) {
	defer f.Close()
	var events []string
	err := f.Read(t.Context(), idSink(&events))
	return strings.Join(events, " "), err
}

// load returns the ids at some paths, and the warnings.
func load(t testing.TB, access ingest.Access, paths ...string) (ids, warnings string, err error) {
	opts := &ingest.Options{Warn: func(w *sqlerr.Error) { warnings += w.Message + "\n" }}
	f, err := Open(t.Context(), paths, opts, access)
	if err == nil {
		ids, err = readIDs(t, f)
	}
	return ids, warnings, err
}

func wantError(t *testing.T, err error, code sqlerr.Code, words string) {
	t.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error()+" "+sqlerr.From(err).Hint, words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}
