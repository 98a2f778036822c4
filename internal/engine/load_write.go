package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// write reads the files' rows into the table, and commits them or adds them to the transaction.
func (l *loader) write() error {
	x, txn := l.x, l.x.session.txn
	into, err := bind.Load(l.table, l.statement.Columns, x.env.Func.Zone)
	if err != nil {
		return err
	}
	if into.OnError = l.OnError; l.upload != nil && l.upload.Partial {
		return l.writePartial(into)
	}
	if txn != nil {
		if err := l.joinTransaction(); err != nil {
			return err
		}
	}
	w := x.newRowWriter(into.Into())
	r, err := w.gather(func() (err error) {
		if l.intake, err = w.newIntake(into); err != nil {
			return err
		}
		return l.read(l.intake.sink())
	})
	if err != nil {
		return err
	}
	l.countRows()
	if txn == nil {
		defer w.close()
		if r, err = l.claim(r); err != nil {
			return err
		}
		err = x.commitRows(r, []*effects{w.effects}, l.commit)
		l.loaded.Stale, l.loaded.Expired = r.count().Stale, r.count().Expired
		return err
	}

	// As with any DDL in a transaction, the definition commits at once.
	txn.effects = append(txn.effects, w.effects)
	if l.loaded.Definition != "" {
		if err := l.commit(x.ctx, nil); err != nil {
			return err
		}
	}
	w.table = l.table
	txn.add(r.movedTo(l.table.ID))
	return nil
}

func (l *loader) countRows() {
	if l.loaded.Rows, l.loaded.Rejected = l.intake.w.rows, l.intake.rejected(); l.loaded.Rejected > 0 {
		l.loaded.RejectsQuery = l.intake.rejectsQuery()
	}
}

func (l *loader) joinTransaction() (err error) {
	x := l.x
	if l.loaded.Definition != "" {
		return x.allowDDL("a load that creates or alters its table")
	}
	if err := x.session.txn.seal(x.ctx); err != nil {
		return err
	}
	x.view, err = x.read()
	x.releaseUnlessPinned()
	return err
}

// read passes the rows to a sink, of which it fills in all but Columns and Emit.
func (l *loader) read(sink *ingest.Sink) error {
	in, emit := l.intake, sink.Emit
	codes := newCodeWatch(in.into.Columns)
	sink.Unknown = l.unknownField
	sink.Emit = func(rows *ingest.Rows) error {
		codes.observe(&rows.Batch)
		err := emit(rows)
		l.rows.Store(in.w.rows)
		return err
	}
	sink.Reject = func(bad ingest.Reject) error {
		if hint := l.unfit[bad.Column]; hint != "" && !l.OnError.Ignore && isDataException(bad.Err) {
			bad.Err = bad.Err.WithHint("%s", hint)
		}
		return in.reject(bad)
	}
	sink.SawDateOrder = func(order string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if !slices.Contains(l.dateOrders, order) {
			l.dateOrders = append(l.dateOrders, order)
		}
	}
	if err := l.pass(sink); err != nil {
		return err
	}
	l.warnOfDateOrders()
	if l.was == nil && in.w.rows+in.rejected() == 0 && !slices.ContainsFunc(l.table.Columns, isTyped) {
		l.note("WARNING", sqlerr.New(sqlerr.Warning, "there are no rows to take types from, so every column is text").
			WithHint("For other types, drop the table and load a file that has rows, or use CREATE TABLE."))
	}
	if l.upload != nil && !l.upload.IsFile { // too small, as a rule, to be worth a look at the stored rows
		return nil
	}
	v, stored := l.x.db.glimpse(), l.was
	defer v.release()
	if stored != nil && l.x.authorizeOn(stored, catalog.Select) != nil { // a warning may quote its values
		stored = nil
	}
	for _, warning := range codes.warnings(v, stored) {
		l.note("WARNING", warning)
	}
	return nil
}

func isTyped(c catalog.Column) bool { return !c.Type.Kind.IsText() }

// pass reads the files once, as the table and the session would have their dates and times read.
func (l *loader) pass(sink *ingest.Sink) error {
	if l.reading.Zone == nil { // only now, since a zone that is given also changes what is inferred
		l.reading.Zone = l.x.env.Func.Zone
		defer func() { l.reading.Zone = nil }()
	}
	sink.DateOrder = l.table.DateOrder
	return l.files.Read(l.x.ctx, sink)
}

var dateOrderNames = map[string]string{"mdy": "month", "dmy": "day"}

func (l *loader) warnOfDateOrders() {
	usual := l.table.DateOrder
	switch {
	case l.reading.DateOrder != nil:
	case len(l.dateOrders) > 1:
		l.note("WARNING", sqlerr.New(sqlerr.Warning, "some files put the day first and others the month").
			WithDetail("Each was read in the order that its own dates show."))
	case len(l.dateOrders) == 1 && usual != "" && usual != l.dateOrders[0]:
		l.note("WARNING", sqlerr.New(sqlerr.Warning, "dates were read with the %s first, unlike those of table %q before",
			dateOrderNames[l.dateOrders[0]], l.table.Name).
			WithHint("A file whose dates fit both orders is still read with the %s first. To change that: ALTER TABLE %s SET (date_order = '%s')",
				dateOrderNames[usual], nameText(l.statement.Table), l.dateOrders[0]))
	}
}

// commit commits rows together with what the load makes of its table's definition.
func (l *loader) commit(ctx context.Context, r records) error {
	x, learned := l.x, ""
	if len(l.dateOrders) == 1 && l.table.DateOrder == "" && (l.was == nil || x.db.catalog().IsMember(x.user.ID, l.was.ACL.Owner)) {
		learned = l.dateOrders[0]
	}
	if l.loaded.Definition == "" && learned == "" {
		return x.db.commit(ctx, r)
	}
	if err := x.db.admit(ctx, r); err != nil {
		return err
	}
	return x.db.editing(ctx, func(current *catalog.Catalog) error {
		next, tag, err := l.definitionIn(current)
		if err != nil {
			return err
		}
		if next.DateOrder == "" {
			next.DateOrder = learned
		}
		if err := x.apply(current, tag, catalog.Edit{Base: current.Version, Tables: []*catalog.Table{next}}, r.movedTo(next.ID)); err != nil {
			return err
		}
		l.table = x.db.catalog().Table(next.ID)
		return nil
	})
}

// definitionIn returns a copy of the load's table to put into the catalog as it is by now.
func (l *loader) definitionIn(current *catalog.Catalog) (_ *catalog.Table, tag string, _ error) {
	next := l.table.Clone()
	if l.was == nil {
		if current.Lookup(next.Schema, next.Name).Exists() {
			return nil, "", errRedefined
		}
		next.ID = current.LastTableID + 1
		return next, "CREATE TABLE", nil
	}
	switch now := current.Table(l.was.ID); {
	case now == nil:
		return nil, "", sqlerr.New(sqlerr.UndefinedTable, "the table has been dropped")
	case l.loaded.Definition == "":
		next = now.Clone()
	default: // the table may have changed, or a view have come to depend on a column's type
		if _, err := l.bindDefinition(current); err != nil {
			return nil, "", err
		}
	}
	return next, "ALTER TABLE", nil
}
