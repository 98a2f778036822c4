package exec

import (
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

func (r *run) union(n *plan.Union) (stream, error) {
	branches := make([]stream, len(n.Branches))
	for i, branch := range n.Branches {
		var err error
		if branches[i], err = r.build(branch); err != nil {
			return stream{}, err
		}
	}
	return concatenated(branches), nil
}

// concatenated lays streams' morsels end to end.
func concatenated(branches []stream) stream {
	ends, total := make([]int, len(branches)), 0
	for i, branch := range branches {
		total += branch.morsels
		ends[i] = total
	}
	waits := slices.ContainsFunc(branches, func(s stream) bool { return s.waits })
	return stream{morsels: total, waits: waits, open: func() (reader, error) {
		readers := make([]reader, len(branches))
		return func(morsel int, emit sink) (err error) {
			i := sort.SearchInts(ends, morsel+1)
			if readers[i] == nil {
				if readers[i], err = branches[i].open(); err != nil {
					return err
				}
			}
			return readers[i](morsel-ends[i]+branches[i].morsels, emit)
		}, nil
	}}
}

// sharing returns a run in which Shared nodes with the given id read the stream that rows returns.
func (r *run) sharing(id plan.SharedID, rows func() (stream, error)) *run {
	inner := *r
	inner.shared = map[plan.SharedID]func() (stream, error){}
	maps.Copy(inner.shared, r.shared)
	inner.shared[id] = rows
	return &inner
}

func (r *run) with(n *plan.With) (stream, error) {
	stored := sync.OnceValues(func() (stream, error) {
		rows := r.newStore()
		err := r.emitAll(n.Definition, inPieces(rows.add))
		return rows.stream(), err
	})
	if readers, repeated := plan.Readers(n.ID, &n.Body); len(readers) == 1 && !repeated {
		// Nothing need be stored, and a LIMIT can stop an endless recursion.
		stored = func() (stream, error) { return r.build(n.Definition) }
	}
	return r.sharing(n.ID, stored).build(n.Body)
}

// recursive computes one round at a time, as its rows are asked for.
func (r *run) recursive(n *plan.Recursive) stream {
	return single(func(emit sink) error {
		pass := func(b *vector.Batch, emit sink) error { return emit(b) }
		if n.Distinct {
			pass = r.firstSightings(n.Cols)
		}
		node, last := n.Base, r.newStore()
		for {
			rows, round := r.newStore(), r.sharing(n.ID, func() (stream, error) { return last.stream(), nil })
			round.openAccount()
			err := round.emitAll(node, inPieces(func(b *vector.Batch) error {
				return pass(b, func(b *vector.Batch) error {
					// A copy, or each round's dictionaries would keep the round before alive.
					if err := rows.add(b.Clone()); err != nil {
						return err
					}
					return emit(b)
				})
			}))
			round.account.Close()
			if last.charge.Release(); err != nil || rows.isEmpty() {
				return err
			}
			node, last = n.Step, rows
		}
	})
}

// firstSightings returns an operator that drops every row which it has seen before.
func (r *run) firstSightings(columns []expr.Column) operator {
	seen, charge := hashtable.New(expr.Types(columns)), r.account.Charge()
	var ids []uint32
	var fresh vector.Batch
	return func(b *vector.Batch, emit sink) error {
		before := seen.Len()
		ids = vector.Resize(ids, b.Len)
		seen.Insert(b, ids)
		if err := charge.Require(seen.Bytes(), "a recursive UNION"); err != nil || seen.Len() == before {
			return err
		}
		fresh.Slice(seen.Keys(), before, seen.Len())
		return emit(&fresh)
	}
}
