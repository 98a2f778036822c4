package engine

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

var errAffectedTwice = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Propose each key once, or leave ON CONFLICT out so that the last row wins.")

// A resolver carries out an ON CONFLICT clause.
type resolver struct {
	*rowWriter
	set   []*expr.Program // nil for DO NOTHING
	where *expr.Program

	proposed *hashtable.Table // every key so far
	written  []bool           // by its number there
	ids      []uint32
}

func (w *rowWriter) insertOnConflict(insert *plan.Insert) (err error) {
	clause := insert.OnConflict
	r := &resolver{rowWriter: w, proposed: hashtable.New(catalog.Types(w.table.KeyColumns()))}
	layout := slices.Concat(clause.Existing, clause.Excluded)
	for _, e := range clause.Set {
		program, err := expr.Compile(e, layout, &w.x.env)
		if err != nil {
			return err
		}
		r.set = append(r.set, program)
	}
	if clause.Where != nil {
		if r.where, err = expr.Compile(clause.Where, layout, &w.x.env); err != nil {
			return err
		}
	}
	if clause.ChangesKey {
		w.moves = newMoves(w.table)
	}
	return w.x.run(insert.Node, r.propose)
}

func (r *resolver) propose(rows *vector.Batch) error {
	if err := r.checkNotNull(rows); err != nil {
		return err
	}
	keys := rows.Pick(r.key)
	found, existing, err := r.x.view.lookUp(r.table, keys)
	if err != nil {
		return err
	}
	fresh := absent(rows.Len, found)
	writes := slices.Clone(fresh)

	var pairs, picked vector.Batch // the stored row, then the proposed one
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
		}
		pairs.Gather(both, rowsOf(passes))
	}
	if err := r.claim(keys, writes); err != nil {
		return err
	}
	if err := r.update(&pairs); err != nil {
		return err
	}
	if fresh.And(writes); !fresh.Any() {
		return nil
	}
	picked.Gather(rows, rowsOf(fresh))
	return r.add(&picked)
}

// claim notes the keys of the rows that are to be written. A later row with such a key is dropped from
// writes under DO NOTHING, and is an error under DO UPDATE.
func (r *resolver) claim(keys *vector.Batch, writes vector.Bitmap) error {
	r.ids = vector.Resize(r.ids, keys.Len)
	r.proposed.Insert(keys, r.ids)
	r.written = append(r.written, make([]bool, r.proposed.Len()-len(r.written))...)
	for row, id := range r.ids {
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

func (r *resolver) update(pairs *vector.Batch) (err error) {
	if pairs.Len == 0 {
		return nil
	}
	rows := &vector.Batch{Len: pairs.Len, Cols: make([]*vector.Vector, len(r.set))}
	for i, program := range r.set {
		if rows.Cols[i], err = program.Eval(pairs); err != nil {
			return err
		}
	}
	return r.replace(pairs.Pick(r.key), rows)
}
