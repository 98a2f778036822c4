package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/types"
)

// These functions tell the names of objects, and how the search path finds them.
func init() {
	catalogs.register("current_schema", "The schema in which tables are created: the first of `search_path` that exists.",
		example{"current_schema()", "public"}, takes().asks(nameKind, func(q question) (any, error) { return found(append(q.Path(false), "")[0]) }))
	catalogs.register("current_schemas", "The schemas of `search_path` that exist, and with true those that are searched anyway.",
		example{"current_schemas(true)", "{pg_catalog,public}"},
		takes(boolean).asks(nameKind.Array(), func(q question) (any, error) { return q.Path(q.number(0) != 0), nil }))
	catalogs.register("pg_my_temp_schema", "The oid of the session's temporary schema, or 0 if it has none yet.", example{"pg_my_temp_schema()", "0"},
		takes().asks(oid, func(q question) (any, error) { return q.TempSchema(), nil }))
	catalogs.register("pg_is_other_temp_schema", "Whether a schema is another session's.", example{"pg_is_other_temp_schema(2200)", "f"},
		takes(oid).asks(boolean, func(q question) (any, error) {
			_, name := q.Name(Schemas, q.number(0))
			return strings.HasPrefix(name, "pg_temp_") && q.number(0) != q.TempSchema(), nil
		}))
	for _, v := range []struct {
		noun   string
		class  Class
		sample string
	}{{"table", Relations, "'pg_class'::regclass"}, {"type", Types, "'text'::regtype"}, {"function", Functions, "'pg_sleep'::regproc"}, {"collation", Collations, "950"}} {
		name := "pg_" + v.noun + "_is_visible"
		catalogs.register(name, "Whether the search path finds a "+v.noun+" by its name alone.", example{name + "(" + v.sample + ")", "t"},
			takes(oid).asks(boolean, func(q question) (any, error) {
				if qualifier, name := q.Name(v.class, q.number(0)); name != "" {
					return qualifier == "", nil
				}
				return nil, nil
			}))
	}
	catalogs.register("pg_get_userbyid", "The name of a role.", example{"pg_get_userbyid(10)", "millrace"},
		takes(oid).asks(nameKind, func(q question) (any, error) {
			if _, name := q.Name(Roles, q.number(0)); name != "" {
				return name, nil
			}
			return fmt.Sprintf("unknown (OID=%d)", q.number(0)), nil
		}))
	catalogs.register("format_type", "A type as SQL writes it, with its modifier unless that is NULL or -1.", example{"format_type(1043, 24)", "character varying(20)"},
		takes(oid, int4).withNulls().asks(text, formatType))
	catalogs.register("pg_encoding_to_char", "The name of an encoding, or empty text for one that Millrace lacks.", example{"pg_encoding_to_char(6)", "UTF8"},
		takes(int4).gives(nameKind, each1(func(n int64) string { return map[int64]string{0: "SQL_ASCII", 6: "UTF8"}[n] })))
}

func formatType(q question) (any, error) {
	if q.args[0].IsNull(q.row) {
		return nil, nil
	}
	t, known := types.ByOID(uint32(q.number(0)))
	modifiable := []types.Kind{decimal, varchar, bpchar, timestamp, timestamptz, timeOfDay}
	switch {
	case q.number(0) == 0:
		return "-", nil
	case !known:
		return "???", nil
	case q.args[1].IsNull(q.row):
	case q.number(1) >= 0 && slices.Contains(modifiable, t.Kind.Elem()):
		t.Mod = int32(q.number(1)) + 1
	case t.Kind.Elem() == bpchar: // character alone would mean character(1)
		return strings.Replace(t.String(), "character", "bpchar", 1), nil
	}
	return t.String(), nil
}
