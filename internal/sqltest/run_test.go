package sqltest

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

var root = flag.String("files", "testdata", "a .test file, or a directory to search for them")

// eachFile runs test on every file, in parallel.
func eachFile(t *testing.T, test func(t *testing.T, file *File)) {
	found := false
	err := filepath.WalkDir(*root, func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(filepath.ToSlash(path), ".test"); ok && err == nil {
			found = true
			t.Run(strings.TrimPrefix(name, filepath.ToSlash(*root)+"/"), func(t *testing.T) {
				t.Parallel()
				file, err := Load(path)
				must(t, err)
				test(t, file)
			})
		}
		return err
	})
	must(t, err)
	if !found {
		t.Fatalf("no .test files in %s", *root)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilesPrintAsWritten(t *testing.T) {
	eachFile(t, func(t *testing.T, file *File) {
		text, err := os.ReadFile(file.path)
		must(t, err)
		if got := file.String(); got != string(text) {
			t.Errorf("-update would reformat it: %s", diff(strings.Split(string(text), "\n"), strings.Split(got, "\n")))
		}
	})
}

// canned answers "fail" with an error, and all else with the rows 2 and 1.
type canned struct{}

func (canned) Dialect() Dialect { return Millrace }
func (canned) Restart() error   { return nil }

func (canned) Run(script, _ string) (Result, error) {
	if script == "fail" {
		return Result{}, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
	}
	return Result{Tag: "SELECT 2", Types: []string{"int4"}, rows: []string{"2", "1"}}, nil
}

func TestCheckFindsEachKindOfDifference(t *testing.T) {
	for text, want := range map[string]string{
		"query int4\nq\n----\n2\n1":                "",
		"query rowsort\nq\n----\n1\n2":             "",
		"statement error 22012 by zero\nfail":      "",
		"only postgres\n\nstatement ok\nfail":      "",
		"only postgres\nstatement ok\nfail":        "",
		"only millrace\nstatement ok\nfail":        "f:2:\nfail\nerror 22012",
		"query\nq\n----\n1\n2":                     "want 1\nwant 2\n got 2\n got 1",
		"query\nq\n----\n2":                        "2 rows, want 1; from row 2:\n got 1",
		"query\nq\n----":                           "2 rows, want 0",
		"query int8\nq\n----\n2\n1":                "types [int4], want [int8]",
		"query\nfail\n----":                        "error 22012",
		"statement ok SELECT 3\nq":                 "tag SELECT 2, want SELECT 3",
		"statement error 22012\nq":                 "succeeded",
		"statement error 22003\nfail":              "want 22003",
		"statement error 22012 out of range\nfail": "want 22012 out of range",
	} {
		file, err := parse("f", text)
		must(t, err)
		failures := file.Check(canned{})
		if len(failures) != min(len(want), 1) || want != "" && !strings.Contains(failures[0].Error(), want) {
			t.Errorf("%q gave %q, want %q", text, failures, want)
		}
	}
}

func TestMalformedFilesAreRefused(t *testing.T) {
	for _, text := range []string{"SELECT 1", "statement\nq", "statement error\nq", "query\n----\n1", "only oracle", "restart\nq"} {
		if _, err := parse("f", text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
