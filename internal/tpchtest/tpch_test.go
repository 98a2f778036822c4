package tpchtest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
)

const folder = "../../../shared/data/tpch"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(name string, args ...any) string {
	return string(must(os.ReadFile(filepath.Join(folder, fmt.Sprintf(name, args...)))))
}

// A client is a session and the data for its next COPY.
type client struct {
	*engine.Session
	input io.Reader
}

func open(t *testing.T, dir string, opts engine.Options) *client {
	return connect(t, must(engine.Open(dir, opts)))
}

func connect(t *testing.T, db *engine.DB) *client {
	c := &client{}
	c.Session = must(db.NewSession(engine.Client{
		CopyIn: func(context.Context, int, bool) (io.Reader, error) { return c.input, nil },
	}))
	t.Cleanup(func() {
		c.Close()
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// run returns the names of the result's columns, and then its rows. NULL is empty.
func (c *client) run(t *testing.T, sql string) (rows [][]string) {
	t.Helper()
	err := c.Run(t.Context(), sql, func(r *engine.Result) error {
		rows = [][]string{nil}
		for _, column := range r.Columns {
			rows[0] = append(rows[0], column.Name)
		}
		for r.Columns != nil {
			batch, err := r.Next()
			if batch == nil {
				return err
			}
			for row := range batch.Len {
				cells := make([]string, len(batch.Cols))
				for i, col := range batch.Cols {
					if !col.IsNull(row) {
						cells[i] = string(format.TextPrinter(col.Type, nil)(nil, col, row))
					}
				}
				rows = append(rows, cells)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func (c *client) load(t *testing.T) {
	c.run(t, read("schema.sql"))
	for _, path := range must(filepath.Glob(folder + "/data_sf0.01/*.tbl.gz")) {
		lines := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path)))))))
		c.input = bytes.NewReader(bytes.ReplaceAll(lines, []byte("|\n"), []byte("\n")))
		c.run(t, fmt.Sprintf("COPY %s FROM STDIN (DELIMITER '|')", strings.TrimSuffix(filepath.Base(path), ".tbl.gz")))
	}
	c.run(t, "CHECKPOINT")
}

// check compares a query's rows with its answer. The generators of the data and of the answers differ in their
// random addresses, so those are left out.
func (c *client) check(t *testing.T, query int) {
	got := c.run(t, read("queries/q%02d.sql", query))
	want := strings.Split(strings.TrimSuffix(read("answers_sf0.01/q%02d.csv", query), "\n"), "\n")
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got)-1, len(want)-1)
	}
	for row := 1; row < len(got); row++ {
		cells := strings.Split(want[row], "|")
		for i, name := range got[0] {
			if !strings.HasSuffix(name, "_address") && !sameValue(got[row][i], cells[i]) {
				t.Fatalf("row %d has %s = %q, want %q", row, name, got[row][i], cells[i])
			}
		}
	}
}

// sameValue allows for answers that leave out trailing zeros, or round a quotient elsewhere.
func sameValue(got, want string) bool {
	x, isNumber := new(big.Rat).SetString(got)
	y, wantsNumber := new(big.Rat).SetString(want)
	if !isNumber || !wantsNumber {
		return got == want
	}
	limit := new(big.Rat).Mul(y, big.NewRat(1, 1e14))
	return x.Abs(x.Sub(x, y)).Cmp(limit.Abs(limit)) <= 0
}

func (c *client) spills(t *testing.T, query int) bool {
	lines := c.run(t, "EXPLAIN ANALYZE "+read("queries/q%02d.sql", query))
	return slices.ContainsFunc(lines, func(line []string) bool { return strings.Contains(line[0], "spilled") })
}

func TestAnswers(t *testing.T) {
	if _, err := os.Stat(folder); err != nil {
		t.Skip("the public data files are not in ../shared")
	}
	dir := t.TempDir()
	t.Run("load", func(t *testing.T) { open(t, dir, engine.Options{}).load(t) })
	checkAll := func(t *testing.T, c *client) {
		for query := 1; query <= 22; query++ {
			t.Run(fmt.Sprint("Q", query), func(t *testing.T) { c.check(t, query) })
		}
	}
	t.Run("in memory", func(t *testing.T) { checkAll(t, open(t, dir, engine.Options{})) })
	t.Run("cluster", func(t *testing.T) {
		c := connect(t, clustertest.New(t, 4, engine.Options{}).Start(3)[0])
		c.load(t)
		checkAll(t, c)
	})
	t.Run("spilling", func(t *testing.T) {
		c := open(t, dir, engine.Options{MemoryLimit: 512 << 10})
		checkAll(t, c)
		if !c.spills(t, 18) {
			t.Error("the limit is too high for Q18 to spill")
		}
	})
}
