package engine

import (
	"context"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A virtualTable is a system table whose rows are computed from a statement's snapshot. Plans scan it like any other.
type virtualTable struct {
	name    string
	columns []catalog.Column // views know them by position, so new ones go at the end
	rows    func(s *tableSource, add addRow) error
}

// addRow takes one value for each column, as vector.Batch.PushRow does.
type addRow func(values ...any)

func virtualColumn(name string, kind types.Kind) catalog.Column {
	return catalog.Column{Name: name, Type: kind.Type()}
}

// virtualDefinitions describes virtualTables to the binder, in the same order, and then the tables of pgcatalog.
var virtualDefinitions []*catalog.Table

func init() { // not an initializer, as millrace.columns lists these too
	for i, t := range virtualTables {
		virtualDefinitions = append(virtualDefinitions, catalog.SystemTable(catalog.FirstVirtualTable+catalog.TableID(i), t.name, t.columns...))
	}
	virtualDefinitions = append(virtualDefinitions, pgcatalog.Definitions()...)
}

// A tableSource is what one session sees of a view: its stored tables, and the virtual ones, each computed at first need.
type tableSource struct {
	*view
	session  *Session
	x        *execution // nil for a glance
	computed sync.Map   // by table id
}

// Parts implements plan.Source.
func (s *tableSource) Parts(table catalog.TableID) ([]plan.Part, error) {
	if def := s.catalog().Table(table); def != nil && def.Role == catalog.LedgerRole {
		return s.ledgerParts(def)
	}
	if !table.IsVirtual() {
		return s.view.Parts(table)
	}
	parts, known := s.computed.Load(table)
	if !known {
		rows, err := s.compute(table)
		if err != nil {
			return nil, err
		}
		parts, _ = s.computed.LoadOrStore(table, []plan.Part{computedPart{rows}})
	}
	return parts.([]plan.Part), nil
}

func (s *tableSource) context() context.Context {
	if s.x == nil {
		return s.session.db.life
	}
	return s.x.ctx
}

func (s *tableSource) compute(table catalog.TableID) (*vector.Batch, error) {
	switch i := int(table - catalog.FirstVirtualTable); {
	case i < len(virtualTables):
		rows := vector.NewBatch(catalog.Types(virtualTables[i].columns))
		return rows, virtualTables[i].rows(s, rows.PushRow)
	case s.x == nil:
		return s.session.describe(s.catalog(), s.session.current, s.session.user).Rows(table)
	}
	described := s.session.describe(s.catalog(), s.x.settings, s.x.user)
	described.Backends = s.backends
	return described.Rows(table)
}

// A computedPart is the plan.Part of a virtual table.
type computedPart struct{ rows *vector.Batch }

func (p computedPart) Rows() int { return p.rows.Len }

func (p computedPart) Deleted(int) vector.Bitmap { return nil }

func (p computedPart) Read(column catalog.ColumnID, block int, dst *vector.Vector) error {
	from := block * vector.BlockRows
	dst.Slice(p.rows.Cols[column-1], from, min(from+vector.BlockRows, p.rows.Len))
	return nil
}

func (p computedPart) Bounds(catalog.ColumnID) (lowest, highest *vector.Vector, _ error) {
	return nil, nil, nil
}

// orNull makes a zero value NULL.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
