package shard

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// At most so many index files are built at once, which bounds their memory.
const indexBuilders = 4

// BuildIndexes writes the index files that the segments of the given tables lack, or of all if there are none. Writes go
// on meanwhile. Queries use each file as soon as it is stored, and the next checkpoint makes it last.
func (s *Shard) BuildIndexes(ctx context.Context, tables ...catalog.TableID) error {
	if s.config.Follower {
		return nil
	}
	return s.inTurn(ctx, s.indexing, func(ctx context.Context) error { return s.buildIndexes(ctx, tables) })
}

func (s *Shard) keepIndexing(ctx context.Context) {
	s.keepDoing(ctx, "building an index", s.indexDue, func(ctx context.Context) error { return s.BuildIndexes(ctx) })
}

// buildIndexes lets no segment's error stop the others. The store's does, as each would take as long to meet it again.
func (s *Shard) buildIndexes(ctx context.Context, tables []catalog.TableID) error {
	snapshot := s.Snapshot()
	defer snapshot.Release()
	var builders errgroup.Group
	var outage atomic.Bool
	builders.SetLimit(min(indexBuilders, runtime.GOMAXPROCS(0)))
	for i, def := range snapshot.state.catalog.Tables {
		if len(def.Indexes) == 0 || len(tables) > 0 && !slices.Contains(tables, def.ID) {
			continue
		}
		for _, p := range snapshot.state.versions[i].Parts() {
			for _, column := range p.Unindexed() {
				builders.Go(func() (err error) {
					if !outage.Load() {
						err = s.buildIndex(ctx, def, p, column)
					}
					if sqlerr.Is(err, sqlerr.IOError) {
						outage.Store(true)
					}
					return err
				})
			}
		}
	}
	return cmp.Or(builders.Wait(), ctx.Err())
}

func (s *Shard) buildIndex(ctx context.Context, def *catalog.Table, p *table.Part, column catalog.ColumnID) error {
	if ctx.Err() != nil || !s.newest().awaitsIndex(def.ID, p.File(), column) {
		return nil
	}
	if damage := p.IndexState(column).Damage; damage != nil {
		slog.Warn("an index file is being built again", "table", def.Name, "index", def.IndexOn(column).Name, "cause", damage)
	}
	file, err := s.createIndex(ctx, p, column)
	if err != nil {
		return err
	}
	defer s.objects.release([]*table.File{file})
	s.applying.Lock()
	defer s.applying.Unlock()
	if t := s.machine.table(def.ID); t != nil && t.AddIndex(p.File(), column, file) {
		s.machine.reshaped = true
		s.machine.compactions++
		s.publish()
	}
	return nil
}

// indexRewritten makes the index files of a segment before it takes its place, so that no query finds it without them,
// and returns them, held. Rows matter more than indexes: what fails here is left to keepIndexing.
func (s *Shard) indexRewritten(ctx context.Context, r *table.Rewrite, segment *table.File) []*table.File {
	return r.Index(segment, func(p *table.Part, column catalog.ColumnID) *table.File {
		file, _ := s.createIndex(ctx, p, column)
		return file
	})
}

// awaitsIndex is false once the segment has been merged away, or the index dropped.
func (st *state) awaitsIndex(id catalog.TableID, segment *table.File, column catalog.ColumnID) bool {
	v := st.version(id)
	return v != nil && slices.ContainsFunc(v.Parts(), func(p *table.Part) bool {
		return p.File() == segment && slices.Contains(p.Unindexed(), column)
	})
}

// createIndex stores the index file of a segment's column and returns it, held.
func (s *Shard) createIndex(ctx context.Context, p *table.Part, column catalog.ColumnID) (*table.File, error) {
	timer := s.config.Telemetry.Time(ctx, telemetry.Index)
	file, err := s.objects.createNamed(ctx, store.UniqueName(indexSuffix), p.Rows(), func(ctx context.Context, w io.Writer) error { return p.WriteIndex(ctx, column, w) })
	return file, timer.Stop(err)
}
