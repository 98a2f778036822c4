package engine

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

var errAffectedTwice = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Propose each key once, or leave ON CONFLICT out so that the last row wins.")

// A resolver carries out an ON CONFLICT clause.
type resolver struct {
	*rowWriter
	set       []*expr.Program // nil for DO NOTHING
	where     *expr.Program
	returning []*expr.Program

	proposed *keySet // every key so far
	written  []bool  // by its number there
}

func (w *rowWriter) insertOnConflict(insert *plan.Insert) (err error) {
	clause := insert.OnConflict
	r := &resolver{rowWriter: w, proposed: w.newKeySet()}
	layout := slices.Concat(clause.Existing, clause.Excluded)
	if r.set, err = w.x.compile(clause.Set, layout); err != nil {
		return err
	}
	if r.returning, err = w.x.compile(clause.Returning, insert.Row); err != nil {
		return err
	}
	if clause.Where != nil {
		if r.where, err = expr.Compile(clause.Where, layout, &w.x.env); err != nil {
			return err
		}
	}
	if clause.ChangesKey {
		w.moves, w.unconditional = w.newMoves(), true // a row that has left its key must arrive
	}
	return w.x.run(insert.Node, r.propose)
}

func (r *resolver) propose(rows *vector.Batch) error {
	if err := r.check(rows); err != nil {
		return err
	}
	if rows = r.stillDue(rows, rows.Pick(r.key)); rows.Len == 0 {
		return nil
	}
	keys := rows.Pick(r.key)
	found, existing, err := r.x.view.lookUp(r.x.ctx, r.table, keys)
	if err != nil {
		return err
	}
	fresh := absent(rows.Len, found)
	writes := slices.Clone(fresh)

	var pairs, picked vector.Batch // the stored row, then the proposed one
	var updated []uint32           // the proposed rows in pairs
	if r.set != nil && len(found) > 0 {
		picked.Gather(rows, found)
		both := &vector.Batch{Len: len(found), Cols: slices.Concat(existing.Cols, picked.Cols)}
		passes := vector.Bitmap(nil).Filled(both.Len)
		if r.where != nil {
			if err := r.where.Filter(both, passes); err != nil {
				return err
			}
		}
		for i := range passes.Ones() {
			writes.Set(int(found[i]))
			updated = append(updated, found[i])
		}
		pairs.Gather(both, rowsOf(passes))
	}
	if err := r.claim(keys, writes); err != nil {
		return err
	}
	changed, err := r.update(&pairs)
	if err != nil {
		return err
	}
	fresh.And(writes)
	added := rowsOf(fresh)
	if picked.Gather(rows, added); len(added) > 0 {
		err = r.add(&picked)
	}
	if err != nil || r.returned == nil || len(updated)+len(added) == 0 {
		return err
	}
	return r.report(slices.Concat(updated, added), changed, &picked)
}

// report computes RETURNING for the rows that were written, in the order of their places among the proposed ones.
func (r *resolver) report(places []uint32, written ...*vector.Batch) error {
	all := vector.NewBatch(catalog.Types(r.table.Columns))
	for _, rows := range written {
		if rows.Len > 0 {
			all.Append(rows)
		}
	}
	order := rowsOf(vector.Bitmap(nil).Filled(all.Len))
	slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(places[a], places[b]) })
	var rows vector.Batch
	rows.Gather(all, order)
	result, err := evaluate(r.returning, &rows)
	if err != nil {
		return err
	}
	return r.give(result, rows.Pick(r.key))
}

// claim notes the keys of the rows that are to be written. A later row with such a key is dropped from
// writes under DO NOTHING, and is an error under DO UPDATE.
func (r *resolver) claim(keys *vector.Batch, writes vector.Bitmap) error {
	ids, err := r.proposed.add(keys)
	if err != nil {
		return err
	}
	r.written = append(r.written, make([]bool, r.proposed.Len()-len(r.written))...)
	for row, id := range ids {
		switch {
		case !r.written[id]:
			r.written[id] = writes.Get(row)
		case r.set != nil:
			return errAffectedTwice
		default:
			writes.Unset(row)
		}
	}
	return nil
}

// update returns the rows that it has written.
func (r *resolver) update(pairs *vector.Batch) (*vector.Batch, error) {
	if pairs.Len == 0 {
		return pairs, nil
	}
	rows, err := evaluate(r.set, pairs)
	if err == nil {
		err = r.generate(rows)
	}
	if err != nil {
		return nil, err
	}
	return rows, r.replace(pairs.Pick(r.key), rows)
}
