package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func createSnapshot(x *execution, args []*vector.Vector) (err error) {
	s, name := x.session, args[0].Strings[0]
	if err := s.allowWrite("create_snapshot"); err != nil {
		return err
	}
	if s.txn != nil && s.txn.hasWritten() {
		return sqlerr.New(sqlerr.ActiveTransaction, "a snapshot cannot be created in a transaction that has written rows").
			WithDetail("It would not hold them. Statements that are sent together are one transaction.").WithHint("COMMIT first.")
	}
	var expires int64
	if len(args) > 1 {
		if expires, err = x.expiry(args[1]); err != nil {
			return err
		}
	}
	_, err = x.db.createSnapshot(x.ctx, name, expires)
	return x.committedAtOnce("create_snapshot", name, err)
}

func extendSnapshot(x *execution, args []*vector.Vector) error {
	if err := x.session.refuseReadOnly("extend_snapshot"); err != nil {
		return err
	}
	expires, err := x.expiry(args[1])
	if err != nil {
		return err
	}
	pin, err := x.db.findSnapshot(args[0].Strings[0])
	if err != nil {
		return err
	}
	return x.committedAtOnce("extend_snapshot", pin.Name, x.db.extendSnapshot(x.ctx, pin.ID, expires))
}

func dropSnapshot(x *execution, args []*vector.Vector) error {
	if err := x.session.refuseReadOnly("drop_snapshot"); err != nil {
		return err
	}
	name, ifExists := args[0].Strings[0], len(args) > 1 && args[1].Ints[0] != 0
	pin, err := x.db.findSnapshot(name)
	switch {
	case err == nil:
		return x.committedAtOnce("drop_snapshot", name, x.db.dropSnapshot(x.ctx, pin.ID))
	case ifExists:
		x.session.notify("NOTICE", sqlerr.New(sqlerr.UndefinedObject, "snapshot %q does not exist, skipping", name))
		return nil
	}
	return err
}

// committedAtOnce passes on the error of a procedure. If there is none, a rollback will warn that it does not undo it.
func (x *execution) committedAtOnce(procedure, name string, err error) error {
	if txn := x.session.txn; txn != nil && err == nil {
		txn.ddl = append(txn.ddl, procedure+" "+name)
	}
	return err
}

func (txn *transaction) hasWritten() bool {
	for i := range txn.overlays {
		if slices.ContainsFunc(txn.overlays[i].Changes(), func(c shard.Change) bool { return !slices.Contains(txn.dropped, c.Table) }) {
			return true
		}
	}
	return len(txn.open) > 0
}

// expiry returns the time that lies an interval ahead, or zero if that is infinite.
func (x *execution) expiry(interval *vector.Vector) (int64, error) {
	span, now := interval.Pairs[0].Span(), x.db.recordTime()
	if span == datetime.InfiniteSpan {
		return 0, nil
	}
	expires, err := datetime.Add(now, span)
	if err == nil && expires <= now {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "the expiry of a snapshot must be a positive interval").
			WithHint("It counts from now, as in '2 hours'. With 'infinity' the snapshot stays until it is dropped.")
	}
	return expires, err
}

var snapshotsTable = virtualTable{"snapshots", []catalog.Column{
	virtualColumn("name", types.Text),
	virtualColumn("id", types.Int8),
	virtualColumn("created_at", types.TimestampTZ),
	virtualColumn("expires_at", types.TimestampTZ),
	virtualColumn("bytes", types.Int8),
	virtualColumn("retained_bytes", types.Int8),
	virtualColumn("exclusive_bytes", types.Int8),
}, snapshotRows}

// snapshotRows lists those of the present, whichever the session reads.
func snapshotRows(s *tableSource, add addRow) (err error) {
	db := s.session.db
	var usages []map[uint64]shard.Usage
	if s.x != nil {
		usages, err = pinUsage.sendToAll(s.context(), db, nothing{})
	}
	for _, pin := range db.snapshots() {
		var usage shard.Usage
		for _, byID := range usages {
			usage.Add(byID[pin.ID])
		}
		add(pin.Name, int64(pin.ID), pin.Created, orNull(pin.Expires), usage.Bytes, usage.Retained, usage.Exclusive)
	}
	return err
}

var pinUsage = newErrand("pin-usage", cluster.OwnerOnly, func(_ context.Context, _ *DB, r *replica, _ nothing) (map[uint64]shard.Usage, error) {
	return r.PinUsage(), nil
})
