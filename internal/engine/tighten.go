package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A new constraint must hold for the rows that are stored, which the ALTER checks, and for those that are on their
// way, which their own commit checks.

// validate searches a view, which it releases, for rows that a tighter definition refuses.
func (x *execution) validate(v view, t bind.Tightening) error {
	x.release()
	x.view = v
	defer x.release()
	violations, err := t.Violations(x.env.Func.Zone)
	for i := 0; err == nil && i < len(violations); i++ {
		err = x.run(violations[i].Rows, func(*vector.Batch) error { return violations[i].Error })
	}
	return err
}

// tighten checks a table's rows while its writers go on. It then holds their commits off, until the caller calls
// reopen, and checks only what they have written meanwhile.
func (x *execution) tighten(was, now *catalog.Table) (reopen func(), err error) {
	t := bind.Tightening{Was: was, Now: now, Stored: was}
	var uncommitted records
	if txn := x.session.txn; txn != nil {
		uncommitted = txn.records()
	}
	hasWritten := slices.Contains(uncommitted.tables(), was.ID)
	if hasWritten {
		if err := x.validate(x.db.onlyRowsOf(uncommitted, was.ID), t); err != nil {
			return nil, err
		}
	}
	v := x.db.snapshot()
	since := v[0].Sequence()
	for _, snapshot := range v {
		since = min(since, snapshot.Sequence())
	}
	if err := x.validate(v, t); err != nil {
		if hasWritten && (sqlerr.Is(err, sqlerr.CheckViolation) || sqlerr.Is(err, sqlerr.NotNullViolation)) {
			err = sqlerr.From(err).WithHint("ALTER TABLE commits at once, so it goes by the committed rows. Commit what mends them first.")
		}
		return nil, err
	}
	gate := x.db.gate(was.ID)
	if err := gate.Acquire(x.ctx, wholeGate); err != nil {
		return nil, err
	}
	t.Since = since
	if err := x.validate(x.db.snapshot(), t); err != nil {
		gate.Release(wholeGate)
		return nil, err
	}
	return func() { gate.Release(wholeGate) }, nil
}

// onlyRowsOf returns a view in which a table holds nothing but the rows that some changes would write.
func (db *DB) onlyRowsOf(r records, table catalog.TableID) view {
	base := db.snapshot()
	defer base.release()
	v := make(view, len(base))
	for i, snapshot := range base {
		var overlay shard.Overlay
		overlay.Add(shard.Truncate(table))
		overlay.Add(r[i]...)
		v[i] = snapshot.With(&overlay)
	}
	return v
}

// commitRows commits the changes that came of some effects. If a table has gained a constraint since its rows were
// checked, it checks them again.
func (x *execution) commitRows(r records, written []*effects, commit func(context.Context, records) error) error {
	for {
		err := commit(x.ctx, r)
		if !errors.Is(err, catalog.ErrStale) {
			return err
		}
		var checked []*catalog.Table
		for _, e := range written {
			if slices.Contains(checked, e.table) {
				continue
			}
			if err := x.revalidate(r, e.table); err != nil {
				return err
			}
			checked = append(checked, e.table)
		}
	}
}

func (x *execution) revalidate(r records, was *catalog.Table) error {
	v := x.db.onlyRowsOf(r, was.ID)
	defer v.release()
	now := v.catalog().Table(was.ID)
	if now == nil || now.Strictness == was.Strictness {
		return nil
	}
	for _, column := range was.Columns {
		i := catalog.Position(now.Columns, column.ID)
		if i >= 0 && column.Type.Kind == types.Date && now.Columns[i].Type.Kind != types.Date {
			return catalog.ErrStale // the view shows them as timestamps already, which hides one that is out of range
		}
	}
	if err := x.validate(v, bind.Tightening{Was: was, Now: now, Stored: now}); err != nil {
		return err
	}
	for _, changes := range r {
		for i := range changes {
			changes[i].Revalidated(now)
		}
	}
	return nil
}
