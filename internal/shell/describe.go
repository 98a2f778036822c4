package shell

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Listing is a backslash command that lists objects.
type Listing struct {
	Command, Lists string
	// The query is from a subquery o, whose columns name and, if the objects have one, schema the pattern filters.
	query     string
	inSchemas bool
}

// Listings are named as in psql.
var Listings = []Listing{
	{`\d`, "tables, views and roll-ups", `SELECT n.nspname AS schema, c.relname AS name, ` + kindOfRelation + ` AS kind,
		coalesce(obj_description(c.oid), '') AS comment FROM ` + relations + ` WHERE c.relkind IN ('r', 'v', 'm')`, true},
	{`\dt`, "tables", `SELECT schema_name AS schema, table_name AS name, coalesce(key, '') AS key, rows, pg_size_pretty(bytes) AS size
		FROM millrace.tables`, true},
	{`\dv`, "views", `SELECT schemaname AS schema, viewname AS name, viewowner AS owner FROM pg_catalog.pg_views`, true},
	{`\dm`, "roll-ups (materialized views)", `SELECT schema_name AS schema, rollup_name AS name, table_name AS "table",
		pg_size_pretty(bytes) AS size, coalesce(retention, '') AS retention FROM millrace.rollups`, true},
	{`\di`, "indexes", `SELECT schema_name AS schema, index_name AS name, table_name AS "table", columns, method, ready,
		pg_size_pretty(bytes) AS size FROM millrace.indexes`, true},
	{`\df`, "functions: the database's own, or with a pattern the built-in ones too", `SELECT n.nspname AS schema, p.proname AS name,
		pg_get_function_arguments(p.oid) AS arguments, pg_get_function_result(p.oid) AS result,
		coalesce(regexp_replace(obj_description(p.oid, 'pg_proc'), '\[([^]]*)\]\([^)]*\)', '\1', 'g'), '') AS description
		FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace`, true},
	{`\dp`, "privileges", `SELECT n.nspname AS schema, c.relname AS name, pg_get_userbyid(c.relowner) AS owner,
		coalesce(array_to_string(c.relacl, ', '), '') AS privileges FROM ` + relations + ` WHERE c.relkind IN ('r', 'v', 'm')`, true},
	{`\dn`, "schemas", `SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner FROM pg_catalog.pg_namespace`, false},
	{`\du`, "roles", `SELECT r.rolname AS name, r.rolcanlogin AS login, r.rolsuper AS superuser,
		coalesce((SELECT string_agg(pg_get_userbyid(m.roleid), ', ' ORDER BY pg_get_userbyid(m.roleid))
			FROM pg_catalog.pg_auth_members m WHERE m.member = r.oid), '') AS member_of FROM pg_catalog.pg_roles r`, false},
	{`\dRs`, "subscriptions", `SELECT name, state, topic, target, applied, rejected, lag FROM millrace.subscriptions`, false},
}

const (
	relations      = `pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace`
	kindOfRelation = `CASE c.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'roll-up' ELSE 'index' END`
	systemSchemas  = `('pg_catalog', 'information_schema', 'millrace')`
)

// SQL returns the query for the objects that match a pattern. Without one, the system's are left out.
func (l Listing) SQL(text string) (string, error) {
	p, err := parsePattern(text)
	if err == nil && !l.inSchemas && p.schema != "" {
		err = sqlerr.New(sqlerr.SyntaxError, "%s are in no schema", l.Lists)
	}
	condition, order := "o.name ~ "+p.name, "name"
	if l.inSchemas {
		order = "schema, name"
		if p.schema != "" {
			condition += " AND o.schema ~ " + p.schema
		} else if text == "" {
			condition += " AND o.schema NOT IN " + systemSchemas
		}
	}
	return fmt.Sprintf("SELECT * FROM (%s) o WHERE %s ORDER BY %s", l.query, condition, order), err
}

// A pattern is two regular expressions, as SQL literals. That of the schema may be missing.
type pattern struct{ schema, name string }

// parsePattern reads [schema.]name as SQL would, but for * and ? outside quotes.
func parsePattern(text string) (p pattern, _ error) {
	tokens, _ := tokenize(cmp.Or(text, "*"))
	var part strings.Builder
	finish := func() string {
		defer part.Reset()
		return engine.QuoteString("^" + cmp.Or(part.String(), ".*") + "$")
	}
	for i, t := range tokens {
		switch {
		case i > 0 && t.start > tokens[i-1].end, t.kind == Text, t.is(".") && p.schema != "":
			return p, sqlerr.New(sqlerr.SyntaxError, "%s is not a name or a pattern", text).
				WithHint(`Write it as orders, shop.ord* or "Big orders".`)
		case t.is("."):
			p.schema = finish()
		case t.is("*"):
			part.WriteString(".*")
		case t.is("?"):
			part.WriteString(".")
		default:
			part.WriteString(regexp.QuoteMeta(t.value))
		}
	}
	p.name = finish()
	return p, nil
}

// A Description is what \d says of one table, view, roll-up or index.
type Description struct {
	Title      string
	ColumnsSQL string
	Facts      []Fact
}

// A Fact may have several lines.
type Fact struct{ Label, Value string }

const describedQuery = `SELECT c.oid::bigint AS id, ` + kindOfRelation + ` AS kind, n.nspname AS schema, c.relname AS name
	FROM ` + relations + ` WHERE c.relname ~ %s AND %s ORDER BY 3, 4`

const columnsQuery = `SELECT a.attname AS "column", format_type(a.atttypid, a.atttypmod) AS type,
		concat_ws(' ', CASE WHEN a.attnotnull THEN 'not null' END,
			CASE WHEN a.attgenerated = 's' THEN 'generated as ' ELSE 'default ' END || pg_get_expr(d.adbin, d.adrelid),
			'-- ' || col_description(a.attrelid, a.attnum)) AS notes
	FROM pg_catalog.pg_attribute a LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
	WHERE a.attrelid = %d ORDER BY a.attnum`

// factsQuery takes the oid, the schema and the name.
const factsQuery = `SELECT label, value FROM (
		SELECT 1 AS place, 'Comment' AS label, obj_description(%[1]d::oid) AS value
		UNION ALL SELECT 2, 'Primary key', key FROM millrace.tables WHERE schema_name = %[2]s AND table_name = %[3]s
		UNION ALL SELECT 3, 'Options', array_to_string(reloptions, ', ') FROM pg_catalog.pg_class WHERE oid = %[1]d
		UNION ALL SELECT 4, 'Constraint', quote_ident(conname) || ' ' || pg_get_constraintdef(oid)
			FROM pg_catalog.pg_constraint WHERE conrelid = %[1]d AND contype = 'c'
		UNION ALL SELECT 5, 'Index', quote_ident(index_name) || ' ' || method || ' (' || columns || ')'
			FROM millrace.indexes WHERE schema_name = %[2]s AND table_name = %[3]s
		UNION ALL SELECT 6, 'Roll-up', quote_ident(rollup_name) FROM millrace.rollups WHERE schema_name = %[2]s AND table_name = %[3]s
		UNION ALL SELECT 7, 'Definition', CASE relkind WHEN 'i' THEN pg_get_indexdef(oid) ELSE trim(pg_get_viewdef(oid)) END
			FROM pg_catalog.pg_class WHERE oid = %[1]d AND relkind <> 'r'
	) facts WHERE value <> '' ORDER BY place, value`

// Describe finds the relations that match a pattern. Without a schema, it looks along the search path.
func Describe(query Querier, text string) (descriptions []Description, _ error) {
	p, err := parsePattern(text)
	if err != nil {
		return nil, err
	}
	filter := "pg_table_is_visible(c.oid)"
	if p.schema != "" {
		filter = "n.nspname ~ " + p.schema
	}
	if strings.ContainsAny(text, "*?") { // a table's description lists its indexes
		filter += " AND c.relkind <> 'i'"
	}
	found, err := ask[struct {
		ID                 int64
		Kind, Schema, Name string
	}](query, fmt.Sprintf(describedQuery, p.name, filter))
	if err == nil && len(found) == 0 {
		err = sqlerr.New(sqlerr.UndefinedTable, "no table, view or index matches %s", text).WithHint(`\d lists them.`)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range found {
		facts, err := ask[Fact](query, fmt.Sprintf(factsQuery, r.ID, engine.QuoteString(r.Schema), engine.QuoteString(r.Name)))
		if err != nil {
			return nil, err
		}
		title := fmt.Sprintf("%s%s %s.%s", strings.ToUpper(r.Kind[:1]), r.Kind[1:], engine.QuoteIdent(r.Schema), engine.QuoteIdent(r.Name))
		descriptions = append(descriptions, Description{title, fmt.Sprintf(columnsQuery, r.ID), facts})
	}
	return descriptions, nil
}
