package bind

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Defaults, checks, generated columns and views are stored as SQL text, and bound again whenever they are used.

func parseStored(sql string) ast.Expr {
	e, err := parse.ParseExpr(sql)
	check(0, err)
	return e
}

// viewQuery binds the query of the view that is being expanded.
func (b *binder) viewQuery() plan.Node {
	check(0, b.Functions.Require(b.expanding.Functions))
	statements, err := parse.Parse(b.expanding.SQL)
	check(0, err)
	return b.query(statements[0].(*ast.Query), nil, nil)
}

// inStored binds text from the catalog, in which the statement's positions mean nothing.
func inStored(place string, bind func()) {
	if err := try(bind); err != nil {
		err.Offset = 0
		fail(0, err.In("%s", cmp.Or(err.Where, place)))
	}
}

// noteMoment remembers how a literal date or time was read.
func (b *binder) noteMoment(at int, value *vector.Vector) {
	if k := value.Type.Kind; b.moments != nil && (k == types.Date || k == types.Timestamp || k == types.TimestampTZ) {
		b.moments[at] = string(format.TextPrinter(value.Type, b.Zone)(nil, value, 0))
	}
}

// withMomentsFixed binds SQL that is to be stored, and returns it with its literal dates and times spelled out, so
// that they do not move with the time zone of whoever reads it.
func (b *binder) withMomentsFixed(sql string, start ast.Pos, bind func()) string {
	b.moments = map[int]string{}
	defer func() { b.moments = nil }()
	bind()
	byOffset := map[int]string{}
	for at, text := range b.moments {
		byOffset[at-start.At()] = text
	}
	return parse.ReplaceStrings(sql, byOffset)
}

// columnsIn returns the names of the columns that a stored expression reads.
func (d *definition) columnsIn(sql string) []string {
	names, known := d.reads[sql]
	if known {
		return names
	}
	_, err := parse.RenameColumns(sql, func(name string) string {
		names = append(names, name)
		return name
	})
	check(0, err)
	d.reads[sql] = names
	return names
}

// renameColumn also leaves every column unqualified, so that the table can be renamed.
func renameColumn(sql, from, to string) string {
	sql, err := parse.RenameColumns(sql, func(name string) string {
		if name == from {
			return to
		}
		return name
	})
	check(0, err)
	return sql
}
