package engine

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/files"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A load defines its table in SQL, so that the binder's rules hold and a dry run prints exactly what would run.

// findTable begins an attempt.
func (l *loader) findTable() (err error) {
	name, names := l.statement.Table, l.x.names(l.x.session.catalog())
	l.attempt = attempt{unfit: map[string]string{}}
	if l.was, err = bind.FindTable(name, names); err != nil {
		return err
	}
	if l.table = l.was; l.was != nil {
		return cmp.Or(l.authorize(), l.checkKey())
	}
	if l.Create {
		return nil
	}
	if _, err = bind.FindRelation(name, names); sqlerr.Is(err, sqlerr.UndefinedTable) && sqlerr.From(err).Hint == "" {
		err = sqlerr.From(err).WithHint("To create it from the files, add the option create.")
	}
	return err
}

// authorize is for a table that exists. What the load creates or alters is judged as any definition is.
func (l *loader) authorize() error {
	if l.upload != nil && l.upload.Partial {
		return l.x.authorizeOn(l.was, catalog.Insert|catalog.Update)
	}
	return l.x.authorizeOn(l.was, catalog.Insert)
}

func (l *loader) defineTable() (err error) {
	if l.was == nil {
		l.loaded.Definition, err = l.creation()
	} else {
		l.loaded.Definition, err = l.alteration()
	}
	if err == nil && l.loaded.Definition != "" {
		l.table, err = l.bindDefinition(l.x.session.catalog())
	}
	return err
}

// bindDefinition returns the table as the load's statement would leave it.
func (l *loader) bindDefinition(current *catalog.Catalog) (*catalog.Table, error) {
	if l.was != nil && !reflect.DeepEqual(current.Table(l.was.ID), l.was) {
		return nil, errRedefined
	}
	statements, err := parse.Parse(l.loaded.Definition)
	if err != nil {
		return nil, withoutOffset(err)
	}
	d, err := bind.Define(statements[0].(ast.Definition), l.x.names(current), &l.x.env)
	if err != nil {
		return nil, withoutOffset(err)
	}
	table := d.Edit.Tables[0]
	if l.was == nil {
		return table, nil
	}
	next, err := current.Apply(d.Edit) // which knows whether the table has become stricter
	if err != nil {
		return nil, err
	}
	return next.Table(table.ID), nil
}

func (l *loader) creation() (string, error) {
	fields, err := l.files.SomeFields(l.x.ctx)
	if err != nil {
		return "", err
	}
	var lines []string
	var columns []catalog.Column
	for _, field := range fields {
		lines, columns = append(lines, columnText(field.Column)), append(columns, field.Column)
	}
	if len(l.Key) > 0 {
		key := columnNames(l.Key, columns)
		for i, name := range key {
			key[i] = parse.QuoteIdent(name)
		}
		lines = append(lines, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	l.noteNewColumns(fields)
	sql := "CREATE TABLE " + nameText(l.statement.Table) + " (\n  " + strings.Join(lines, ",\n  ") + "\n)"
	if len(l.With) > 0 {
		sql += " WITH " + l.withText()
	}
	return sql + ";", nil
}

func columnText(c catalog.Column) string { return parse.QuoteIdent(c.Name) + " " + typeText(c.Type) }

var shortTypeNames = strings.NewReplacer(" without time zone", "", "timestamp with time zone", "timestamptz")

func typeText(t types.Type) string { return shortTypeNames.Replace(t.String()) }

func (l *loader) withText() string {
	var options []string
	for _, o := range l.With {
		options = append(options, parse.QuoteIdent(o.Name)+" = "+parse.QuoteString(o.Value))
	}
	return "(" + strings.Join(options, ", ") + ")"
}

// noteNewColumns says what about their names and types may come as a surprise.
func (l *loader) noteNewColumns(fields []files.Column) {
	var renames []string
	for _, field := range fields {
		if field.Field != "" && !strings.EqualFold(field.Field, field.Name) {
			renames = append(renames, `"`+field.Field+`" to `+field.Name)
		}
		if w := field.Widened; w != nil && !field.Given {
			cause, where := "this file", w.File
			if w.Line > 0 {
				cause, where = strconv.Quote(w.Value), fmt.Sprintf("%s, line %d", w.File, w.Line)
			}
			l.note("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "column %q is %s, not %s, because of %s",
				field.Name, typeText(field.Type), typeText(w.From), cause).In("%s", where))
		}
	}
	if len(renames) > 0 {
		l.note("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "renamed %s", strings.Join(renames, ", ")))
	}
}

// columnNames turns the names of fields into those of their columns.
func columnNames(fields []string, columns []catalog.Column) []string {
	known, names := catalog.Names(columns), slices.Clone(fields)
	for i, field := range fields {
		if name := ingest.Name(field); name != "" && !slices.Contains(known, field) {
			names[i] = name
		}
	}
	return names
}

// checkKey refuses a key that is not the table's own, in some order.
func (l *loader) checkKey() error {
	if len(l.Key) == 0 {
		return nil
	}
	want, has := columnNames(l.Key, l.was.Columns), "no key"
	if len(l.was.Key) > 0 {
		names := catalog.Names(l.was.KeyColumns())
		if slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(names))) {
			return nil
		}
		has = "the key (" + strings.Join(names, ", ") + ")"
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, "table %q has %s, but the load asks for (%s)", l.was.Name, has, strings.Join(want, ", ")).
		WithHint("Leave out %s, or load into a new table.", ingest.Spell("key", ""))
}

func (l *loader) unknownField(field string, at ingest.Place) error {
	var err *sqlerr.Error
	switch position := ingest.Match([]string{field}, l.table.Columns)[0]; {
	case position >= 0 && l.table.Columns[position].Generated != "":
		err = sqlerr.New(sqlerr.InvalidColumnReference, "column %q is a generated column", l.table.Columns[position].Name).
			WithHint("Leave it out of the data.")
	case l.statement.Columns != nil:
		err = sqlerr.New(sqlerr.UndefinedColumn, "field %q is not among the listed columns", field).
			WithHint("Fields go by name. For a CSV file's to go by position, use the options header false, skip 1.")
	default:
		suggestion := sqlerr.Suggest(ingest.Name(field), catalog.Names(l.table.Columns))
		err = sqlerr.New(sqlerr.UndefinedColumn, "table %q has no column for field %q", l.table.Name, field).
			WithHint("%s", strings.TrimSpace(suggestion+" To add the column, use "+ingest.Spell("evolve", "")+"."))
		if l.reading.Literal && l.reading.Format == fileformat.CSV && suggestion == "" { // where no header was looked for
			err.Hint += " If that line is not the header, use " + ingest.Spell("skip", "") + " or " + ingest.Spell("header", "false") + "."
		}
	}
	if at.File == "" {
		return err
	}
	return err.In("%s, line %d", at.File, at.Line)
}
