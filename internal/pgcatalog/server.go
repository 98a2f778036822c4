package pgcatalog

import (
	"strconv"
)

var serverTables = []table{
	activityTable,
	{1262, "pg_database", `oid oid ?, datname name ?, datdba oid 10, encoding int4 6, datlocprovider char b, datistemplate bool f, datallowconn bool t,
		dathasloginevt bool f, datconnlimit int4 -1, datfrozenxid|datminmxid oid 0, dattablespace oid 1663, datcollate|datctype text C,
		datlocale text C.UTF-8, daticurules|datcollversion text, datacl _text`, func(c *Catalog, add addRow) { add(databaseOID, c.Database) }},
	{1213, "pg_tablespace", "oid oid 1663, spcname name pg_default, spcowner oid 10, spcacl|spcoptions _text", func(_ *Catalog, add addRow) { add() }},
	{12104, "pg_settings", `name|setting|unit text ?, category text, short_desc text ?, extra_desc text, context|vartype|source text ?, min_val|max_val text,
		enumvals _text, boot_val|reset_val text ?, sourcefile text, sourceline int4, pending_restart bool f`, settingRows},
	{12077, "pg_cursors", "name|statement text ?, is_holdable bool ?, is_binary|is_scrollable bool f, creation_time timestamptz ?", func(c *Catalog, add addRow) {
		for _, cursor := range c.Cursors() {
			add(cursor.Name, cursor.Script, cursor.Hold, cursor.Created)
		}
	}},
}

func settingRows(c *Catalog, add addRow) {
	for _, s := range c.Settings() {
		kind, source := "string", "default"
		if _, err := strconv.Atoi(s.Factory); err == nil {
			kind = "integer"
		} else if s.Factory == "on" || s.Factory == "off" {
			kind = "bool"
		}
		if s.Value != s.Reset {
			source = "session"
		} else if s.Value != s.Factory {
			source = "client"
		}
		add(s.Name, s.Value, when(s.Unit != "", s.Unit), s.Description, either(s.Fixed, "internal", "user"), kind, source, s.Factory, s.Reset)
	}
}
