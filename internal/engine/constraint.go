package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// compile returns a program for each expression that is not nil.
func (x *execution) compile(list []*expr.Expr, layout []expr.Column) (programs []*expr.Program, err error) {
	for _, e := range list {
		var program *expr.Program
		if e != nil {
			if program, err = expr.Compile(e, layout, &x.env); err != nil {
				return nil, err
			}
		}
		programs = append(programs, program)
	}
	return programs, nil
}

// evaluate returns a column for each program.
func evaluate(programs []*expr.Program, input *vector.Batch) (_ *vector.Batch, err error) {
	rows := &vector.Batch{Len: input.Len, Cols: make([]*vector.Vector, len(programs))}
	for i, program := range programs {
		if rows.Cols[i], err = program.Eval(input); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (w *rowWriter) compile() (err error) {
	conditions := make([]*expr.Expr, len(w.target.Checks))
	for i, check := range w.target.Checks {
		conditions[i] = check.Fails
	}
	if w.checks, err = w.x.compile(conditions, w.target.Row); err == nil {
		w.generators, err = w.x.compile(w.target.Generated, w.target.Row)
	}
	return err
}

// generate computes the generated columns of rows that no plan has made.
func (w *rowWriter) generate(rows *vector.Batch) (err error) {
	for i, program := range w.generators {
		if program != nil {
			if rows.Cols[i], err = program.Eval(rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// A violation is a constraint that a row breaks.
type violation struct {
	column string // if the constraint is about just one
	err    *sqlerr.Error
}

// violations returns the first constraint that each row breaks, or nil if no row breaks any.
func (w *rowWriter) violations(rows *vector.Batch) (byRow []*violation, _ error) {
	note := func(failing vector.Bitmap, column string, err *sqlerr.Error) {
		if byRow == nil {
			byRow = make([]*violation, rows.Len)
		}
		broken := &violation{column, err}
		for row := range failing.Ones() {
			byRow[row] = cmp.Or(byRow[row], broken)
		}
	}
	for i, column := range w.table.Columns {
		if !column.NotNull {
			continue
		}
		if nulls := rows.Cols[i].NullRows(&w.nulls); nulls.Any() {
			note(nulls, column.Name, sqlerr.New(sqlerr.NotNullViolation,
				"null value in column %q of relation %q violates not-null constraint", column.Name, w.table.Name))
		}
	}
	for i, program := range w.checks {
		w.failing = w.failing.Filled(rows.Len)
		if err := program.Filter(rows, w.failing); err != nil {
			return nil, err
		}
		if check := w.target.Checks[i]; w.failing.Any() {
			column := ""
			if read := check.Fails.Columns(); len(read) == 1 {
				column = read[0].Name
			}
			note(w.failing, column, sqlerr.New(sqlerr.CheckViolation,
				"new row for relation %q violates check constraint %q", w.table.Name, check.Name))
		}
	}
	return byRow, nil
}

// sift generates columns and judges rows, which it numbers from first. It passes them on in order: in whole pieces to
// judged, with their violations, and singly to failed if a row's values make an expression fail.
func (w *rowWriter) sift(
	rows *vector.Batch, first int,
	judged func(complete *vector.Batch, first int, byRow []*violation) error, failed func(row int, err *sqlerr.Error) error,
) error {
	complete := &vector.Batch{Len: rows.Len, Cols: slices.Clone(rows.Cols)}
	var byRow []*violation
	err := w.generate(complete)
	if err == nil {
		byRow, err = w.violations(complete)
	}
	switch {
	case err == nil:
		return judged(complete, first, byRow)
	case !isDataException(sqlerr.From(err)):
		return err
	case rows.Len == 1:
		return failed(first, sqlerr.From(err).WithDetail("It comes from a generated column or a check constraint."))
	}
	// An expression fails for a whole batch, so halve it to find the row.
	var half vector.Batch
	half.Slice(rows, 0, rows.Len/2)
	if err := w.sift(&half, first, judged, failed); err != nil {
		return err
	}
	half.Slice(rows, rows.Len/2, rows.Len)
	return w.sift(&half, first+rows.Len/2, judged, failed)
}

// isDataException reports whether a value is to blame for an error.
func isDataException(err *sqlerr.Error) bool { return strings.HasPrefix(string(err.Code), "22") }

// check reports the first row that breaks a constraint.
func (w *rowWriter) check(rows *vector.Batch) error {
	byRow, err := w.violations(rows)
	for row, broken := range byRow {
		if broken != nil {
			return w.withRow(broken.err, rows, row)
		}
	}
	return err
}

func (w *rowWriter) withRow(err *sqlerr.Error, rows *vector.Batch, row int) *sqlerr.Error {
	return err.WithDetail("Failing row contains (%s).", w.describe(rows, row))
}

// describe prints one row for an error.
func (w *rowWriter) describe(b *vector.Batch, row int) string {
	if w.x.authorizeOn(w.table, catalog.Select) != nil { // an UPDATE's row has stored values
		return "values that need SELECT"
	}
	const longest = 64
	values := make([]string, len(b.Cols))
	for i, col := range b.Cols {
		if values[i] = "null"; col.IsNull(row) {
			continue
		}
		text := format.TextPrinter(col.Type, w.x.env.Func.Zone)(nil, col.Flat(new(vector.Vector)), row)
		if values[i] = string(text); len(text) > longest {
			values[i] = strings.ToValidUTF8(values[i][:longest], "") + "..."
		}
	}
	return strings.Join(values, ", ")
}
