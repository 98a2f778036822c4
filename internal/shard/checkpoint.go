package shard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A checkpoint is a manifest that the head names, did name, or may name.
type checkpoint struct {
	name        string
	size        int // of the manifest; known for that of a pin
	sequence    uint64
	compactions uint64
	files       []*table.File // held
	pins        []pin         // likewise
	doubtful    bool          // swapping the head to it returned an error
}

func newCheckpoint(st *state) checkpoint {
	return checkpoint{name: fmt.Sprintf("%016d-%s", st.sequence, store.UniqueName(manifestSuffix)), sequence: st.sequence, compactions: st.compactions}
}

// release lets go of what a checkpoint holds.
func (s *Shard) release(c checkpoint) {
	s.objects.release(c.files)
	releasePins(c.pins)
}

// own has the objects that the first checkpoint does not need deleted. If a pin's files are unknown, any segment
// may be one of them, so all that are there now stay until the next Open.
func (s *Shard) own(ctx context.Context) error {
	manifests, damaged := []string{s.head}, false
	for _, p := range s.checkpoints[0].pins {
		manifests, damaged = append(manifests, p.savedAs()), damaged || p.damaged
	}
	return s.objects.own(ctx, manifests, damaged)
}

var errFollower = sqlerr.New(sqlerr.ReadOnlyTransaction, "a follower cannot write segments or checkpoints")

// Checkpoint flushes the memtables and commits a manifest, after which no earlier record is needed.
//
// While a table has failed it flushes the others, but commits nothing and returns that table's error: the
// log is then the only copy of the writes that could not be applied.
func (s *Shard) Checkpoint(ctx context.Context) error {
	if s.config.Follower {
		return errFollower
	}
	asked := time.Now()
	return s.inTurn(ctx, s.checkpointing, func(ctx context.Context) error {
		// A remote store can take long to fail, and those who wait in line should not each find that out anew.
		if err := s.failureSince(asked, &s.pressure.checkpoint); err != nil && s.config.shared {
			return err
		}
		return s.checkpoint(ctx)
	})
}

func (s *Shard) keepCheckpointing(ctx context.Context) {
	s.keepDoing(ctx, "a checkpoint", s.checkpointDue, s.Checkpoint)
}

func (s *Shard) finalCheckpoint(ctx context.Context) error {
	_ = s.buildIndexes(ctx, nil) // or a process that only loads would leave none; the next Open tries again
	if now := s.newest(); now.failure() != nil || s.isSaved(now) {
		s.objects.collect(ctx)
		return nil
	}
	if s.hasExpiredRows() { // they go first, so that the segments which they empty are dropped below
		if err := s.checkpoint(ctx); err != nil {
			return err
		}
	}
	// A process that lives for one statement never compacts in the background, yet it leaves a segment.
	// If this fails nothing is lost, and the checkpoint still matters.
	_ = s.compact(ctx, nil, s.cheapCompactions)
	return s.checkpoint(ctx)
}

// isSaved reports whether the newest checkpoint holds all of a state, and nothing that has expired.
func (s *Shard) isSaved(st *state) bool {
	newest := s.checkpoints[len(s.checkpoints)-1]
	return !newest.doubtful && newest.sequence == st.sequence && newest.compactions == st.compactions &&
		!st.pins.soonest.ExpiredBy(s.config.Clock().UnixMicro()) && !s.hasExpiredRows()
}

func (s *Shard) checkpoint(ctx context.Context) error {
	defer s.fitReserve()
	defer s.objects.collect(ctx)
	s.mu.Lock()
	now, p := s.current, s.pressure
	s.mu.Unlock()
	saved := s.isSaved(now)
	if err := now.failure(); now.weight == p.saved && p.checkpoint.err == nil && (saved || err != nil) {
		return err
	}
	write := func(ctx context.Context) (err error) {
		if !saved {
			now, err = s.save(ctx)
			saved = err == nil
		}
		if err == nil && now.failure() == nil {
			err = s.trim(ctx)
		}
		if err == nil {
			s.announce(func() { s.pressure.saved, s.pressure.savedInline = now.weight, now.inline })
		}
		return err
	}
	timer := s.config.Telemetry.Time(ctx, telemetry.Checkpoint)
	err := s.attempt(ctx, &s.pressure.checkpoint, func() error { return s.config.Reserve.Spend(ctx, write) })
	if timer.Stop(err) != nil {
		s.retryForRoom(err)
		return err
	}
	return now.failure()
}

// save seals the memtables, flushes them and, unless a table has failed, commits a manifest. It returns the state
// at the seal, without holding its files.
func (s *Shard) save(ctx context.Context) (*state, error) {
	if err := s.settleHead(ctx); err != nil {
		return nil, err
	}
	s.config.Sealing.Lock()
	_, answer, err := s.submit(ctx, []Change{{kind: seal}})
	s.config.Sealing.Unlock()
	if err != nil {
		return nil, err
	}
	sealed := answer.sealed
	defer sealed.files.release()
	next := newCheckpoint(sealed)
	defer func() { s.release(next) }()
	pins, err := s.savePins(ctx, sealed, &next)
	if err != nil {
		return sealed, err
	}
	saved, err := s.flush(ctx, sealed, &next)
	if err != nil || sealed.failure() != nil {
		return sealed, err
	}
	s.compactionDue.raise()
	saved.Pins, saved.LastPinID = pins, sealed.pins.lastID
	return sealed, s.commitManifest(ctx, saved, next)
}

// An upload mostly waits, so a cluster flushes so many of a shard's tables at once.
const remoteFlushers = 4

// flush turns the memtables of a sealed state into segments. It returns that state's manifest, and adds the
// files that it names to c, held.
func (s *Shard) flush(ctx context.Context, sealed *state, c *checkpoint) (*Manifest, error) {
	saved := &Manifest{
		Sequence: sealed.sequence, Time: sealed.time, Operation: sealed.operation, Catalog: sealed.catalog, Progress: sealed.progress,
		Rows: map[catalog.TableID]table.Stored{},
	}
	s.objects.hold(sealed.files.files)
	c.files = slices.Clone(sealed.files.files)
	stored, written := make([]table.Stored, len(sealed.versions)), make([]checkpoint, len(sealed.versions))
	flushers, unfailed := errgroup.WithContext(ctx)
	if flushers.SetLimit(1); s.config.shared {
		flushers.SetLimit(remoteFlushers)
	}
	for i, def := range sealed.catalog.Tables {
		flushTable := func() (err error) {
			stored[i], err = sealed.versions[i].Stored(func(memtable *table.Part) (*table.Part, error) {
				if err := unfailed.Err(); err != nil {
					return nil, err
				}
				return s.flushMemtable(ctx, def.ID, sealed.versions[i], memtable, &written[i])
			})
			return err
		}
		flushers.Go(func() error { return sqlerr.Guard(flushTable) })
	}
	err := flushers.Wait()
	for i, def := range sealed.catalog.Tables {
		if sealed.versions[i].Err() != nil {
			saved.Failed = append(saved.Failed, def.ID)
		}
		saved.Rows[def.ID], c.files = stored[i], append(c.files, written[i].files...)
	}
	if err != nil {
		return nil, err
	}
	return saved, nil
}

// flushMemtable returns a memtable as a segment, which it adds to c, held. It writes none if that was done for a pin.
func (s *Shard) flushMemtable(ctx context.Context, id catalog.TableID, v *table.Version, memtable *table.Part, c *checkpoint) (*table.Part, error) {
	if flushed := memtable.Flushed(); flushed != nil && s.objects.hold(flushed.Files()) {
		c.files = append(c.files, flushed.Files()...)
		return flushed, nil
	}
	timer := s.config.Telemetry.Time(ctx, telemetry.Flush)
	files, err := s.rewrite(ctx, id, v, []*table.Part{memtable})
	c.files = append(c.files, files...)
	return memtable.Flushed(), timer.Stop(err)
}
