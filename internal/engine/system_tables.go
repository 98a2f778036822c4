package engine

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/types"
)

// virtualTables are described in docs/system.md.
var virtualTables = []virtualTable{
	{"tables", []catalog.Column{
		virtualColumn("schema_name", types.Text),
		virtualColumn("table_name", types.Text),
		virtualColumn("key", types.Text),
		virtualColumn("options", types.Text),
		virtualColumn("rows", types.Int8),
		virtualColumn("bytes", types.Int8),
		virtualColumn("segments", types.Int4),
		virtualColumn("comment", types.Text),
		virtualColumn("horizon", types.TimestampTZ),
	}, tableRows},
	{"columns", []catalog.Column{
		virtualColumn("schema_name", types.Text),
		virtualColumn("table_name", types.Text),
		virtualColumn("position", types.Int4),
		virtualColumn("column_name", types.Text),
		virtualColumn("type", types.Text),
		virtualColumn("nullable", types.Bool),
		virtualColumn("key_position", types.Int4),
		virtualColumn("default_value", types.Text),
		virtualColumn("generated", types.Text),
		virtualColumn("comment", types.Text),
	}, columnRows},
	{"segments", []catalog.Column{
		virtualColumn("schema_name", types.Text),
		virtualColumn("table_name", types.Text),
		virtualColumn("shard", types.Int4),
		virtualColumn("file", types.Text),
		virtualColumn("rows", types.Int8),
		virtualColumn("deleted_rows", types.Int8),
		virtualColumn("bytes", types.Int8),
	}, segmentRows},
	subscriptionsTable,
	subscriptionPartitionsTable,
	rollupsTable,
	snapshotsTable,
	indexesTable,
	nodesTable,
	shardsTable,
	columnSizesTable,
	queriesTable,
}

// sees reports whether a schema is anything but another session's own.
func (s *tableSource) sees(schema string) bool {
	return schema == s.session.tempSchema && !s.session.db.inherited(s.view) || !s.catalog().Schema(schema).Temporary
}

func (s *tableSource) storedTables() []*catalog.Table {
	return slices.DeleteFunc(s.catalog().Named(), func(t *catalog.Table) bool { return !s.sees(t.Schema) || !s.shows(t.ID) })
}

func tableRows(s *tableSource, add addRow) error {
	tables := s.storedTables()
	summaries, err := s.summarize(tables...)
	if err != nil {
		return err
	}
	for n, t := range tables {
		key := make([]catalog.Order, len(t.Key))
		for i, id := range t.Key {
			key[i].Column = id
		}
		stored := summaries[n]
		sum, segments := stored.total()
		add(t.Schema, t.Name, orNull(orderText(t, key)), orNull(optionsText(t)), stored.unlessDamaged(sum.Live), stored.unlessDamaged(sum.Bytes),
			stored.unlessDamaged(int64(segments)), orNull(t.Comment), onlyIf(stored.Horizon != types.NegInfinity, stored.Horizon))
	}
	return nil
}

// orderText writes columns as SQL lists them.
func orderText(t *catalog.Table, terms []catalog.Order) string {
	names := make([]string, len(terms))
	for i, term := range terms {
		if names[i] = parse.QuoteIdent(t.Columns[catalog.Position(t.Columns, term.Column)].Name); term.Descending {
			names[i] += " DESC"
		}
	}
	return strings.Join(names, ", ")
}

// optionsText writes a table's options as they stand within WITH (...).
func optionsText(t *catalog.Table) string {
	var options []string
	for _, o := range tableOptions(t) {
		options = append(options, o[0]+" = "+parse.QuoteString(o[1]))
	}
	return strings.Join(options, ", ")
}

// tableOptions returns the name and value of each option that a table has.
func tableOptions(t *catalog.Table) [][2]string {
	name := func(id catalog.ColumnID) string {
		if id == 0 {
			return ""
		}
		return t.Columns[catalog.Position(t.Columns, id)].Name
	}
	return slices.DeleteFunc([][2]string{
		{"order_by", orderText(t, t.OrderBy)}, {"date_order", t.DateOrder},
		{"version_column", name(t.VersionColumn)}, {"tombstone_ttl", spanText(t.TombstoneTTL)}, {"changes", spanText(t.Changes)},
		{"time_column", name(t.TimeColumn)}, {"retention", retentionText(t.Retention)},
	}, func(o [2]string) bool { return o[1] == "" })
}

// retentionText writes a retention as an interval, and the zero one as nothing.
func retentionText(r catalog.Retention) string {
	if r == (catalog.Retention{}) {
		return ""
	}
	return string(datetime.AppendInterval(nil, types.Span(r)))
}

// spanText writes microseconds as an interval, and zero as nothing.
func spanText(micros int64) string {
	const day = 86400e6
	if micros == 0 {
		return ""
	}
	return string(datetime.AppendInterval(nil, types.Span{Days: int32(micros / day), Micros: micros % day}))
}

func columnRows(s *tableSource, add addRow) error {
	list := func(schema, table string, columns []catalog.Column, key []catalog.ColumnID) {
		for i, c := range columns {
			add(schema, table, i+1, c.Name, c.Type.String(), !c.NotNull, orNull(slices.Index(key, c.ID)+1),
				orNull(c.Default), orNull(c.Generated), orNull(c.Comment))
		}
	}
	for _, t := range append(s.storedTables(), virtualDefinitions...) {
		if t.Schema != catalog.PostgresSchema && t.Schema != catalog.StandardSchema {
			list(t.Schema, t.Name, t.Columns, t.Key)
		}
	}
	for _, v := range s.catalog().Views {
		if s.sees(v.Schema) && s.shows(v.ID) {
			list(v.Schema, v.Name, v.Columns, nil)
		}
	}
	return nil
}

func segmentRows(s *tableSource, add addRow) error {
	tables := s.storedTables()
	summaries, err := s.summarize(tables...)
	for n, t := range tables {
		for _, part := range summaries[n].Parts {
			if part.File != "" {
				add(t.Schema, t.Name, part.Shard, part.File, part.Live, part.Rows-part.Live, part.Bytes)
			}
		}
	}
	return err
}
