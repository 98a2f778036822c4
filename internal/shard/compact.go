package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// Close merges segments only if the result has at most this many rows, which takes milliseconds.
const cheapRows = 32 << 10

// A policy picks the runs of a table's segments to rewrite.
type policy func(*table.Version) [][]*table.Part

// segmentSize shares a Writer's memory among its segments, of which one that is being finished takes about twice its
// size. A compaction makes none larger.
func (p *Port) segmentSize() table.Size {
	return table.Size{Rows: p.config.SegmentRows, Bytes: max(leastSegmentBytes, p.config.WriterBytes/(1+2*segmentsInFlight))}
}

// compactions picks only the run that copies the fewest rows for each of its segments, so that small new segments
// never wait until all of a large table has been rewritten.
func (s *Shard) compactions(v *table.Version) [][]*table.Part {
	runs := v.Compactions(s.segmentSize())
	slices.SortStableFunc(runs, func(a, b []*table.Part) int { return cmp.Compare(liveRows(a)/len(a), liveRows(b)/len(b)) })
	return firstOf(runs)
}

func firstOf(runs [][]*table.Part) [][]*table.Part { return runs[:min(1, len(runs))] }

func (s *Shard) vacuums(v *table.Version) [][]*table.Part { return v.Vacuums(s.segmentSize()) }

func (s *Shard) cheapCompactions(v *table.Version) [][]*table.Part {
	size := s.segmentSize()
	size.Rows = min(size.Rows, cheapRows)
	return slices.DeleteFunc(v.Compactions(size), func(run []*table.Part) bool { return run[0].LiveRows() > cheapRows })
}

func liveRows(run []*table.Part) (rows int) {
	for _, p := range run {
		rows += p.LiveRows()
	}
	return rows
}

// Vacuum flushes the given tables, or all if there are none, rewrites them without their deleted rows and
// dropped columns in as few segments as it can, and frees the space that no snapshot needs.
func (s *Shard) Vacuum(ctx context.Context, tables ...catalog.TableID) error {
	if err := s.Checkpoint(ctx); err != nil {
		return err
	}
	err := s.compactNow(ctx, tables, s.vacuums)
	return cmp.Or(err, s.Checkpoint(ctx))
}

// VacuumFull is Vacuum, but rewrites every segment, so that no dictionary keeps the text of a deleted row.
func (s *Shard) VacuumFull(ctx context.Context, tables ...catalog.TableID) error {
	if err := s.Checkpoint(ctx); err != nil {
		return err
	}
	err := s.inTurn(ctx, s.compacting, func(ctx context.Context) error {
		var remaining int // rounds, at most
		err := s.compact(ctx, tables, func(v *table.Version) [][]*table.Part {
			v.Disinherit()
			remaining = max(remaining, len(v.Parts()))
			return nil
		})
		// One run a round, so that each new segment can inherit from the one before.
		for ; remaining > 0 && err == nil; remaining-- {
			err = s.compact(ctx, tables, func(v *table.Version) [][]*table.Part { return firstOf(v.Outcasts(s.segmentSize())) })
		}
		return err
	})
	return cmp.Or(err, s.Checkpoint(ctx))
}

func (s *Shard) keepCompacting(ctx context.Context) {
	s.keepDoing(ctx, "a compaction", s.compactionDue, func(ctx context.Context) error { return s.compactNow(ctx, nil, s.compactions) })
}

func (s *Shard) compactNow(ctx context.Context, tables []catalog.TableID, pick policy) error {
	return s.inTurn(ctx, s.compacting, func(ctx context.Context) error {
		return s.attempt(ctx, &s.pressure.compaction, func() error {
			defer s.announce(s.gauge) // segments found damaged are surplus no longer
			return s.compact(ctx, tables, pick)
		})
	})
}

// compact rewrites what the policy picks. The next checkpoint makes the result durable. One table's error
// does not stop the others.
func (s *Shard) compact(ctx context.Context, tables []catalog.TableID, pick policy) error {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	var firstErr error
	for i, def := range snapshot.state.catalog.Tables {
		if len(tables) > 0 && !slices.Contains(tables, cmp.Or(def.Owner, def.ID)) {
			continue
		}
		for _, run := range pick(snapshot.state.versions[i]) {
			timer := s.config.Telemetry.Time(ctx, telemetry.Compaction)
			files, err := s.rewrite(ctx, def.ID, snapshot.state.versions[i], run)
			if timer.Stop(err) != nil {
				firstErr = cmp.Or(firstErr, err)
				break
			}
			s.objects.release(files)
			s.compactionDue.raise() // the result may complete another run
		}
	}
	return firstErr
}

// rewrite replaces parts of a table, in a version that the caller holds, with one segment of their live rows. It returns
// that segment and its index files, held, or none if there are no such rows.
func (s *Shard) rewrite(ctx context.Context, id catalog.TableID, v *table.Version, parts []*table.Part) (files []*table.File, err error) {
	var file *table.File
	r := table.NewRewrite(parts)
	if r.Rows() > 0 {
		r.Follow(v)
		if file, err = s.objects.create(ctx, r.Rows(), r.Write); err != nil {
			return nil, err
		}
		files = append(s.indexRewritten(ctx, r, file), file)
	}
	r.Wrote(file)
	s.applying.Lock()
	defer s.applying.Unlock()
	if t := s.machine.table(id); t != nil {
		t.Replace(r, file)
		if s.machine.reshaped = true; parts[0].File() != nil {
			s.machine.compactions++
		}
		s.publish()
	}
	return files, nil
}
