package simtest

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/vector"
)

// A client is a session. Its methods that return no error fail the simulation instead.
type client struct {
	*engine.Session
	sim     *simulation
	stdin   string
	zone    string
	columns []engine.Column // of the last answer
}

func (s *simulation) connect(db *engine.DB) *client {
	c := &client{sim: s, zone: "UTC"}
	var err error
	c.Session, err = db.NewSession(engine.Client{
		CopyIn: func(context.Context, int, bool) (io.Reader, error) { return strings.NewReader(c.stdin), nil },
	})
	if err != nil {
		s.fail("cannot connect: %v", err)
	}
	return c
}

// query returns the rows of a script's last statement, each as "a|b".
func (c *client) query(script string) (rows []string, err error) {
	err = c.Run(c.sim.t.Context(), script, func(r *engine.Result) error {
		if rows, c.columns = nil, r.Columns; r.Columns == nil {
			return nil
		}
		for {
			batch, err := r.Next()
			if batch == nil {
				return err
			}
			for row := range batch.Len {
				rows = append(rows, c.show(batch.Cols, row))
			}
		}
	})
	return rows, err
}

func (c *client) show(columns []*vector.Vector, row int) string {
	var text []byte
	for i, column := range columns {
		if i > 0 {
			text = append(text, '|')
		}
		if column.IsNull(row) {
			text = append(text, "NULL"...)
		} else {
			text = format.TextPrinter(column.Type, c.Zone())(text, column, row)
		}
	}
	return string(text)
}

func (c *client) exec(script, stdin string) error {
	c.stdin = stdin
	_, err := c.query(script)
	return err
}

func (c *client) must(script string) []string {
	c.sim.t.Helper()
	rows, err := c.query(script)
	if err != nil {
		c.sim.fail("%s\nfails: %v", script, err)
	}
	return rows
}

// inZone sets the time zone, which is UTC if none is named.
func (c *client) inZone(zone string) *client {
	if zone = cmp.Or(zone, "UTC"); zone != c.zone {
		c.must(`SET TimeZone = '` + zone + `'`)
		c.zone = zone
	}
	return c
}

// expect takes the rows in any order.
func (c *client) expect(query string, want []string) {
	c.sim.t.Helper()
	c.sim.compare(query, c.must(query), want)
}

func (s *simulation) compare(what string, got, want []string) {
	s.t.Helper()
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		without := func(a, b []string) []string {
			return slices.DeleteFunc(slices.Clone(a), func(row string) bool { return slices.Contains(b, row) })
		}
		s.fail("%s\ngives %d rows for %d, with %q\nand without %q", what, len(got), len(want), without(got, want), without(want, got))
	}
}
