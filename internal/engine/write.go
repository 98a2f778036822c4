package engine

import (
	"errors"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/vector"
)

// optimisticTries is how often a statement races other writers before it makes them wait.
const optimisticTries = 2

// write runs an INSERT, UPDATE, DELETE or COPY, and returns the count for its tag.
func (x *execution) write(p *Prepared) (int64, error) {
	if txn := x.session.txn; txn != nil {
		w, r, err := x.collect(p)
		if err != nil {
			return 0, err
		}
		txn.effects = append(txn.effects, w.effects)
		txn.add(r)
		return w.rows, nil
	}
	var held catalog.TableID // the table whose whole gate is ours; ids start at 1
	for try := 1; ; try++ {
		w, r, err := x.collect(p)
		if err != nil {
			return 0, err
		}
		if x.release(); held == w.table.ID {
			err = x.db.log(x.ctx, r)
		} else {
			err = x.db.commit(x.ctx, r)
		}
		if w.close(); !errors.Is(err, shard.ErrConflict) {
			return w.rows, err
		}
		if try == optimisticTries {
			gate := x.db.gate(w.table.ID)
			if err := gate.Acquire(x.ctx, wholeGate); err != nil {
				return 0, err
			}
			defer gate.Release(wholeGate)
			held = w.table.ID
		}
	}
}

// collect works out a statement's changes from a fresh view. Unless it fails, the caller closes the writer.
func (x *execution) collect(p *Prepared) (*rowWriter, records, error) {
	if err := x.readFor(p); err != nil {
		return nil, nil, err
	}
	statement := p.plan
	if explain, ok := statement.(*plan.Explain); ok {
		statement, x.profile = explain.Statement, &exec.Profile{Untimed: !explain.Timing}
	}
	w := x.newRowWriter(targetOf(statement))
	r, err := w.gather(func() error {
		switch s := statement.(type) {
		case *plan.Insert:
			if s.OnConflict != nil {
				return w.insertOnConflict(s)
			}
			return x.run(s.Node, w.upsert)
		case *plan.Update:
			return w.update(s)
		case *plan.Delete:
			return x.run(s.Node, w.delete)
		}
		return w.copyFrom(statement.(*plan.CopyFrom))
	})
	return w, r, err
}

func targetOf(statement plan.Statement) *catalog.Table {
	switch s := statement.(type) {
	case *plan.Insert:
		return s.Table
	case *plan.Update:
		return s.Table
	case *plan.Delete:
		return s.Table
	}
	return statement.(*plan.CopyFrom).Table
}

// columnsOf returns a batch that shares columns [from, to) of b.
func columnsOf(b *vector.Batch, from, to int) *vector.Batch {
	return &vector.Batch{Len: b.Len, Cols: b.Cols[from:to:to]}
}
