package plan

import (
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
)

// Files names the files of a function such as read_csv, and how to read them.
type Files struct {
	Format   string // as package fileformat names it
	Paths    []string
	Settings []FileSetting
}

// A FileSetting is one value of a named argument.
type FileSetting struct{ Name, Value string }

// ReadFiles produces the rows of files, in their order.
type ReadFiles struct {
	Files Files
	Cols  []expr.Column // named as the files' fields are
	Rows  float64       // an estimate
}

// Columns implements Node.
func (n *ReadFiles) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *ReadFiles) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *ReadFiles) Exprs() []**expr.Expr { return nil }

func describeFiles(n *ReadFiles) entry {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
	e := entry{title: "Read " + n.Files.Format + " from " + list(n.Files.Paths, quote)}
	e.detail("Options", list(n.Files.Settings, func(s FileSetting) string { return s.Name + " => " + quote(s.Value) }))
	e.detail("Columns", list(n.Cols, func(c expr.Column) string { return c.Name }))
	return e
}
