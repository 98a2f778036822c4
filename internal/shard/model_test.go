package shard

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

var seeds = flag.Int("seeds", 4, "how many seeds the randomised tests try")

// A model is what a shard should hold.
type model map[catalog.TableID]contents

func (m model) clone() model {
	clone := model{}
	for id, rows := range m {
		clone[id] = maps.Clone(rows)
	}
	return clone
}

func (m model) apply(w write, sequence uint64) (count Count) {
	for _, r := range w.rows {
		if _, exists := m[w.def.ID][r.k]; exists {
			count.Removed++
		}
		if delete(m[w.def.ID], r.k); !w.delete {
			m[w.def.ID][r.k] = row{r.v, sequence}
			count.Written++
		}
	}
	return count
}

func (m model) accepts(writes []write) bool {
	touched := map[[2]int64]bool{}
	for _, w := range writes {
		for _, r := range w.rows {
			old, exists := m[w.def.ID][r.k]
			wrong := w.expect.Kind == table.Absent && exists ||
				w.expect.Kind == table.Unchanged && (!exists || old.sequence > w.expect.Since)
			if wrong && !touched[[2]int64{int64(w.def.ID), r.k}] {
				return false
			}
		}
		for _, r := range w.rows {
			touched[[2]int64{int64(w.def.ID), r.k}] = true
		}
	}
	return true
}

// differs says how a snapshot departs from the model, by scans and by look-ups.
func (m model) differs(snapshot *Snapshot) error {
	if got := len(snapshot.Catalog().Tables); got != len(m) {
		return fmt.Errorf("%d tables, want %d", got, len(m))
	}
	for _, def := range snapshot.Catalog().Tables {
		got, err := scan(snapshot, def)
		if err != nil {
			return err
		}
		want, exists := m[def.ID]
		if !exists || !maps.Equal(got, want) {
			return fmt.Errorf("table %s holds\n%v, want\n%v", def.Name, got, want)
		}
	}
	return nil
}

// A generator makes random writes to a model's tables.
type generator struct {
	*rand.Rand
	defs    []*catalog.Table
	lastKey int64 // of rows appended to tables without a key
}

const keySpace = 150

func newGenerator(seed int) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), lastKey: keySpace}
}

func (g *generator) table() *catalog.Table { return g.defs[g.IntN(len(g.defs))] }

func (g *generator) write(m model, sequence uint64) write {
	w := write{def: g.table(), delete: g.IntN(4) == 0}
	switch g.IntN(6) {
	case 0:
		w.expect = Absent()
	case 1, 2:
		w.expect = UnchangedSince(sequence - min(sequence, uint64(g.IntN(2)*g.IntN(8))))
	}
	existing := slices.Sorted(maps.Keys(m[w.def.ID]))
	for range []int{0, 1, 1, 3, 10, 30, 70}[g.IntN(7)] {
		k := g.Int64N(keySpace)
		switch careful := g.IntN(40) > 0; {
		case len(w.def.Key) == 0 && !w.delete && w.expect.Kind == table.Anything, w.expect.Kind == table.Absent && careful:
			g.lastKey++
			k = g.lastKey
		case len(existing) > 0 && (w.expect.Kind == table.Unchanged && careful || w.delete && g.IntN(2) == 0):
			k = existing[g.IntN(len(existing))]
		}
		w.rows = append(w.rows, pair{k, g.Int64N(6)})
	}
	return w
}

// A simulation drives a shard and a model alike.
type simulation struct {
	*generator
	t     *testing.T
	disk  *faultfs.FS
	node  *node
	model model
	held  []heldSnapshot
}

type heldSnapshot struct {
	snapshot *Snapshot
	model    model
}

func TestShardAgreesWithModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := &simulation{generator: newGenerator(seed), t: t, disk: faultfs.New(uint64(seed)), model: model{}}
			s.node = open(t, s.disk, tiny)
			for range styles {
				s.createAndLoad()
			}
			for range 150 {
				s.step()
				snapshot := s.node.Snapshot()
				s.verify(snapshot, s.model)
				snapshot.Release()
			}
			s.release(len(s.held))
			must(t, s.node.Vacuum(ctx))
			s.expectNoGarbage()
			if s.node.close(); s.disk.Handles() != 0 {
				t.Errorf("%d files or mappings are left open", s.disk.Handles())
			}
		})
	}
}

func (s *simulation) step() {
	switch n := s.IntN(100); {
	case n < 55:
		s.commit()
	case n < 67:
		s.transact()
	case n < 77:
		s.node.flush()
	case n < 80:
		must(s.t, s.node.Vacuum(ctx, s.table().ID))
	case n < 86:
		s.held = append(s.held, heldSnapshot{s.node.Snapshot(), s.model.clone()})
	case n < 90:
		s.release(min(1, len(s.held)))
	case n < 92:
		id := s.table().ID
		s.node.commit(Truncate(id))
		clear(s.model[id])
	case n < 94:
		s.node.commit(DropTable(s.defs[0].ID))
		delete(s.model, s.defs[0].ID)
		s.defs = s.defs[1:]
		s.createAndLoad()
	default:
		s.restart()
	}
}

func (s *simulation) restart() {
	if s.IntN(2) == 0 {
		s.node.close()
	} else {
		s.node.crash()
	}
	s.release(len(s.held)) // they outlive the shard
	s.disk = s.disk.Reboot()
	s.node = open(s.t, s.disk, tiny)
}

func (s *simulation) release(n int) {
	for _, h := range s.held[:n] {
		s.verify(h.snapshot, h.model)
		h.snapshot.Release()
	}
	s.held = s.held[n:]
}

func (s *simulation) createAndLoad() {
	id := s.node.newest().catalog.LastTableID + 1
	load := write{def: define(id, style(id)%styles), rows: span(0, s.Int64N(keySpace), 1)}
	writer, c, err := load.prepare(s.node.Shard)
	must(s.t, err)
	defer writer.Close()
	outcome, err := s.node.Commit(ctx, CreateTable(load.def), c)
	must(s.t, err)
	s.defs, s.model[id] = append(s.defs, load.def), contents{}
	s.model.apply(load, outcome.Sequence)
}

func (s *simulation) commit() {
	var writes []write
	after := s.model.clone()
	for range 1 + s.IntN(2)*s.IntN(4) {
		w := s.write(after, s.node.newest().sequence)
		writes = append(writes, w)
		after.apply(w, 0)
	}
	outcome, err := s.node.try(writes...)
	s.settle(writes, outcome, err)
}

func (s *simulation) settle(writes []write, outcome Outcome, err error) {
	if !s.model.accepts(writes) {
		if !errors.Is(err, ErrConflict) {
			s.t.Fatalf("got %v, want a conflict for %v", err, writes)
		}
		return
	}
	must(s.t, err)
	for i, w := range writes {
		want, got := s.model.apply(w, outcome.Sequence), outcome.Counts[i]
		if len(w.def.OrderBy) > 0 && !w.delete {
			got.Removed = want.Removed // a sorted segment drops its own duplicates before they can be counted
		}
		if got != want {
			s.t.Fatalf("got counts %+v, want %+v", got, want)
		}
	}
}

// transact lays a growing overlay over a shard that changes meanwhile, then commits it.
func (s *simulation) transact() {
	var overlay Overlay
	var writes []write
	view := func() model {
		m := s.model.clone()
		for _, w := range writes {
			m.apply(w, 0)
		}
		return m
	}
	for range 1 + s.IntN(8) {
		w := s.write(view(), s.node.newest().sequence)
		writer, c, err := w.prepare(s.node.Shard)
		must(s.t, err)
		defer writer.Close()
		overlay.Add(c)
		writes = append(writes, w)
		switch s.IntN(8) {
		case 0:
			writes = writes[:s.IntN(len(writes))]
			overlay.Rewind(len(writes))
		case 1:
			s.commit()
		case 2:
			s.node.flush()
		}
		base := s.node.Snapshot()
		snapshot := base.With(&overlay)
		if base.Release(); s.IntN(6) == 0 {
			s.held = append(s.held, heldSnapshot{snapshot, view()})
		} else {
			s.verify(snapshot, view())
			snapshot.Release()
		}
	}
	checked := s.node.Check(ctx, overlay.Changes()...)
	outcome, err := s.node.Commit(ctx, overlay.Changes()...)
	if !errors.Is(err, checked) {
		s.t.Fatalf("Check gave %v, and Commit %v", checked, err)
	}
	s.settle(writes, outcome, err)
}

func (s *simulation) verify(snapshot *Snapshot, m model) {
	s.t.Helper()
	must(s.t, m.differs(snapshot))
	if s.IntN(2) == 0 { // look-ups warm the index, and writes should also meet it cold
		return
	}
	def := snapshot.Catalog().Tables[s.IntN(len(m))]
	var keys []pair
	var want []uint32
	for i := range uint32(1 + s.IntN(6)) {
		k := []int64{s.Int64N(keySpace), s.lastKey - s.Int64N(20)}[s.IntN(2)]
		r, exists := m[def.ID][k]
		if keys = append(keys, pair{k, r.v}); exists {
			want = append(want, i)
		}
	}
	found, rows, err := snapshot.Lookup(def.ID, batchOf(def.KeyColumns(), keys))
	must(s.t, err)
	if !slices.Equal(found, want) || rows.Len != len(want) {
		s.t.Fatalf("of %v, found %v, want %v", keys, found, want)
	}
	for i, at := range found {
		if got := (pair{intOrZero(rows.Cols[0], i), intOrZero(rows.Cols[2], i)}); got != keys[at] {
			s.t.Fatalf("looked up %v, want %v", got, keys[at])
		}
	}
}

func (s *simulation) expectNoGarbage() {
	eventually(s.t, "the store holds only what is in use", func() bool {
		s.node.flush()
		var want []string
		for _, def := range s.defs {
			for _, p := range s.node.parts(def) {
				want = append(want, p.File().Name)
			}
		}
		slices.Sort(want)
		return slices.Equal(s.node.objectNames(segmentSuffix), want) && len(s.node.objectNames(manifestSuffix)) == 1
	})
}
