package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Execute runs a statement, given one Flat row of the right type for each parameter. A statement that returns
// no rows is over when Execute returns. For a query, ctx and params must last until the Result is closed.
// A session may have several Results open; those opened in a transaction are closed when it ends.
func (s *Session) Execute(ctx context.Context, p *Prepared, params []*vector.Vector) (*Result, error) {
	if s.implicit && s.txn == nil {
		s.begin()
	}
	r := &Result{Columns: p.Columns, Origins: p.Origins}
	err := s.executeTree(ctx, p.opening(), p.tree, p.arguments(params), func(x *execution) (err error) {
		x.activity.answer = r
		if err := s.admit(p.tree); err != nil {
			return err
		}
		if err := checkParams(p, params); err != nil {
			return err
		}
		switch tree := p.tree.(type) {
		case nil:
			return nil
		case *ast.Show:
			cells, err := s.show(tree.Name)
			r.setText(s, "SHOW", cells)
			return err
		case *ast.Execute:
			return x.executeNamed(tree, r)
		case *ast.Fetch:
			return x.fetch(tree, r)
		case *ast.Load:
			return x.copyOnce(&tree.CopyInto, r, func() error { return x.copyFiles(tree, r) })
		case *ast.CopyFrom:
			return x.copyOnce(&tree.CopyInto, r, func() error { return x.statement(p, r) })
		case ast.SessionStatement:
			r.tag, err = x.command(p)
			return err
		case ast.Definition:
			r.tag = tree.Tag()
			return x.define(tree)
		}
		return x.statement(p, r)
	})
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// executeNamed runs EXECUTE.
func (x *execution) executeNamed(statement *ast.Execute, r *Result) error {
	s := x.session
	p, err := x.executed(statement)
	if err != nil {
		return err
	}
	if !slices.Equal(p.Columns, r.Columns) {
		return errResultChanged
	}
	if x.env.Params, err = bind.Arguments(statement, p.Params, x.names(s.catalog()), &x.env); err != nil {
		return err
	}
	return withoutOffset(x.statement(p, r))
}

func checkParams(p *Prepared, params []*vector.Vector) error {
	switch {
	case len(params) == 0 && len(p.Params) > 0:
		return sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(p.Params))
	case len(params) != len(p.Params):
		return sqlerr.New(sqlerr.ProtocolViolation, "%d parameters were given, but the statement has %d", len(params), len(p.Params))
	}
	return nil
}

// tagOf returns a statement's command tag, less the count of rows, and whether the statement writes.
func tagOf(statement plan.Statement) (tag string, writes bool) {
	switch statement := statement.(type) {
	case *plan.Insert:
		return "INSERT", true
	case *plan.Update:
		return "UPDATE", true
	case *plan.Delete:
		return "DELETE", true
	case *plan.CopyFrom:
		return "COPY", true
	case *plan.CopyTo:
		return "COPY", false
	case *plan.Truncate:
		return "TRUNCATE TABLE", true
	case *plan.CreateTableAs:
		return "CREATE TABLE AS", true
	case *plan.Declare:
		return "DECLARE CURSOR", false
	case *plan.Analyze:
		return "ANALYZE", false
	case *plan.Checkpoint:
		return "CHECKPOINT", false
	case *plan.CallProcedure:
		return "CALL", false
	case *plan.Vacuum:
		return "VACUUM", false
	case *plan.Explain:
		_, writes := tagOf(statement.Statement)
		return "EXPLAIN", writes && statement.Analyze
	}
	return "SELECT", false
}

// statement runs anything that was bound.
func (x *execution) statement(p *Prepared, r *Result) (err error) {
	if r.tag, x.writes = tagOf(p.plan); x.writes {
		if err = x.session.allowWrite(r.tag); err == nil && x.settings.readsStale() {
			err = x.catchUp()
		}
		if err != nil {
			return err
		}
	}
	switch p.plan.(type) {
	case *plan.Query:
		if err := x.readFor(p); err != nil {
			return err
		}
		r.stream(x, x.pullQuery(p))
		if txn := x.session.txn; txn != nil {
			r.query = txn.queries
		}
		return nil
	case *plan.CopyTo:
		return x.copyTo(p, r)
	case *plan.Declare:
		return x.declare(p)
	case *plan.CreateTableAs:
		return x.createTableAs(p, r)
	case *plan.Explain:
		lines, err := x.explain(p)
		r.setText(x.session, r.tag, lines)
		return err
	case plan.Write:
		w, err := x.write(p)
		if err != nil {
			return err
		}
		if r.counts, r.rows, r.wrote = true, w.rows, true; w.returned != nil {
			r.open(x.session, w.returned)
		}
		return nil
	}
	return x.utility(p)
}

// pullQuery plans a query again if a cluster's definitions change before it has given a row. A transaction that has written
// may have done so since the query began, so it is left to fail.
func (x *execution) pullQuery(p *Prepared) *running {
	node := *p.plan.Rows()
	if x.view.spread == nil {
		return x.pull(node)
	}
	return x.pullFrom(func(emit func(*vector.Batch) error) error {
		for emitted := false; ; node = *p.plan.Rows() {
			err := x.run(node, func(batch *vector.Batch) error {
				emitted = true
				return emit(batch)
			})
			if txn := x.session.txn; emitted || !x.view.isOutdated(err) || txn != nil && txn.hasWritten() {
				return err
			}
			if err := x.readFor(p); err != nil {
				return err
			}
		}
	})
}

// readFor takes a fresh view, and fits the statement's plan to it.
func (x *execution) readFor(p *Prepared) (err error) {
	if txn := x.session.txn; txn != nil {
		if err := txn.seal(x.ctx); err != nil {
			return err
		}
	}
	for {
		x.release()
		if x.view, err = x.read(); err != nil {
			return err
		}
		if err = x.refresh(p, x.view.catalog()); err != nil || x.view.spread == nil {
			return err
		}
		// Now the plan can still be made again, if a definition has changed before all shards were reached.
		if err = x.reachFor(p.plan); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// utility runs a statement that needs the tables' names but none of their rows.
func (x *execution) utility(p *Prepared) error {
	s := x.session
	if err := x.refresh(p, s.catalog()); err != nil {
		return err
	}
	switch statement := p.plan.(type) {
	case *plan.Truncate:
		r := x.db.toEach(statement.Tables, shard.Truncate)
		if s.txn == nil {
			return x.db.commit(x.ctx, r)
		}
		err := s.txn.seal(x.ctx)
		if err == nil {
			s.txn.add(r)
			s.txn.truncated = append(s.txn.truncated, r.tables()...)
		}
		return err
	case *plan.CallProcedure:
		return x.call(statement)
	case *plan.Vacuum:
		return x.vacuum(statement)
	case *plan.Checkpoint:
		return x.checkpoint()
	case *plan.Analyze:
		return nil
	}
	return sqlerr.New(sqlerr.InternalError, "the engine cannot run %T", p.plan)
}
