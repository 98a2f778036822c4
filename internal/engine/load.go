package engine

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/csv"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Load asks for files to be loaded into a table, which is created from them if it is missing.
type Load struct {
	Table   string            // as SQL would name it
	Files   []string          // paths or patterns; compressed files and zips too
	Key     []string          // column names, or the files' own names for them
	Options map[string]string // delimiter, null, encoding, date_order
	// Progress is told the bytes read, their total and the rows so far. Calls do not overlap.
	Progress func(read, total, rows int64)
}

// A Rename is a field of a file whose column has another name.
type Rename = ingest.Rename

// Loaded says what a load did.
type Loaded struct {
	Rows    int64
	Table   *catalog.Table
	Created bool
	Renames []Rename
}

// Load loads all of the files or nothing, in a commit of its own. A table that it creates is part of that commit.
func (s *Session) Load(ctx context.Context, load Load) (*Loaded, error) {
	loaded := new(Loaded)
	err := s.execute(ctx, nil, func(x *execution) error {
		if s.txn != nil {
			return sqlerr.New(sqlerr.ActiveTransaction, "a load cannot run inside a transaction block")
		}
		if err := s.allowWrite("a load"); err != nil {
			return err
		}
		return x.load(load, loaded)
	})
	if err != nil {
		return nil, err
	}
	return loaded, nil
}

func (x *execution) load(load Load, loaded *Loaded) error {
	name, err := parseName(load.Table)
	if err != nil {
		return err
	}
	files, err := load.OpenFiles(x.env.Func.Zone, &loaded.Rows)
	if err != nil {
		return err
	}
	defer files.Close()

	table, err := bind.FindTable(name, x.names(x.db.catalog()))
	if err != nil {
		return err
	}
	if loaded.Created = table == nil; loaded.Created {
		table, err = x.inferTable(name, files, load.Key)
	} else {
		err = checkKey(table, load.Key)
	}
	if err != nil {
		return err
	}

	bound, err := bind.Load(table, x.env.Func.Zone)
	if err != nil {
		return err
	}
	w := x.newRowWriter(bound.Into())
	r, err := w.gather(func() error { return w.readFiles(files, bound.Defaults, loaded) })
	if err != nil {
		return err
	}
	defer w.close()
	if loaded.Table = table; !loaded.Created {
		return x.commitRows(r, []*effects{w.effects}, x.db.commit)
	}
	loaded.Table, err = x.createTable(*table, r)
	return err
}

func (w *rowWriter) readFiles(files *csv.Files, defaults []*expr.Expr, loaded *Loaded) error {
	upsert, err := w.withDefaults(defaults)
	if err != nil {
		return err
	}
	loaded.Renames, err = files.Read(w.x.ctx, w.table.Columns, func(b *vector.Batch) error {
		loaded.Rows += int64(b.Len)
		return upsert(b)
	})
	return err
}

// parseName reads the name of a table, view or index.
func parseName(text string) (ast.Name, error) {
	parsed, _ := parse.ParseExpr(text) // any mistake gets the one message below
	ref, ok := parsed.(*ast.ColumnRef)
	if !ok || ref.Table.Schema != "" {
		return ast.Name{}, sqlerr.New(sqlerr.SyntaxError, "%s is not a table name", text).
			WithHint("Use letters, digits and underscores, or put the name in double quotes.")
	}
	return ast.Name{Schema: ref.Table.Name, Name: ref.Name}, nil
}

// OpenFiles opens the load's files with its options. Progress reports *rows, which the caller keeps up to date.
func (load Load) OpenFiles(zone *time.Location, rows *int64) (*csv.Files, error) {
	opts := csv.Options{Zone: zone}
	if load.Progress != nil {
		opts.Progress = func(read, total int64) { load.Progress(read, total, *rows) }
	}
	for _, name := range slices.Sorted(maps.Keys(load.Options)) {
		switch value := load.Options[name]; name {
		case "delimiter":
			if len(value) != 1 {
				return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the delimiter must be a single one-byte character")
			}
			opts.Delimiter = value[0]
		case "null":
			opts.Null = value
		case "encoding":
			opts.Encoding = value
		case "date_order":
			opts.DateOrder = value
		default:
			return nil, sqlerr.Unsupported("load option %q", name).WithHint("The options are delimiter, null, encoding and date_order.")
		}
	}
	if len(load.Files) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "a load needs at least one file")
	}
	return csv.Open(expand(load.Files), opts)
}

// expand replaces each pattern by its matches, in order of name. What matches nothing is left to fail by name.
func expand(patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		if _, err := os.Stat(pattern); err == nil || len(matches) == 0 {
			matches = []string{pattern}
		}
		paths = append(paths, matches...)
	}
	return paths
}

// inferTable defines a table for the files. It goes by way of the binder, so that CREATE TABLE's rules hold.
func (x *execution) inferTable(name ast.Name, files *csv.Files, key []string) (*catalog.Table, error) {
	columns, err := files.Infer(x.ctx)
	if err != nil {
		return nil, err
	}
	create := &ast.CreateTable{Name: ast.NewName{Name: name}}
	for _, column := range columns {
		typeName := &ast.TypeName{Name: ast.Name{Name: column.Type.ShortName()}}
		create.Columns = append(create.Columns, ast.ColumnDef{Name: ast.Ident{Name: column.Name}, Type: typeName})
	}
	if len(key) > 0 {
		create.Keys = []ast.PrimaryKey{{Columns: columnNames(key, columns)}}
	}
	bound, err := bind.Define(create, x.names(x.db.catalog()), &x.env)
	if err != nil {
		return nil, err
	}
	table := bound.Edit.Tables[0]
	for i, column := range columns {
		table.Columns[i].Type = column.Type // with its modifier
	}
	return table, nil
}

// columnNames turns the names of fields into those of their columns.
func columnNames(fields []string, columns []catalog.Column) []string {
	known, names := catalog.Names(columns), slices.Clone(fields)
	for i, field := range fields {
		if !slices.Contains(known, field) {
			names[i] = ingest.Name(field)
		}
	}
	return names
}

// checkKey refuses a key that is not the table's own, in some order.
func checkKey(table *catalog.Table, key []string) error {
	if len(key) == 0 {
		return nil
	}
	want, has := columnNames(key, table.Columns), "no key"
	if len(table.Key) > 0 {
		names := catalog.Names(table.KeyColumns())
		if slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(names))) {
			return nil
		}
		has = "the key (" + strings.Join(names, ", ") + ")"
	}
	return sqlerr.New(sqlerr.InvalidTableDefinition, "table %q has %s, but the load asks for (%s)", table.Name, has, strings.Join(want, ", ")).
		WithHint("Leave --key out, or load into a new table.")
}
