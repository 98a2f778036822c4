package engine

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// A mutator makes a stream's rows fit to be logged: it gives them their defaults and generated columns, and finds
// those that break a constraint.
type mutator struct {
	*rowWriter
	defaults []*expr.Program
	partial  bool
	unsteady []int // key columns that no row may leave to their defaults
}

func (x *execution) newMutator(def *catalog.Table, partial, rereads bool) (*mutator, error) {
	if partial {
		if err := bind.CheckPartial(def); err != nil {
			return nil, err
		}
	}
	into, err := bind.Load(def, nil, x.env.Func.Zone)
	if err != nil {
		return nil, err
	}
	w := &mutator{rowWriter: x.newRowWriter(into.Into()), partial: partial}
	if w.defaults, err = x.compile(into.Defaults, nil); err != nil {
		return nil, err
	}
	if rereads && len(x.db.ports) > 1 {
		w.requireSteadyKeys(into.Defaults)
	}
	return w, w.compile()
}

// requireSteadyKeys is for rows that may be read again after only some shards have had them. Each must then get the same key,
// and so the same shard, or it could be stored twice or not at all.
func (w *mutator) requireSteadyKeys(defaults []*expr.Expr) {
	for _, i := range w.key {
		if i < len(defaults) && defaults[i].Contains(changesByItself) {
			w.unsteady = append(w.unsteady, i)
		}
	}
}

// withoutKey sets in broken the rows that lack one of those columns.
func (w *mutator) withoutKey(m table.Mutations, broken map[int]*violation) {
	for _, i := range w.unsteady {
		absent, name := vector.Bitmap(nil).Filled(m.Rows.Len), w.table.Columns[i].Name
		if m.Rows.Cols[i] != nil {
			if absent = nil; i < len(m.Absent) {
				absent = m.Absent[i]
			}
		}
		v := &violation{name, sqlerr.Unsupported("with several shards, a message that leaves key column %q to its default", name)}
		for row := range absent.Ones() {
			broken[row] = v
		}
	}
}

func nulls(c catalog.Column, n int) *vector.Vector {
	return vector.Constant(n, vector.Null(c.Type))
}

// withDefaults returns mutations in which every absent value of an upsert is its column's default, and only
// those that are to be kept are still marked.
func (w *mutator) withDefaults(m table.Mutations, kept []vector.Bitmap) (_ table.Mutations, err error) {
	rows := &vector.Batch{Len: m.Rows.Len, Cols: slices.Clone(m.Rows.Cols)}
	absent := make([]vector.Bitmap, len(rows.Cols))
	copy(absent, m.Absent)
	for i, c := range w.table.Columns {
		if rows.Cols[i] == nil {
			rows.Cols[i], absent[i] = nulls(c, rows.Len), vector.Bitmap(nil).Filled(rows.Len)
		}
		if c.Default == "" || !absent[i].Any() {
			continue
		}
		wanting := slices.Clone(absent[i])
		wanting.AndNot(m.Deletes)
		if rows.Cols[i], err = w.withDefault(i, rows.Cols[i], wanting); err != nil {
			return m, err
		}
	}
	m.Rows, m.Absent = rows, nil
	if !w.partial {
		if !slices.ContainsFunc(kept, vector.Bitmap.Any) {
			return m, nil
		}
		copy(absent, kept)
	}
	for i, generated := range w.target.Generated { // such a column is kept along with the one that it comes from
		if generated == nil {
			continue
		}
		absent[i] = nil
		if from := bind.ReadOutsideKey(w.target, generated); len(from) > 0 {
			absent[i] = absent[from[0]]
		}
	}
	for _, i := range w.key {
		absent[i] = nil
	}
	m.Absent = absent
	return m, nil
}

// withDefault returns a column with its default in the rows that want it, and changes that bitmap.
func (w *mutator) withDefault(column int, given *vector.Vector, wanting vector.Bitmap) (*vector.Vector, error) {
	if !wanting.Any() {
		return given, nil
	}
	values, err := w.defaults[column].Eval(&vector.Batch{Len: wanting.Count()})
	if err != nil {
		return nil, err
	}
	var picked, flat vector.Vector
	merged := new(vector.Vector)
	merged.Reset(given.Type, given.Len)
	merged.Scatter(rowsOf(wanting), values.Clone()) // the program reuses its memory
	wanting.Invert(given.Len)
	others := rowsOf(wanting)
	picked.Gather(given.Flat(&flat), others)
	merged.Scatter(others, &picked)
	return merged, nil
}

// screen sets in broken what each row breaks, if anything.
func (w *mutator) screen(m table.Mutations, broken map[int]*violation) error {
	note := func(complete *vector.Batch, first int, byRow []*violation) error {
		for row, v := range byRow {
			if v != nil && m.Deletes != nil && m.Deletes.Get(first+row) {
				v = w.missingKey(complete, row)
			}
			if v != nil {
				broken[first+row] = w.withKeptHint(v, m, first+row)
			}
		}
		return nil
	}
	return w.sift(m.Rows, 0, note, func(row int, err *sqlerr.Error) error {
		broken[row] = w.withKeptHint(&violation{err: err}, m, row)
		return nil
	})
}

// withKeptHint explains a violation that may come from a default which stands in for a kept value.
func (w *mutator) withKeptHint(v *violation, m table.Mutations, row int) *violation {
	for i, absent := range m.Absent {
		if absent != nil && absent.Get(row) && (v.column == "" || v.column == w.table.Columns[i].Name) {
			return &violation{v.column, v.err.WithHint("An absent column is checked with its default, not its stored value. Send it too.")}
		}
	}
	return v
}

// missingKey returns the one violation that a delete can commit, or nil.
func (w *mutator) missingKey(rows *vector.Batch, row int) *violation {
	for _, i := range w.key {
		if name := w.table.Columns[i].Name; rows.Cols[i].IsNull(row) {
			return &violation{name, sqlerr.New(sqlerr.NotNullViolation, "a delete has no value for key column %q", name)}
		}
	}
	return nil
}

// undecidable returns the rows that keep a value which a constraint or generated column needs beside others.
func (w *mutator) undecidable(kept []vector.Bitmap) map[int]*violation {
	broken := map[int]*violation{}
	expressions := slices.Clone(w.target.Generated)
	for _, check := range w.target.Checks {
		expressions = append(expressions, check.Fails)
	}
	for i, rows := range kept {
		needsOthers := func(e *expr.Expr) bool {
			read := bind.ReadOutsideKey(w.target, e)
			return len(read) > 1 && slices.Contains(read, i)
		}
		if !rows.Any() || len(w.table.Key) > 0 && !slices.ContainsFunc(expressions, needsOthers) {
			continue
		}
		name := w.table.Columns[i].Name
		v := &violation{name, sqlerr.New(sqlerr.FeatureNotSupported, "the message withholds column %q, without which its row cannot be written", name)}
		for row := range rows.Ones() {
			broken[row] = v
		}
	}
	return broken
}

// prepare returns the rows that can be written, whole, and what each of the others breaks, by its position in m.
func (w *mutator) prepare(m table.Mutations, kept []vector.Bitmap) (_ table.Mutations, broken map[int]*violation, err error) {
	broken = w.undecidable(kept)
	w.withoutKey(m, broken)
	if m, err = w.withDefaults(m, kept); err != nil {
		return m, nil, err
	}
	if err := w.screen(m, broken); err != nil {
		return m, nil, err
	}
	if len(w.table.Key) == 0 {
		for row := range m.Deletes.Ones() {
			broken[row] = &violation{err: sqlerr.Unsupported("a delete from table %q, which has no primary key,", w.table.Name)}
		}
	}
	if len(broken) > 0 {
		good := vector.Bitmap(nil).Filled(m.Rows.Len)
		for row := range broken {
			good.Unset(row)
		}
		m = m.Gather(rowsOf(good))
	}
	if len(w.table.Key) == 0 {
		m.Absent = nil
	}
	if !m.Deletes.Any() {
		m.Deletes = nil
	}
	if m.Rows.Len == 0 {
		return m, broken, nil
	}
	if err := w.generate(m.Rows); err != nil {
		return m, nil, err
	}
	for i, program := range w.generators {
		if program != nil {
			m.Rows.Cols[i] = m.Rows.Cols[i].Clone() // the program reuses its memory
		}
	}
	return m, broken, nil
}
