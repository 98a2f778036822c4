package backup

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
)

// A Target is the stores of a new database.
type Target struct {
	Shards  []store.Store
	Control store.Store // of a cluster's control shard, which gets no users' rows; or nil
}

// Restored names the manifests that a Target's heads are to be set to. Each goes with an empty log.
type Restored struct {
	Manifests []string
	Control   string
	// Unfolded says that roll-ups are computed from their tables until they have been folded.
	Unfolded bool
}

// A restoration makes a new database's manifests of a backup's.
type restoration struct {
	from    Place
	catalog *catalog.Catalog
	old     []*shard.Manifest
	made    []*shard.Manifest // of the data shards, and then of the control shard if there is one
	stores  []*tentative      // likewise
	shards  int               // how many of those are data shards
	rewinds []rewind          // by old shard

	lastBatch highest // of the hidden keys that statements gave
	unfolded  bool
}

// Restore fills a target's stores with a backup, whatever its number of shards was. They count for nothing until the
// caller has set the heads. If it fails, it deletes what it has stored, as far as it can.
func Restore(ctx context.Context, from Place, p Point, to Target) (Restored, error) {
	if err := CheckShardCount(len(to.Shards)); err != nil {
		return Restored{}, err
	}
	r := &restoration{from: from, shards: len(to.Shards)}
	for _, s := range append(slices.Clip(to.Shards), to.Control) {
		if s != nil {
			r.stores = append(r.stores, &tentative{Store: s})
		}
	}
	restored, err := r.run(ctx, p)
	if err != nil {
		_ = inParallel(context.WithoutCancel(ctx), len(r.stores), func(ctx context.Context, i int) error {
			return r.stores[i].undo(ctx) // the first error is the one to report
		})
	}
	return restored, err
}

func (r *restoration) run(ctx context.Context, p Point) (Restored, error) {
	if err := r.begin(ctx, p); err != nil {
		return Restored{}, err
	}
	r.restoreProgress()
	for _, def := range r.catalog.Tables {
		if err := sqlerr.Guard(func() error { return r.restoreTable(ctx, def) }); err != nil {
			return Restored{}, err
		}
	}
	r.catalog.FirstBatch = max(r.catalog.FirstBatch, r.lastBatch.value+1)
	names := make([]string, len(r.made))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		name, data, err := shard.EncodeManifest(r.made[i])
		if names[i] = name; err != nil {
			return err
		}
		return putBytes(ctx, r.stores[i], name, data)
	})
	restored := Restored{Manifests: names[:r.shards], Unfolded: r.unfolded}
	if len(names) > r.shards {
		restored.Control = names[r.shards]
	}
	return restored, err
}

// begin reads the old manifests and starts the new ones.
func (r *restoration) begin(ctx context.Context, p Point) error {
	r.old = make([]*shard.Manifest, len(p.Manifests))
	err := inParallel(ctx, len(r.old), func(ctx context.Context, i int) (err error) {
		r.old[i], err = r.from.readManifest(ctx, p.Manifests[i])
		return err
	})
	if err != nil {
		return err
	}
	var latest int64
	for i, m := range r.old {
		if latest = max(latest, m.Time); m.Catalog.Version != r.old[0].Catalog.Version {
			return sqlerr.Corrupt(r.from.Prefix+p.Manifests[i], "its catalog is not that of the first shard")
		}
	}
	if r.catalog, err = lasting(r.old[0].Catalog); err != nil {
		return err
	}
	for range r.stores {
		r.made = append(r.made, &shard.Manifest{Time: latest, Catalog: r.catalog, Rows: map[catalog.TableID]table.Stored{}, LastPinID: p.Snapshot})
	}
	return nil
}

// Shard counts are powers of two, so each old shard either lies within one new shard, or is divided among several.

// heirs returns the range of new shards that take the rows of an old one.
func (r *restoration) heirs(old int) (from, to int) {
	from = old * r.shards / len(r.old)
	return from, max(from+1, (old+1)*r.shards/len(r.old))
}

// forebears returns the range of old shards whose rows a new one takes.
func (r *restoration) forebears(made int) (from, to int) {
	from = made * len(r.old) / r.shards
	return from, max(from+1, (made+1)*len(r.old)/r.shards)
}

func (r *restoration) divides() bool { return r.shards > len(r.old) }

func (r *restoration) restoreTable(ctx context.Context, def *catalog.Table) error {
	switch def.Role {
	case catalog.Feed:
		// A feed starts empty, as if its last event had expired. No position that was handed out before names that one.
		gone := table.Stamp{Time: time.Now().UnixMicro()}
		for _, m := range r.made {
			m.Rows[def.ID] = table.Stored{Expired: gone}
		}
		return nil
	case catalog.Requests:
		return r.restoreRequests(ctx, def)
	}
	for old := range r.old {
		r.keepHorizon(def.ID, old)
		var err error
		switch {
		case def.Role == catalog.LedgerRole && (r.divides() || r.loses(old, r.catalog.Table(def.Owner))):
			err = r.keepFrozen(ctx, def, old)
		case r.divides():
			err = r.divide(ctx, def, old)
		default:
			err = r.carry(ctx, def, old, func(p piece) (piece, error) { return r.rewound(def, old, p) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepHorizon gives each new shard the latest horizon of its forebears, so that no expired row can come back.
func (r *restoration) keepHorizon(id catalog.TableID, old int) {
	horizon := r.old[old].Rows[id].Horizon
	for i, end := r.heirs(old); i < end && horizon != nil; i++ {
		if stored := r.made[i].Rows[id]; stored.Horizon == nil || *stored.Horizon < *horizon {
			stored.Horizon = horizon
			r.made[i].Rows[id] = stored
		}
	}
}

// add lists segments as the newest of a table in a new shard.
func (r *restoration) add(id catalog.TableID, made int, segments []table.StoredPart) {
	stored := r.made[made].Rows[id]
	stored.Segments = append(stored.Segments, segments...)
	r.made[made].Rows[id] = stored
}

// installEach gives each new shard in a range the segment that is made for it.
func (r *restoration) installEach(ctx context.Context, def *catalog.Table, from, to int, makeFor func(ctx context.Context, made int) (piece, error)) error {
	installed := make([][]table.StoredPart, to-from)
	err := inParallel(ctx, len(installed), func(ctx context.Context, i int) error {
		p, err := makeFor(ctx, from+i)
		if err == nil {
			installed[i], err = install(ctx, def, p, r.stores[from+i])
		}
		return err
	})
	for i, segments := range installed {
		r.add(def.ID, from+i, segments)
	}
	return err
}
