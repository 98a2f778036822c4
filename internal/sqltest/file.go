// Package sqltest runs text files of SQL and expected answers against a database.
//
// The answers in a file hold however the database stores and executes, so the tests of this package
// run every file in many ways, and against PostgreSQL. docs/testing.md describes the format.
package sqltest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

const divider = "----"

type kind int

const (
	remark    kind = iota // only comments, or an "only" line that holds for the rest of the file
	statement             // must succeed
	failure               // must fail
	query
	restart
)

// A record is one paragraph of a file.
type record struct {
	kind     kind
	line     int      // of the header
	preamble []string // the comments and the "only" line, as written
	only     Dialect  // or "" for both
	sql      string
	input    []string // for COPY FROM STDIN

	tag     string // of a statement; "" accepts any
	code    string // of a failure
	message string // a part of a failure's text
	types   []string
	rowsort bool
	rows    []string
}

// A File is a parsed test file.
type File struct {
	path    string
	records []record
}

// Load reads a test file.
func Load(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, string(text))
}

func parse(path, text string) (*File, error) {
	file, lines := &File{path: path}, append(strings.Split(text, "\n"), "")
	var only Dialect
	for at := 0; at < len(lines); at++ {
		length := slices.Index(lines[at:], "")
		if length == 0 {
			continue
		}
		r := record{line: at + 1, only: only}
		if err := r.parse(lines[at : at+length]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, r.line, err)
		}
		if r.kind == remark {
			only = r.only
		}
		file.records = append(file.records, r)
		at += length
	}
	return file, nil
}

func (r *record) parse(lines []string) error {
	for ; len(lines) > 0; lines, r.line = lines[1:], r.line+1 {
		if name, ok := strings.CutPrefix(lines[0], "only "); ok {
			if r.only = Dialect(name); r.only != Millrace && r.only != Postgres {
				return fmt.Errorf("unknown database %q", name)
			}
		} else if !strings.HasPrefix(lines[0], "#") {
			return r.parseBody(lines[0], lines[1:])
		}
		r.preamble = append(r.preamble, lines[0])
	}
	return nil
}

func (r *record) parseBody(header string, sql []string) error {
	var below []string
	if i := slices.Index(sql, divider); i >= 0 {
		sql, below = sql[:i], sql[i+1:]
	}
	r.sql = strings.Join(sql, "\n")
	words := strings.Fields(header)
	starts := func(prefix ...string) bool {
		return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
	}
	switch {
	case header == "restart" && r.sql == "":
		r.kind = restart
		return nil
	case starts("statement", "ok"):
		r.kind, r.tag, r.input = statement, strings.Join(words[2:], " "), below
	case starts("statement", "error") && len(words) > 2:
		r.kind, r.code, r.message, r.input = failure, words[2], strings.Join(words[3:], " "), below
	case starts("query"):
		r.kind, r.rows, r.rowsort = query, below, slices.Contains(words, "rowsort")
		r.types = slices.DeleteFunc(words[1:], func(word string) bool { return word == "rowsort" })
	default:
		return fmt.Errorf("%q is not statement ok, statement error SQLSTATE, query or restart", header)
	}
	if r.sql == "" {
		return errors.New("the record has no SQL")
	}
	return nil
}

// String returns the file's text.
func (f *File) String() string {
	paragraphs := make([]string, len(f.records))
	for i, r := range f.records {
		paragraphs[i] = strings.Join(r.lines(), "\n") + "\n"
	}
	return strings.Join(paragraphs, "\n")
}

func (r *record) lines() []string {
	var header []string
	below := r.input
	switch r.kind {
	case remark:
		return r.preamble
	case restart:
		return slices.Concat(r.preamble, []string{"restart"})
	case statement:
		header = []string{"statement ok", r.tag}
	case failure:
		header = []string{"statement error", r.code, r.message}
	case query:
		header, below = slices.Concat([]string{"query"}, r.types), r.rows
		if r.rowsort {
			header = append(header, "rowsort")
		}
	}
	lines := slices.Concat(r.preamble, []string{strings.TrimSpace(strings.Join(header, " ")), r.sql})
	if r.kind == query || len(below) > 0 {
		lines = append(append(lines, divider), below...)
	}
	return lines
}
