package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A named snapshot is a pin with the same id on every shard. One that some shard lacks does not exist.

const (
	maxSnapshots = 1000

	// scanLease is how long the snapshot that a scan takes for itself is kept unread.
	scanLease = time.Hour
)

var errSnapshotGone = shard.ErrUnpinned.WithHint("Begin again from a new one. Those that remain are in millrace.snapshots.")

// snapshotByID returns errSnapshotGone from the moment of expiry, though only a later record removes the pin.
func (db *DB) snapshotByID(id uint64) (pin shard.Pin, _ error) {
	for _, s := range db.leads() {
		var found bool
		if pin, found = s.Pin(id); !found || pin.ExpiredBy(db.now()) {
			return shard.Pin{}, errSnapshotGone
		}
	}
	return pin, nil
}

// snapshots returns them oldest first.
func (db *DB) snapshots() []shard.Pin {
	pins, _ := db.leads()[0].Pins()
	return slices.DeleteFunc(pins, func(p shard.Pin) bool {
		_, err := db.snapshotByID(p.ID)
		return err != nil
	})
}

func (db *DB) findSnapshot(name string) (shard.Pin, error) {
	var names []string
	for _, pin := range db.snapshots() {
		if pin.Name == name {
			return pin, nil
		}
		names = append(names, pin.Name)
	}
	return shard.Pin{}, sqlerr.New(sqlerr.UndefinedObject, "snapshot %q does not exist", name).
		WithHint("%s", cmp.Or(sqlerr.Suggest(name, names), "It may have expired. Those that remain are in millrace.snapshots."))
}

// recordTime returns the least time that a record logged now would have. Expiries count from it, so that a clock which
// has been set back cannot make them come at once.
func (db *DB) recordTime() int64 {
	now := db.now()
	for _, s := range db.leads() {
		now = max(now, s.Time())
	}
	return now
}

// createSnapshot keeps the database as it is now, until a time or, given zero, until it is dropped.
func (db *DB) createSnapshot(ctx context.Context, name string, expires int64) (shard.Pin, error) {
	const longestName = 63
	if name == "" || len(name) > longestName {
		return shard.Pin{}, sqlerr.New(sqlerr.InvalidParameterValue, "the name of a snapshot must have 1 to %d bytes", longestName)
	}
	return db.addSnapshot(ctx, shard.Pin{Name: name, Expires: expires})
}

// leaseSnapshot creates one for a scan. It is kept for at least the lease after it was last opened.
func (db *DB) leaseSnapshot(ctx context.Context, owner catalog.UserID, lease time.Duration) (shard.Pin, error) {
	return db.addSnapshot(ctx, shard.Pin{Lease: lease.Microseconds(), Owner: owner})
}

func (db *DB) addSnapshot(ctx context.Context, pin shard.Pin) (shard.Pin, error) {
	var added shard.Pin
	err := db.logDecided(ctx, func() (_ records, err error) {
		added, err = db.completePin(pin)
		return db.everywhere(shard.AddPin(added)), err
	})
	return added, err
}

func (db *DB) completePin(pin shard.Pin) (shard.Pin, error) {
	// An id that starts from the time is new also to a database that was restored from a backup, or made afresh.
	pin.Created = db.recordTime()
	pin.ID = uint64(max(pin.Created, 1))
	for _, s := range db.leads() {
		_, last := s.Pins()
		pin.ID = max(pin.ID, last+1)
	}
	if pin.Lease > 0 {
		pin.Name, pin.Expires = cmp.Or(pin.Name, "scan_")+strconv.FormatUint(pin.ID, 10), leaseEnd(pin, pin.Created)
	}
	switch others := db.snapshots(); {
	case slices.ContainsFunc(others, func(p shard.Pin) bool { return p.Name == pin.Name }):
		return shard.Pin{}, sqlerr.New(sqlerr.DuplicateObject, "snapshot %q already exists", pin.Name)
	case len(others) >= maxSnapshots:
		return shard.Pin{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a database can have at most %d snapshots", maxSnapshots).
			WithHint("Drop some of those in millrace.snapshots with millrace.drop_snapshot.")
	}
	return pin, nil
}

// dropSnapshot does nothing if there is no such snapshot.
func (db *DB) dropSnapshot(ctx context.Context, id uint64) error {
	return db.log(ctx, db.everywhere(shard.DropPin(id)))
}

// extendSnapshot gives one another expiry, which may be zero for none.
func (db *DB) extendSnapshot(ctx context.Context, id uint64, expires int64) error {
	db.pinning.Lock()
	defer db.pinning.Unlock()
	return db.logExpiry(ctx, id, expires)
}

func (db *DB) logExpiry(ctx context.Context, id uint64, expires int64) error {
	if err := db.log(ctx, db.everywhere(shard.ExtendPin(id, expires))); err != nil {
		return err
	}
	if _, err := db.snapshotByID(id); err != nil { // it may have come too late for only some shards
		return cmp.Or(db.dropSnapshot(context.WithoutCancel(ctx), id), err)
	}
	return nil
}

// openSnapshot returns the database as a snapshot keeps it, and renews its lease if it has one.
func (db *DB) openSnapshot(ctx context.Context, id uint64) (*view, error) {
	pin, err := db.snapshotByID(id)
	if err != nil {
		return nil, err
	}
	if db.needsRenewal(pin) {
		db.renewSnapshot(ctx, id)
	}
	var snapshots []*shard.Snapshot
	for _, s := range db.leads() {
		snapshot, err := s.OpenPin(ctx, id)
		if err != nil {
			if (&view{shards: snapshots}).release(); errors.Is(err, shard.ErrUnpinned) {
				return nil, errSnapshotGone
			}
			return nil, sqlerr.From(err).In("snapshot %q", pin.Name)
		}
		snapshots = append(snapshots, snapshot)
	}
	if db.cluster == nil {
		return viewOf(snapshots), nil
	}
	defer snapshots[0].Release()
	v := db.cluster.newView(nil)
	v.tables, v.spread.pin = snapshots[0].Catalog(), id
	return v, nil
}

// leaseEnd leaves some slack, so that only a few of the reads need to log a renewal.
func leaseEnd(pin shard.Pin, now int64) int64 { return now + pin.Lease + pin.Lease/8 }

func (db *DB) needsRenewal(pin shard.Pin) bool {
	return pin.Lease > 0 && pin.ExpiredBy(db.recordTime()+pin.Lease)
}

func (db *DB) renewSnapshot(ctx context.Context, id uint64) {
	db.pinning.Lock()
	defer db.pinning.Unlock()
	if pin, err := db.snapshotByID(id); err == nil && db.needsRenewal(pin) { // or another reader was first
		_ = db.logExpiry(ctx, id, leaseEnd(pin, db.recordTime())) // a disk that takes no writes can still be read
	}
}
