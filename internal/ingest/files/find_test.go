package files

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestPaths(t *testing.T) {
	inFolder(t, "d/b.csv", row(3), "d/a/2.jsonl.1", `{"id":2}`, "d/a/1.csv.gz", gzipped(row(1)), "d/_c.csv", row(0),
		"d/_SUCCESS", "", "d/.b.csv.crc", "x", "d/_tmp/x.csv", row(9), "d/README.md", "x", "d/notes.txt", row(8), "d/e.csv", "",
		"parts/part-0", row(1), "parts/part-1.txt", row(2), "parts/README", "x", "odd[1].csv", row(7))
	check(os.Symlink("..", "d/a/loop"))
	check(os.Symlink("d/a", "link"))
	for paths, want := range map[string]string{
		"d": "0 1 2 3", "d/": "0 1 2 3", "./d/*.csv": "0 3", "d/**/*.csv*": "0 1 3", "*/a/?.*": "1 2", "d/a*": "1 2",
		"d/*.txt": "8", "d/_*/*": "9", "d/_tmp": "9", "parts": "1 2", "odd[1].csv": "7", "d/b.csv d/a d/b.csv": "3 1 2 3",
		"l*/*.gz": "1", "**/part-[01]": "1", "d/e.csv": "", must(filepath.Abs("d/b*")): "3",
	} {
		if got, _, err := load(t, anyPath, strings.Fields(paths)...); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", paths, got, err, want)
		}
	}
	want := `skipped as hidden or not data: "d/.b.csv.crc", "d/README.md", "d/_SUCCESS", "d/_tmp", "d/a/loop", "d/notes.txt"` +
		"\n" + `skipped as empty: "d/e.csv"` + "\n"
	if _, got, _ := load(t, anyPath, "d"); got != want {
		t.Errorf("the warnings are\n%swant\n%s", got, want)
	}
	for path, words := range map[string]string{
		"gone.csv": "does not exist", "d/*.parquet": "no file to read", "gone/*": "no file to read", "d/[": "valid pattern", "d/*.crc": ".b.csv.crc",
	} {
		_, _, err := load(t, anyPath, path)
		wantError(t, err, sqlerr.UndefinedFile, words)
	}
	_, _, err := load(t, anyPath, "ftp://example.invalid/a.csv")
	wantError(t, err, sqlerr.FeatureNotSupported, "ftp:// is not supported Download")
}

func TestAccess(t *testing.T) {
	inFolder(t, "root/in/a.csv", row(1), "outside.csv", row(2))
	check(os.Symlink("../outside.csv", "root/link.csv"))
	check(syscall.Mkfifo("root/pipe", 0o600))
	rooted := ingest.Access{Root: must(os.OpenRoot("root"))}
	defer func() { check(rooted.Root.Close()) }()
	for _, path := range []string{"in/a.csv", "in", "i*/*.csv", must(filepath.Abs("root/in/a.csv"))} {
		if got, _, err := load(t, rooted, path); got != "1" || err != nil {
			t.Errorf("%s gave %q, %v", path, got, err)
		}
		_, _, err := load(t, ingest.Access{}, path)
		wantError(t, err, sqlerr.InsufficientPrivilege, "--file-root")
	}
	for path, code := range map[string]sqlerr.Code{
		"../outside.csv": sqlerr.InsufficientPrivilege, "../*.csv": sqlerr.InsufficientPrivilege, "s3://b/k": sqlerr.InsufficientPrivilege,
		must(filepath.Abs("outside.csv")): sqlerr.InsufficientPrivilege, "link.csv": sqlerr.IOError, "*.csv": sqlerr.IOError,
		"pipe": sqlerr.WrongObjectType, "-": sqlerr.UndefinedFile,
	} {
		_, _, err := load(t, rooted, path)
		wantError(t, err, code, "")
	}
}

func TestPipesAreSpooledWithoutATrace(t *testing.T) {
	inFolder(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	check(syscall.Mkfifo("pipe", 0o600))
	go write("pipe", `[{"id": 3}]`)
	access := ingest.Access{AnyPath: true, Stdin: strings.NewReader(zipped("a.csv", row(1), "b.csv", row(2)))}
	f := must(Open(t.Context(), []string{"-", "pipe"}, &ingest.Options{}, access))
	must(f.Fields(t.Context()))
	if left := must(os.ReadDir(temporary)); len(left) > 0 || f.Changed(t.Context()) {
		t.Errorf("the spool has the name %v, or counts as changed", left)
	}
	if got := must(readIDs(t, f)); got != "1 2 3" {
		t.Errorf("got %q", got)
	}
}

func TestCancelDoesNotWaitForAPipe(t *testing.T) {
	r, w := io.Pipe()
	defer func() { check(w.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		must(io.WriteString(w, "id\n"))
		cancel()
	}()
	if _, err := Open(ctx, []string{"-"}, &ingest.Options{}, ingest.Access{Stdin: r}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFilesThatChange(t *testing.T) {
	for _, c := range []struct {
		change     func()
		ids, words string
	}{
		{change: func() { write("d/b.csv", row(2)) }, ids: "1"},
		{change: func() { write("d/a.csv", row(1)+"2\n") }, ids: "1"},
		{change: func() { write("d/a.csv", "id") }, words: "became shorter"},
		{change: func() { write("new", row(22)); check(os.Rename("new", "d/a.csv")) }, words: "was replaced"},
	} {
		inFolder(t, "d/a.csv", row(1))
		f := must(Open(t.Context(), []string{"d"}, &ingest.Options{}, anyPath))
		before := f.Changed(t.Context())
		if c.change(); before || !f.Changed(t.Context()) {
			t.Errorf("Changed is wrong, and said %v at first", before)
		}
		if ids, err := readIDs(t, f); c.words != "" {
			wantError(t, err, sqlerr.IOError, c.words)
		} else if ids != c.ids || err != nil {
			t.Errorf("got %q, %v", ids, err)
		}
	}
}

func TestTransfer(t *testing.T) {
	long := "d/" + strings.Repeat("é", 120) + ".csv"
	inFolder(t, "d/a.zip", zipped("x.csv", row(1)), "d/b.json", `{"id":2}`, long, "id\n3\nx\n")
	var sent bytes.Buffer
	check(Send(t.Context(), &sent, []string{"d"}, &ingest.Options{}, anyPath))
	check(os.RemoveAll("d"))
	f := must(Receive(t.Context(), bytes.NewReader(sent.Bytes()), &ingest.Options{}))
	if got := must(readIDs(t, f)); got != "1 2 3 !"+long+":3" {
		t.Errorf("got %q", got)
	}
	const trailerAndLastBlock = 3 * 512
	for size := 0; size <= sent.Len()-trailerAndLastBlock; size += 64 {
		if _, err := Receive(t.Context(), bytes.NewReader(sent.Bytes()[:size]), &ingest.Options{}); err == nil {
			t.Errorf("the first %d bytes of %d passed for all", size, sent.Len())
		}
	}
}

func TestReceivedNamesAreOnlyText(t *testing.T) {
	inFolder(t, "real.csv", row(1))
	receive := func(header tar.Header, content string) (*Files, error) {
		var sent bytes.Buffer
		w := tar.NewWriter(&sent)
		header.Size, header.PAXRecords = int64(len(content)), map[string]string{toComeRecord: "0"}
		check(w.WriteHeader(&header))
		must(io.WriteString(w, content))
		check(w.Close())
		return Receive(t.Context(), &sent, &ingest.Options{})
	}
	for name, shown := range map[string]string{"real.csv": "real.csv", "../a\x1b\xff.csv": "../a\ufffd\ufffd.csv"} {
		if got := must(readIDs(t, must(receive(tar.Header{Name: name}, "id\n2\nx\n")))); got != "2 !"+shown+":3" {
			t.Errorf("got %q", got)
		}
	}
	if got := string(must(os.ReadFile("real.csv"))); got != row(1) {
		t.Errorf("the file now has %q", got)
	}
	_, err := receive(tar.Header{Name: "a.csv", Typeflag: tar.TypeSymlink, Linkname: "real.csv"}, "")
	wantError(t, err, sqlerr.BadCopyFileFormat, "not written by millrace load")
}
