package function

import (
	"strconv"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// These functions give the definitions, comments and sizes of objects.
func init() {
	comment := func(q question) (any, error) {
		class := Relations
		if len(q.args) > 1 {
			class = Class(q.text(1))
		}
		return found(q.Comment(class, q.number(0), 0))
	}
	catalogs.register("obj_description", "The comment on an object of the named catalog, which is `pg_class` unless given.",
		example{"obj_description('public'::regnamespace, 'pg_namespace') IS NULL", "t"}, asking(text, comment, 1, oid, text))
	catalogs.register("shobj_description", "The same, for a role or a database.", example{"shobj_description(10, 'pg_authid') IS NULL", "t"},
		takes(oid, text).asks(text, comment))
	catalogs.register("col_description", "The comment on a column of a table or view. Columns count from 1, dropped ones too.",
		example{"col_description('pg_class'::regclass, 1) IS NULL", "t"},
		takes(oid, int4).asks(text, func(q question) (any, error) { return found(q.Comment(Relations, q.number(0), q.number(1))) }))

	catalogs.register("pg_get_expr", "The SQL of a default or a check, which the catalog holds as text already.", example{"pg_get_expr('n > 0', 0)", "n > 0"},
		withOptional(text, func(Site) Kernel { return unchanged[string] }, 2, text, oid, boolean))
	catalogs.register("pg_get_viewdef", "The query of a view or a roll-up, as it was written.", example{"pg_get_viewdef(0) IS NULL", "t"},
		asking(text, viewDefinition, 1, oid, boolean), asking(text, viewDefinition, 1, text, boolean), takes(oid, int4).asks(text, viewDefinition))
	catalogs.register("pg_get_constraintdef", "The SQL of a constraint.", example{"pg_get_constraintdef(0) IS NULL", "t"},
		asking(text, func(q question) (any, error) { return found(q.Definition(Constraints, q.number(0), 0)) }, 1, oid, boolean))
	catalogs.register("pg_get_indexdef", "The statement that makes an index, or with a number other than 0 that column of it.",
		example{"pg_get_indexdef(0) IS NULL", "t"},
		takes(oid).asks(text, func(q question) (any, error) { return found(q.Definition(Indexes, q.number(0), 0)) }),
		takes(oid, int4, boolean).asks(text, func(q question) (any, error) { return found(q.Definition(Indexes, q.number(0), q.number(1))) }))
	for _, name := range []string{"pg_get_function_arguments", "pg_get_function_identity_arguments"} {
		catalogs.register(name, "The types that a function takes.", example{name + "('pg_sleep'::regproc)", "double precision"},
			takes(oid).asks(text, func(q question) (any, error) {
				if arguments, result := q.Signature(q.number(0)); result != "" {
					return arguments, nil
				}
				return nil, nil
			}))
	}
	catalogs.register("pg_get_function_result", "The type that a function gives.", example{"pg_get_function_result('pg_sleep'::regproc)", "text"},
		takes(oid).asks(text, func(q question) (any, error) {
			_, result := q.Signature(q.number(0))
			return found(result)
		}))

	for _, size := range []struct {
		name, description string
		own, indexes      int64
	}{
		{"pg_table_size", "The bytes in the files of a table, a roll-up or an index.", 1, 0},
		{"pg_relation_size", "The same as `pg_table_size`.", 1, 0},
		{"pg_indexes_size", "The bytes in the files of a table's indexes.", 0, 1},
		{"pg_total_relation_size", "The bytes of a table and its indexes.", 1, 1},
	} {
		catalogs.register(size.name, size.description, example{size.name + "('pg_class')", "0"}, takes(regclass).asks(bigint, func(q question) (any, error) {
			if !q.exists(Relations, q.number(0)) {
				return nil, nil
			}
			own, indexes := q.Size(Relations, q.number(0))
			return own*size.own + indexes*size.indexes, nil
		}))
	}
	catalogs.register("pg_database_size", "The bytes of all tables, roll-ups and indexes.", example{"pg_database_size('millrace')", "0"},
		takes(text).asks(bigint, databaseSize), takes(oid).asks(bigint, databaseSize))
	catalogs.register("pg_size_pretty", "Bytes in a unit that suits them.", example{"pg_size_pretty(123456::bigint)", "121 kB"},
		takes(bigint).gives(text, each1(prettySize)), takes(decimal).gives(text, try1(func(d numeric.Decimal) (string, error) {
			if bytes, fits := d.Int64(); fits {
				return prettySize(bytes), nil
			}
			return "", outOfRange(bigint)
		})))

	catalogs.register("pg_get_keywords", "The key words of SQL.", example{"(SELECT catdesc FROM pg_get_keywords() WHERE word = 'select')", "reserved"},
		takes().is(Stable).inSession().yields(func(site Site) Cursor { return &keywordCursor{env: site.Env} }, SetColumn{"word", text.Type()},
			SetColumn{"catcode", types.Letter.Type()}, SetColumn{"barelabel", boolean.Type()}, SetColumn{"catdesc", text.Type()}, SetColumn{"baredesc", text.Type()}))
}

func viewDefinition(q question) (any, error) {
	view, err := q.object(Relations, 0)
	if err != nil {
		return nil, err
	}
	return found(q.Definition(Views, view, 0))
}

func databaseSize(q question) (any, error) {
	database, err := q.object(Databases, 0)
	if err != nil || !q.exists(Databases, database) {
		return nil, err
	}
	own, indexes := q.Size(Databases, database)
	return own + indexes, nil
}

// prettySize takes the first unit in which the size rounds to less than 10240.
func prettySize(bytes int64) string {
	const limit = 10 << 10
	if -limit < bytes && bytes < limit {
		return strconv.FormatInt(bytes, 10) + " bytes"
	}
	units := []string{" kB", " MB", " GB", " TB", " PB"}
	for halves := bytes / (1 << 9); ; halves, units = halves/(1<<10), units[1:] {
		if n := halves/2 + halves%2; -limit < n && n < limit || len(units) == 1 {
			return strconv.FormatInt(n, 10) + units[0]
		}
	}
}

var keywordCategories = map[byte]string{
	'U': "unreserved", 'C': "unreserved (cannot be function or type name)", 'T': "reserved (can be function or type name)", 'R': "reserved",
}

type keywordCursor struct {
	env  *Env
	left []Keyword
}

func (c *keywordCursor) Open([]*vector.Vector, int) error {
	catalog, err := catalogOf(c.env)
	if err == nil {
		c.left = catalog.Keywords()
	}
	return err
}

func (c *keywordCursor) Next(dst []*vector.Vector, limit int) (int, error) {
	rows := vector.Batch{Cols: dst}
	for _, k := range c.left[:min(limit, len(c.left))] {
		label := "requires AS"
		if k.BareLabel {
			label = "can be bare label"
		}
		rows.PushRow(k.Word, string(k.Category), k.BareLabel, keywordCategories[k.Category], label)
	}
	c.left = c.left[rows.Len:]
	return rows.Len, nil
}
