package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vector"
)

// Get returns a copy of the row that has a key, or a nil batch if there is none. The table is named as SQL would
// name it, and the key is the text of each of its columns in order. The session must not be in a transaction.
func (s *Session) Get(ctx context.Context, table string, key []string) (columns []Column, row *vector.Batch, err error) {
	err = s.execute(ctx, doing(telemetry.Query, "get row of", table), nil, func(x *execution) (err error) {
		for {
			if columns, row, err = x.get(table, key); !x.view.isOutdated(err) {
				if row != nil {
					x.activity.rows = 1
				}
				return err
			}
		}
	})
	return columns, row, err
}

func (x *execution) get(table string, key []string) (columns []Column, row *vector.Batch, err error) {
	x.release()
	if x.view, err = x.read(); err != nil {
		return nil, nil, err
	}
	def, keys, err := x.findKey(x.view.catalog(), table, catalog.Select, key)
	if err != nil {
		return nil, nil, err
	}
	for _, column := range def.Columns {
		columns = append(columns, Column{column.Name, column.Type})
	}
	found, stored, err := x.view.lookUp(x.ctx, def, keys)
	if len(found) > 0 {
		row = new(vector.Batch)
		row.Flatten(columnsOf(stored, 0, len(columns)))
	}
	return columns, row, err
}

// Delete deletes the row that Get would return, and reports whether there was one. Given the text of a version, it
// is a stream's delete, which leaves a marker unless it is stale. Given nil, it is unconditional.
func (s *Session) Delete(ctx context.Context, table string, key []string, version *string) (deleted, stale bool, err error) {
	err = s.execute(ctx, doing(telemetry.Write, "delete row of", table), nil, func(x *execution) error {
		if err := s.allowWrite("DELETE"); err != nil {
			return err
		}
		def, keys, err := x.findKey(s.catalog(), table, catalog.Delete, key)
		if err != nil {
			return err
		}
		row := &vector.Batch{Len: 1}
		for _, column := range def.Columns {
			value := nulls(column, 1)
			if i := slices.Index(def.Key, column.ID); i >= 0 {
				value = keys.Cols[i]
			}
			row.Cols = append(row.Cols, value)
		}
		if version != nil {
			at := catalog.Position(def.Columns, def.VersionColumn)
			if at < 0 {
				return sqlerr.New(sqlerr.InvalidParameterValue, "table %q has no version_column", def.Name).WithHint("Leave out the version.")
			}
			if row.Cols[at], err = format.ParseValue(def.Columns[at].Type, x.env.Func.Zone, *version); err != nil {
				return sqlerr.From(err).In("version column %s", def.Columns[at].Name)
			}
		}
		r := x.db.deleting(def, keys, row)
		x.enter(telemetry.Commit)
		if err := x.db.commit(x.ctx, r); err != nil {
			return err
		}
		deleted, stale = r.count().Removed > 0, r.count().Stale > 0
		return nil
	})
	return deleted, stale, err
}

// deleting returns records that delete some keys. Of their rows only the key and the version count.
func (db *DB) deleting(def *catalog.Table, keys, rows *vector.Batch) records {
	m := table.Mutations{Rows: rows, Deletes: vector.Bitmap(nil).Filled(rows.Len)}
	r := make(records, len(db.ports))
	for i, some := range new(router).route(keys, len(r)) {
		if len(some) > 0 {
			r[i] = []shard.Change{shard.Mutate(def, m.Gather(some))}
		}
	}
	return r
}

// findTable finds a table that is named as SQL would name it, and on which the user has some privileges.
func (x *execution) findTable(tables *catalog.Catalog, table string, needed catalog.Privileges) (*catalog.Table, error) {
	name, err := parse.ParseName(table)
	if err != nil {
		return nil, err
	}
	r, err := bind.FindRelation(name, x.names(tables))
	if err != nil {
		return nil, err
	}
	if r.View != nil && needed == catalog.Select {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", name.Name).WithHint("Read a view with a query, or watch one.")
	}
	def, err := bind.FindTable(name, x.names(tables))
	if err != nil {
		return nil, err
	}
	return def, x.authorizeOn(def, needed)
}

func (x *execution) findKey(tables *catalog.Catalog, table string, needed catalog.Privileges, key []string) (*catalog.Table, *vector.Batch, error) {
	def, err := x.findTable(tables, table, needed)
	if err != nil {
		return nil, nil, err
	}
	if len(def.Key) == 0 {
		return nil, nil, sqlerr.New(sqlerr.WrongObjectType, "table %q has no primary key", def.Name).WithHint("Find its rows with SQL.")
	}
	columns := def.KeyColumns()
	if len(key) != len(columns) {
		return nil, nil, sqlerr.New(sqlerr.InvalidParameterValue, "the key of table %q is (%s), but the number of values given is %d",
			def.Name, strings.Join(catalog.Names(columns), ", "), len(key)).WithHint("Give one for each column, in that order.")
	}
	keys := &vector.Batch{Len: 1}
	for i, column := range columns {
		value, err := format.ParseValue(column.Type, x.env.Func.Zone, key[i])
		if err != nil {
			return nil, nil, sqlerr.From(err).In("key column %s", column.Name)
		}
		keys.Cols = append(keys.Cols, value)
	}
	return def, keys, nil
}
