package cluster

import (
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
)

// A duty brings one shard on this node to what the topology asks for, a step at a time. A new replica serves before an old
// one goes, and an owner gives way only to a node that serves.
type duty struct {
	*Node
	shard int

	open     bool
	epoch    int64     // under which the replica was opened as the owner, or 0
	manifest string    // that the head was last seen to name
	failure  string    // as it was reported
	failedAt time.Time // when it was last tried
}

func (d *duty) step(t *Topology) {
	placed := d.placed(t)
	wanted := slices.Contains(placed, d.Name()) || d.shard == d.Control()
	owner := t.entries[ownerKey(d.shard)]
	var epoch int64
	if owner.Revised != 0 && owner.Lease == d.lease.Load() {
		epoch = owner.Created
	}
	if d.open {
		if err := d.host.Err(d.shard); err != nil {
			d.fail(err)
		}
	}
	if head := t.entries[headKey(d.shard)].Value; d.open && head != d.manifest {
		d.manifest = head
		d.host.HeadMoved(d.shard)
	}
	first := ""
	if len(placed) > 0 {
		first = placed[0]
	}
	switch {
	case epoch != 0 && (!d.open || first != d.Name() && (d.shard == d.Control() || t.serves(first, d.shard))):
		d.commit(registry.Transaction{Created: map[string]int64{ownerKey(d.shard): epoch}, Delete: []string{ownerKey(d.shard)}})
	case !d.open && wanted:
		if time.Since(d.failedAt) > d.config.Lease/2 {
			d.reopen(0)
		}
	case !d.open && d.failure != "":
		d.drop()
	case !d.open:
	case !wanted && epoch == 0 && len(placed) > 0 && !slices.ContainsFunc(placed, func(name string) bool { return !t.serves(name, d.shard) }):
		d.drop()
	case epoch != d.epoch:
		d.reopen(epoch)
	case owner.Revised == 0 && first == d.Name():
		if lease := d.lease.Load(); lease != 0 {
			key := ownerKey(d.shard)
			d.commit(registry.Transaction{Created: map[string]int64{key: 0}, Put: map[string]string{key: d.Name()}, Lease: lease})
		}
	}
}

func (d *duty) placed(t *Topology) []string {
	switch {
	case d.shard == d.Control():
		return []string{t.Controller()}
	case t.Placement == nil:
		return nil
	}
	return t.Placement[d.shard]
}

// commit leaves it to a later step to see what came of it.
func (d *duty) commit(t registry.Transaction) { _, _ = d.config.Registry.Commit(d.life, t) }

func (d *duty) reopen(epoch int64) {
	err := d.host.Open(d.life, d.shard, d.head(d.shard, epoch), epoch != 0)
	switch {
	case err == nil:
		if !d.open && d.shard != d.Control() || d.failure != "" {
			d.report(d.shard, d.shard != d.Control(), nil)
		}
		d.open, d.epoch, d.failure = true, epoch, ""
	case d.life.Err() != nil:
	case !d.open:
		d.fail(err)
	default: // the replica that there is goes on serving, and cannot move the head
		d.pause()
	}
}

func (d *duty) fail(err error) {
	d.open, d.epoch, d.failedAt = false, 0, time.Now()
	if why := err.Error(); why != d.failure {
		d.failure = why
		slog.Error("a shard has stopped on this node", "shard", d.shard, "cause", err)
		d.report(d.shard, false, err)
	}
}

func (d *duty) drop() {
	d.report(d.shard, false, nil)
	d.host.Close(d.shard)
	d.open, d.epoch, d.failure = false, 0, ""
}
