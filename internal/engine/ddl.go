package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// editing runs work while nothing else in the process changes the catalog, and again if another node's change came first.
func (db *DB) editing(ctx context.Context, work func(current *catalog.Catalog) error) error {
	if err := db.ddl.Acquire(ctx, 1); err != nil {
		return err
	}
	defer db.ddl.Release(1)
	for {
		current := db.catalog()
		err := work(current)
		overtaken := errors.Is(err, catalog.ErrStale) || errors.Is(err, errOvertaken)
		if db.cluster == nil || !overtaken || db.catalog().Version == current.Version {
			return err
		}
	}
}

// edit commits a change to the catalog, together with some rows, if any.
func (db *DB) edit(ctx context.Context, e catalog.Edit, rows records) error {
	r := db.everywhere(shard.Define(e))
	for i, changes := range rows {
		r[i] = append(r[i], changes...)
	}
	if err := db.log(ctx, r); err != nil {
		return err
	}
	for _, id := range e.Drop {
		db.gates.Delete(id)
	}
	return nil
}

func (db *DB) dropSchemas(ctx context.Context, chosen func(catalog.Schema) bool) error {
	if !slices.ContainsFunc(db.catalog().Schemas, chosen) {
		return nil
	}
	return db.editing(ctx, func(current *catalog.Catalog) error { return db.edit(ctx, current.DropSchemas(chosen), nil) })
}

func (s *Session) dropTemporary(ctx context.Context) error {
	isOwn := func(schema catalog.Schema) bool { return schema.Name == s.tempSchema }
	if s.txn != nil {
		s.txn.dropped = append(s.txn.dropped, s.db.catalog().DropSchemas(isOwn).Drop...)
	}
	return s.db.dropSchemas(ctx, isOwn)
}

// allowDDL refuses what the session's transaction rules out, and seals what that has written so far.
func (x *execution) allowDDL(tag string) error {
	s := x.session
	if err := s.allowWrite(tag); err != nil || s.txn == nil {
		return err
	}
	if s.txn.pinned != nil {
		return sqlerr.Unsupported("%s after the first query of a REPEATABLE READ transaction", tag).
			WithHint("It commits at once, which the transaction's snapshot could not show. Run it before.")
	}
	return s.txn.seal(x.ctx)
}

func (x *execution) define(statement ast.Definition) error {
	if err := x.authorizeDefinition(statement); err != nil {
		return err
	}
	if err := x.allowDDL(statement.Tag()); err != nil {
		return err
	}
	defer x.syncSubscriptions(x.db.catalog())
	switch s := statement.(type) {
	case *ast.CreateSubscription:
		return x.createSubscription(s)
	case *ast.AlterSubscription:
		return x.alterSubscription(s)
	}
	var notices []*sqlerr.Error
	var made []*catalog.View
	var indexed *catalog.Table
	err := x.db.editing(x.ctx, func(current *catalog.Catalog) error {
		d, err := bind.Define(statement, x.names(current), &x.env)
		if err != nil {
			return err
		}
		notices, made = d.Notices, newRollups(current, d.Edit)
		if _, ok := statement.(*ast.CreateIndex); ok && len(d.Edit.Tables) > 0 {
			indexed = d.Edit.Tables[0]
		}
		return x.apply(current, statement.Tag(), d.Edit, nil)
	})
	if err != nil {
		return err
	}
	for _, notice := range notices { // only now, as a client may be slow to take them
		x.session.notify("NOTICE", notice)
	}
	if indexed != nil {
		return x.buildIndex(indexed)
	}
	return x.buildRollups(made)
}

// apply commits the edit of a statement, within editing.
func (x *execution) apply(current *catalog.Catalog, tag string, e catalog.Edit, rows records) error {
	if e.IsEmpty() {
		return nil
	}
	if err := x.authorizeEdit(current, e); err != nil {
		return err
	}
	temp := x.session.tempSchema
	if current.Schema(temp) == nil && (slices.ContainsFunc(e.Tables, func(t *catalog.Table) bool { return t.Schema == temp }) ||
		slices.ContainsFunc(e.Views, func(v *catalog.View) bool { return v.Schema == temp })) {
		e.Schemas = append(e.Schemas, catalog.Schema{Name: temp, Temporary: true})
	}
	next, err := current.Apply(e)
	if err != nil {
		return err
	}
	if err := cmp.Or(protectSubscriptions(current, next), x.db.checkExpiry(next, hasRetention)); err != nil {
		return err
	}
	var checks []bind.Tightening
	for _, table := range e.Tables {
		if was, now := current.Table(table.ID), next.Table(table.ID); was != nil && now.Strictness != was.Strictness {
			since, reopen, err := x.tighten(was, now)
			if err != nil {
				return err
			}
			defer reopen()
			checks = append(checks, since)
		}
	}
	if err := x.db.edit(x.ctx, e, rows); err != nil {
		return err
	}
	if err := x.confirm(checks); err != nil {
		return err
	}
	if txn := x.session.txn; txn != nil {
		txn.ddl, txn.dropped = append(txn.ddl, describeEdit(current, tag, e)), append(txn.dropped, e.Drop...)
	}
	return nil
}

// abandon drops what the statement has defined but could not build, and returns the cause. The edit is empty if that is gone already.
func (x *execution) abandon(kind, name string, cause error, drop func(current *catalog.Catalog) catalog.Edit) error {
	db := x.db
	err := db.editing(db.life, func(current *catalog.Catalog) error {
		e := drop(current)
		if e.Base = current.Version; e.IsEmpty() {
			return nil
		}
		return db.edit(db.life, e, nil)
	})
	if err != nil {
		return sqlerr.From(cause).WithDetail("%s %q remains, and is built in the background: %v.", kind, name, err)
	}
	if txn := x.session.txn; txn != nil {
		txn.ddl = txn.ddl[:len(txn.ddl)-1]
	}
	return cause
}

// describeEdit names a statement by its tag and the first thing that it changed.
func describeEdit(before *catalog.Catalog, tag string, e catalog.Edit) string {
	switch {
	case len(e.Tables) > 0 && tag != "CREATE INDEX" && tag != "DROP INDEX":
		return tag + " " + e.Tables[0].Name
	case len(e.Views) > 0:
		return tag + " " + e.Views[0].Name
	case tag == "DROP TABLE":
		return tag + " " + before.Table(e.Drop[0]).Name
	}
	return tag
}

// createTable gives def its id, and commits it together with the rows that were written for it.
func (x *execution) createTable(def catalog.Table, rows records) (*catalog.Table, error) {
	if err := x.db.admit(x.ctx, rows); err != nil {
		return nil, err
	}
	return &def, x.db.editing(x.ctx, func(current *catalog.Catalog) error {
		def.ID = current.LastTableID + 1
		return x.apply(current, "CREATE TABLE", catalog.Edit{Base: current.Version, Tables: []*catalog.Table{&def}}, rows.movedTo(def.ID))
	})
}

func (x *execution) createTableAs(p *Prepared, result *Result) error {
	if err := x.allowDDL(result.tag); err != nil {
		return err
	}
	err := x.readFor(p)
	if txn := x.session.txn; txn != nil { // a later query pins a snapshot that has the table
		txn.pinned.release()
		txn.pinned = nil
	}
	if err != nil {
		return err
	}
	create := p.plan.(*plan.CreateTableAs)
	table := create.Table
	if x.view.catalog().Lookup(table.Schema, table.Name).Exists() {
		err = sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", table.Name)
	} else {
		err = x.fillTable(create, result)
	}
	if x.view.isOutdated(err) {
		return x.createTableAs(p, result)
	}
	if create.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateTable) {
		x.session.notify("NOTICE", sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists, skipping", table.Name))
		return nil
	}
	return err
}

func (x *execution) fillTable(create *plan.CreateTableAs, result *Result) error {
	w := x.newRowWriter(&plan.Target{Table: create.Table})
	r, err := w.gather(func() error {
		if create.NoData {
			return nil
		}
		return x.run(create.Node, w.upsert)
	})
	if err != nil {
		return err
	}
	defer w.close()
	if _, err = x.createTable(*create.Table, r); err == nil && !create.NoData {
		result.tag, result.counts, result.wrote, result.rows = "SELECT", true, true, w.rows
	}
	return err
}

// toEach returns records that make one change to each table, on every shard.
func (db *DB) toEach(tables []*catalog.Table, change func(catalog.TableID) shard.Change) records {
	changes := make([]shard.Change, len(tables))
	for i, table := range tables {
		changes[i] = change(table.ID)
	}
	return db.everywhere(changes...)
}
