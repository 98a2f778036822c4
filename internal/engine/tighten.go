package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A new constraint must hold for the rows that are stored, which the ALTER checks, and for those that are on their
// way, which their own commit checks.

// validate searches a view, which it releases, for rows that a tighter definition refuses.
func (x *execution) validate(v *view, t bind.Tightening) error {
	x.release()
	x.view = v
	defer x.release()
	violations, err := t.Violations(x.env.Func.Zone)
	for i := 0; err == nil && i < len(violations); i++ {
		err = x.run(x.db.distribute(violations[i].Rows), func(*vector.Batch) error { return violations[i].Error })
	}
	return err
}

// tighten checks a table's rows while its writers go on. It then holds their commits off, until the caller calls
// reopen, and checks only what they have written meanwhile. It returns that second check.
func (x *execution) tighten(was, now *catalog.Table) (t bind.Tightening, reopen func(), err error) {
	t = bind.Tightening{Was: was, Now: now, Stored: was}
	var uncommitted records
	if txn := x.session.txn; txn != nil {
		uncommitted = txn.records()
	}
	hasWritten := slices.Contains(uncommitted.tables(), was.ID)
	if hasWritten {
		if err := x.validate(x.db.onlyRowsOf(uncommitted, was.ID), t); err != nil {
			return t, nil, err
		}
	}
	v := x.db.snapshot()
	if err := x.validate(v, t); err != nil {
		if hasWritten && (sqlerr.Is(err, sqlerr.CheckViolation) || sqlerr.Is(err, sqlerr.NotNullViolation)) {
			err = sqlerr.From(err).WithHint("ALTER TABLE commits at once, so it goes by the committed rows. Commit what mends them first.")
		}
		return t, nil, err
	}
	gate := x.db.gate(was.ID)
	if err := gate.Acquire(x.ctx, wholeGate); err != nil {
		return t, nil, err
	}
	t.Since = v.sequence(0)
	for i := range v.count() {
		t.Since = min(t.Since, v.sequence(i))
	}
	if err := x.validate(x.db.snapshot(), t); err != nil {
		gate.Release(wholeGate)
		return t, nil, err
	}
	return t, func() { gate.Release(wholeGate) }, nil
}

// confirm repeats the checks of constraints that have just been committed, since a gate holds off no other node's writers.
// If one of those has slipped a bad row in, it takes the constraints back.
func (x *execution) confirm(checks []bind.Tightening) error {
	if x.db.cluster == nil {
		return nil
	}
	for _, t := range checks {
		_, cause := onView(x.db.snapshot, func(v *view) (nothing, error) {
			if t.Stored = v.catalog().Table(t.Now.ID); t.Stored == nil {
				return nothing{}, nil
			}
			return nothing{}, x.validate(v, t)
		})
		if cause == nil {
			continue
		}
		if err := x.db.takeBack(t); err != nil {
			return sqlerr.From(cause).WithDetail("The table has been altered all the same, and that could not be undone: %v.", err)
		}
		return cause
	}
	return nil
}

var errAlteredAgain = sqlerr.New(sqlerr.SerializationFailure, "another statement has altered it since")

// takeBack gives a table its former definition, unless that would undo another node's change too.
func (db *DB) takeBack(t bind.Tightening) error {
	for {
		current := db.catalog()
		if now := current.Table(t.Now.ID); now == nil {
			return nil
		} else if !isSameDefinition(now, t.Now) {
			return errAlteredAgain
		}
		back := t.Was.Clone()
		back.LastColumnID, back.Strictness = t.Now.LastColumnID, t.Now.Strictness
		err := db.edit(db.life, catalog.Edit{Base: current.Version, Tables: []*catalog.Table{back}}, nil)
		if !errors.Is(err, catalog.ErrStale) || db.catalog().Version == current.Version {
			return err
		}
	}
}

// isSameDefinition compares them as they are logged.
func isSameDefinition(a, b *catalog.Table) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// onlyRowsOf returns a view in which a table holds nothing but the rows that some changes would write.
func (db *DB) onlyRowsOf(r records, table catalog.TableID) *view {
	base := db.snapshot()
	defer base.release()
	overlays := make([]shard.Overlay, len(r))
	for i := range overlays {
		overlays[i].Add(shard.Truncate(table))
		overlays[i].Add(r[i]...)
	}
	return base.with(overlays)
}

// commitRows commits the changes that came of some effects. If a table has gained a constraint since its rows were
// checked, it checks them again.
func (x *execution) commitRows(r records, written []*effects, commit func(context.Context, records) error) error {
	defer x.enter(x.enter(telemetry.Commit))
	err := commit(x.ctx, r)
	for errors.Is(err, catalog.ErrStale) {
		if err := x.revalidateAll(r, written); err != nil {
			return r.explainPartial(err)
		}
		err = r.explainPartial(commit(x.ctx, r))
	}
	return err
}

func (x *execution) revalidateAll(r records, written []*effects) error {
	if err := x.db.awaitDefinitions(x.ctx); err != nil {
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
	return nil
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
