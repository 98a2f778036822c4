package function

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Names is the catalog as one session sees it. It is safe for concurrent use. What it does not have is "".
type Names interface {
	CurrentSchema() string
	SchemaComment(schema string) (string, error)
	// Comments takes the name of a table, view or index as SQL writes it.
	Comments(relation string) (own string, ofColumns []string, err error)
}

func init() {
	system.register("current_schema", "The schema in which tables are created: the first of `search_path` that exists.",
		example{"coalesce(current_schema(), 'public')", "public"},
		takes().is(Stable).prepares(text, fromNames(func(names Names, _ []*vector.Vector, _ int) (string, error) {
			return names.CurrentSchema(), nil
		})))
	system.register("obj_description", "The comment on the named table, view or index; or, with `'pg_namespace'`, on the named schema.",
		example{"obj_description('public', 'pg_namespace') IS NULL", "t"},
		takes(text).is(Stable).prepares(text, fromNames(objectComment)), takes(text, text).is(Stable).prepares(text, fromNames(objectComment)))
	system.register("col_description", "The comment on a column of the named table or view. Columns count from 1, dropped ones too.",
		example{"col_description(NULL, 1) IS NULL", "t"},
		takes(text, types.Int4).is(Stable).prepares(text, fromNames(columnComment)))
}

// fromNames makes a kernel that gives NULL where the catalog has nothing.
func fromNames(get func(names Names, args []*vector.Vector, row int) (string, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		return func(dst *vector.Vector, args []*vector.Vector) (err error) {
			for row := range dst.Len {
				if dst.Strings[row] = ""; site.Env.Names != nil {
					if dst.Strings[row], err = get(site.Env.Names, args, row); err != nil {
						return err
					}
				}
				if dst.Strings[row] == "" {
					dst.SetNull(row)
				}
			}
			return nil
		}
	}
}

func objectComment(names Names, args []*vector.Vector, row int) (string, error) {
	name := args[0].Strings[row]
	switch {
	case len(args) == 1 || args[1].Strings[row] == "pg_class":
		comment, _, err := names.Comments(name)
		return comment, err
	case args[1].Strings[row] == "pg_namespace":
		return names.SchemaComment(name)
	}
	return "", sqlerr.Unsupported("obj_description in the catalog %q", args[1].Strings[row])
}

func columnComment(names Names, args []*vector.Vector, row int) (string, error) {
	_, comments, err := names.Comments(args[0].Strings[row])
	if number := args[1].Ints[row]; 0 < number && number <= int64(len(comments)) {
		return comments[number-1], nil
	}
	return "", err
}
