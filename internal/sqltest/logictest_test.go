//go:build services

package sqltest

import (
	"crypto/md5"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const logicTestFiles = "../../../shared/data/sqllogictest/*.test"

// TestLogicFiles runs files of SQLite's sqllogictest. Of the records that PostgreSQL passes, each must pass
// with PostgreSQL's result types or be refused as not supported, and few may be refused.
func TestLogicFiles(t *testing.T) {
	paths, _ := filepath.Glob(logicTestFiles)
	if len(paths) == 0 {
		t.Skipf("no files match %s", logicTestFiles)
	}
	tallies := make([]logicTally, len(paths))
	t.Run("files", func(t *testing.T) {
		for i, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				tallies[i] = runLogicTest(t, path)
			})
		}
	})
	counted, passed, refusals := 0, 0, map[string]int{}
	for _, tally := range tallies {
		counted, passed = counted+tally.counted, passed+tally.passed
		for _, message := range tally.refusals {
			refusals[message]++
		}
	}
	t.Logf("%d of the %d records that PostgreSQL passes; refused: %v", passed, counted, refusals)
	if counted == 0 || passed*1000 < counted*995 {
		t.Error("fewer than 99.5 % pass")
	}
}

type logicTally struct {
	counted, passed int
	refusals        []string
}

func runLogicTest(t *testing.T, path string) (tally logicTally) {
	text, err := os.ReadFile(path)
	must(t, err)
	theirs, ours := newPostgres(t, pgtest.URL(t)), openInstance(t, modes[0])
	defer ours.close()
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(string(text), "\r", ""), "\n\n") {
		r, ok := parseLogicRecord(paragraph)
		if !ok {
			continue
		}
		want, err := theirs.Run(r.sql, "")
		if !r.accepts(want, err) {
			continue
		}
		tally.counted++
		switch got, err := ours.Run(r.sql, ""); {
		case r.accepts(got, err) && slices.Equal(got.Types, want.Types):
			tally.passed++
		case sqlerr.Is(err, sqlerr.FeatureNotSupported):
			tally.refusals = append(tally.refusals, err.Error())
		case tally.counted-tally.passed-len(tally.refusals) <= 5:
			t.Errorf("%s\nerror %v; types %v, want %v; %s", r.sql, err, got.Types, want.Types, diff(want.rows, got.rows))
		}
	}
	return tally
}

type logicRecord struct {
	header []string // "statement ok", or "query III rowsort"
	sql    string
	values []string // one a line, or one line with their count and hash
}

// parseLogicRecord reports false for a paragraph that is no record, or is not meant for PostgreSQL.
func parseLogicRecord(paragraph string) (r logicRecord, ok bool) {
	lines := strings.Split(strings.TrimSpace(paragraph), "\n")
	for i, line := range lines {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "skipif" && words[1] == "postgresql", words[0] == "onlyif" && words[1] != "postgresql":
			return r, false
		case words[0] == "statement" || words[0] == "query":
			sql, values, _ := strings.Cut(strings.Join(lines[i+1:], "\n"), "\n"+divider)
			return logicRecord{words, sql, strings.FieldsFunc(values, func(c rune) bool { return c == '\n' })}, true
		}
	}
	return r, false
}

func (r logicRecord) accepts(result Result, err error) bool {
	if r.header[0] == "statement" || err != nil {
		return (err != nil) == (r.header[1] == "error")
	}
	rows := make([][]string, len(result.rows))
	for i, row := range result.rows {
		rows[i] = strings.Split(row, "|")
		for j, value := range rows[i] {
			if whole, _, _ := strings.Cut(value, "."); j < len(r.header[1]) && r.header[1][j] == 'I' {
				rows[i][j] = strings.Replace(whole, "-0", "0", 1)
			}
		}
	}
	if slices.Contains(r.header, "rowsort") {
		slices.SortFunc(rows, slices.Compare)
	}
	values := slices.Concat(rows...)
	hashed := fmt.Sprintf("%d values hashing to %x", len(values), md5.Sum([]byte(strings.Join(values, "\n")+"\n")))
	return slices.Equal(values, r.values) || slices.Equal([]string{hashed}, r.values)
}
