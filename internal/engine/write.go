package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/exec"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vector"
)

// optimisticTries is how often a statement races other writers before it makes them wait.
const optimisticTries = 2

// write runs an INSERT, UPDATE, DELETE or COPY. The writer that it returns has the count and the rows to return.
func (x *execution) write(p *Prepared) (*rowWriter, error) {
	txn := x.session.txn
	if txn == nil {
		return x.writeAlone(p)
	}
	if err := x.refresh(p, x.session.catalog()); err != nil {
		return nil, err
	}
	if isBlind(p.plan) && x.session.current.values[setting.Isolation] != setting.RepeatableRead {
		return x.bufferBlind(p.plan.(plan.Write))
	}
	w, r, err := x.collect(p)
	if err != nil {
		return nil, err
	}
	txn.effects = append(txn.effects, w.effects)
	txn.add(r)
	return w, nil
}

// isBlind reports whether a statement writes rows without reading any.
func isBlind(statement plan.Statement) bool {
	switch s := statement.(type) {
	case *plan.CopyFrom:
		return !s.OnError.Ignore // its rejects end with it
	case *plan.Insert:
		return s.OnConflict == nil && !scans(s.Node)
	}
	return false
}

func scans(node plan.Node) bool {
	_, isScan := node.(*plan.Scan)
	return isScan || readsStored(node) || slices.ContainsFunc(node.Inputs(), func(input *plan.Node) bool { return scans(*input) })
}

// bufferBlind adds rows to the change that the transaction has open for their table, so that many small INSERTs
// cost what one large one does. A failure may leave some of them there, but it fails the transaction, and any
// savepoint that can mend that is older than the change.
func (x *execution) bufferBlind(statement plan.Write) (*rowWriter, error) {
	txn, table := x.session.txn, statement.Into().Table
	txn.queries++
	i := slices.IndexFunc(txn.open, func(e *effects) bool { return e.table.ID == table.ID })
	if i >= 0 && txn.open[i].table != table { // it was altered
		if err := txn.seal(x.ctx); err != nil {
			return nil, err
		}
		i = -1
	}
	if i < 0 {
		e := x.newEffects(table, nil)
		i, txn.open, txn.effects = len(txn.open), append(txn.open, e), append(txn.effects, e)
	}
	w := &rowWriter{effects: txn.open[i], x: x, target: statement.Into()}
	return w, w.run(func() error { return w.feed(statement) })
}

// writeAlone commits a statement by itself, and runs it again if another writer got there first.
func (x *execution) writeAlone(p *Prepared) (_ *rowWriter, err error) {
	defer func() {
		x.redo.returned.close()
		err = explainPartial(err, x.redo.committed)
	}()
	var held catalog.TableID // the table whose whole gate is ours; ids start at 1
	for try := 1; ; try++ {
		w, r, err := x.collect(p)
		if err != nil {
			return nil, err
		}
		commit := x.db.commit
		if x.release(); held == w.table.ID {
			commit = x.db.log
		}
		if r, err = x.claim(r, w.rows); err == nil && p.rereads {
			err = x.db.cluster.foresee(x.ctx, r)
		}
		if err == nil {
			err = x.commitRows(r, []*effects{w.effects}, commit)
		}
		switch {
		case err == nil:
			err = x.redo.complete(w, r)
		case errors.Is(err, shard.ErrConflict) || x.redo.committed != nil:
			err = cmp.Or(x.redo.note(w, r), err)
		}
		if w.close(); err == nil {
			x.announceSkipped(r.count())
			return w, nil
		}
		if w.returned.close(); !errors.Is(err, shard.ErrConflict) || p.rereads && x.redo.committed != nil {
			return nil, err
		}
		if try == optimisticTries {
			gate := x.db.gate(w.table.ID)
			before := x.enter(telemetry.Wait)
			err := gate.Acquire(x.ctx, wholeGate)
			if x.enter(before); err != nil {
				return nil, err
			}
			defer gate.Release(wholeGate)
			held = w.table.ID
		}
	}
}

// collect works out a statement's changes from a fresh view. Unless it fails, the caller closes the writer.
func (x *execution) collect(p *Prepared) (w *rowWriter, r records, err error) {
	const mostTries = 10
	for try := 1; ; try++ {
		// Nothing has been logged, so it can start again if it has lost a node. Only COPY could not, and that reads no rows.
		if w, r, err = x.collectOnce(p); !isLost(err) || try == mostTries || x.view == nil || x.view.spread.fixed {
			return w, r, err
		}
	}
}

func (x *execution) collectOnce(p *Prepared) (*rowWriter, records, error) {
	if err := x.readFor(p); err != nil {
		return nil, nil, err
	}
	statement := p.plan
	if explain, ok := statement.(*plan.Explain); ok {
		statement, x.profile = explain.Statement, &exec.Profile{Untimed: !explain.Timing}
	}
	w := x.newRowWriter(statement.(plan.Write).Into())
	r, err := w.gather(func() error { return w.feed(statement) })
	return w, r, err
}

func (w *rowWriter) feed(statement plan.Statement) error {
	switch s := statement.(type) {
	case *plan.Insert:
		if s.OnConflict != nil {
			return w.insertOnConflict(s)
		}
		return w.each(s.Node, false, false, w.upsert)
	case *plan.Update:
		return w.update(s)
	case *plan.Delete:
		return w.each(s.Node, true, s.Repeats, w.delete)
	}
	return w.copyFrom(statement.(*plan.CopyFrom))
}

// columnsOf returns a batch that shares columns [from, to) of b.
func columnsOf(b *vector.Batch, from, to int) *vector.Batch {
	return &vector.Batch{Len: b.Len, Cols: b.Cols[from:to:to]}
}
