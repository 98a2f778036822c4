package shell

import (
	"bytes"
	"encoding/json"
)

// A Querier runs a query, and returns its rows as JSON Lines.
type Querier func(sql string) ([]byte, error)

func ask[Row any](query Querier, sql string) (rows []Row, _ error) {
	lines, err := query(sql)
	for decoder := json.NewDecoder(bytes.NewReader(lines)); err == nil && decoder.More(); {
		var row Row
		err = decoder.Decode(&row)
		rows = append(rows, row)
	}
	return rows, err
}

// A Catalog is the names in a database, at one moment.
type Catalog struct {
	relations []relation
	names     map[string][]string // by class, as in namesQuery
}

type relation struct {
	Schema, Name string
	Visible      bool // without its schema
	Columns      []string
}

func (r relation) isSystem() bool {
	return r.Schema == "pg_catalog" || r.Schema == "information_schema" || r.Schema == "millrace"
}

const relationsQuery = `SELECT n.nspname AS schema, c.relname AS name, pg_table_is_visible(c.oid) AS visible,
		array_agg(a.attname::text ORDER BY a.attnum) AS columns
	FROM pg_catalog.pg_class c
	JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
	WHERE c.relkind IN ('r', 'v', 'm') GROUP BY 1, 2, 3`

const namesQuery = `SELECT 'function' AS class, proname::text AS name FROM pg_catalog.pg_proc WHERE pg_function_is_visible(oid)
	UNION SELECT 'schema', nspname FROM pg_catalog.pg_namespace
	UNION SELECT 'index', relname FROM pg_catalog.pg_class WHERE relkind = 'i' AND pg_table_is_visible(oid)
	UNION SELECT 'role', rolname FROM pg_catalog.pg_roles
	UNION SELECT 'setting', lower(name) FROM pg_catalog.pg_settings
	UNION SELECT 'type', typname FROM pg_catalog.pg_type WHERE typname !~ '^_'
	UNION SELECT 'type', format_type(oid, NULL) FROM pg_catalog.pg_type WHERE typname ~ '^(int.|bool|float.)$'
	UNION SELECT 'keyword', word FROM pg_get_keywords()`

// ReadCatalog asks a database for its names.
func ReadCatalog(query Querier) (*Catalog, error) {
	relations, err := ask[relation](query, relationsQuery)
	if err != nil {
		return nil, err
	}
	names, err := ask[struct{ Class, Name string }](query, namesQuery)
	if err != nil {
		return nil, err
	}
	c := &Catalog{relations: relations, names: map[string][]string{}}
	for _, n := range names {
		c.names[n.Class] = append(c.names[n.Class], n.Name)
	}
	return c, nil
}

// find returns a relation without columns if there is none of that name. The schema may be "".
func (c *Catalog) find(schema, name string) relation {
	for _, r := range c.relations {
		if r.Name == name && (r.Schema == schema || schema == "" && r.Visible) {
			return r
		}
	}
	return relation{}
}
