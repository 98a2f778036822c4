package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/scan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const chunkFunction = "chunk"

var chunkParams = []catalog.Column{virtualColumn("token", types.Text), virtualColumn("rows", types.Int8), virtualColumn("scan", types.Text)}

// Chunk is SELECT * FROM millrace.chunk(token, rows), without the cost of a statement's text.
func (s *Session) Chunk(ctx context.Context, token string, rows int64) (*Result, error) {
	r := &Result{tag: "SELECT"}
	err := s.execute(ctx, doing(telemetry.Query, "read chunk of", "a scan"), nil, func(x *execution) error {
		x.activity.answer = r
		if err := s.admit(new(ast.Query)); err != nil {
			return err
		}
		t, plans, err := x.openScan(token)
		if err != nil {
			return err
		}
		r.Columns = slices.Clone(plans.result)
		r.stream(x, x.pullFrom(func(emit func(*vector.Batch) error) error { return x.readChunk(t, plans, rows, emit) }))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// chunkColumns goes by the argument scan, or else by the token itself.
func chunkColumns(x *execution, args []*expr.Expr) ([]catalog.Column, error) {
	known := expr.Fold(args[2], nil)
	if known.Op == expr.Const && known.Value.IsNull(0) {
		known = expr.Fold(args[0], nil)
	}
	if known.Op != expr.Const {
		return nil, sqlerr.Unsupported("a chunk without a constant token").
			WithDetail("The scan decides the statement's columns, so it must be known when that is prepared.").
			WithHint("Write millrace.chunk($1, $2, scan => 'any token of the scan').")
	}
	if known.Value.IsNull(0) {
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "the token given to %s is null", chunkFunction)
	}
	inner := x.inner(x.ctx)
	defer inner.release()
	_, plans, err := inner.openScan(known.Value.Strings[0])
	if err != nil {
		return nil, err
	}
	columns := make([]catalog.Column, len(plans.result))
	for i, c := range plans.result {
		columns[i] = catalog.Column{Name: c.Name, Type: c.Type}
	}
	return columns, nil
}

func readChunk(x *execution, args []*vector.Vector, emit func(*vector.Batch) error) error {
	t, plans, err := x.openScan(args[0].Strings[0])
	if err != nil {
		return err
	}
	if model := args[2]; !model.IsNull(0) {
		if other, err := scan.Parse(model.Strings[0]); err != nil || other.Scan != t.Scan {
			return sqlerr.New(sqlerr.InvalidParameterValue, "the token belongs to another scan than the one that the statement names")
		}
	}
	return x.readChunk(t, plans, valueOr[int64](args[1], 0), emit)
}

// openScan makes the snapshot of a token's scan the execution's view.
func (x *execution) openScan(token string) (scan.Token, *scanPlans, error) {
	t, err := scan.Parse(token)
	if err != nil {
		return t, nil, err
	}
	plans := x.db.scans.find(t.Scan)
	if plans != nil {
		if err := x.authorize(plans.needs...); err != nil {
			return t, nil, err
		}
		return t, plans, x.openScanned(plans.snapshot)
	}
	d, err := t.Scan.Definition()
	if err == nil {
		err = x.openScanned(d.Snapshot)
	}
	if err == nil {
		plans, err = x.planScan(d)
	}
	if err == nil {
		x.db.scans.keep(t.Scan, plans)
		err = x.authorize(plans.needs...)
	}
	return t, plans, err
}

var errScanGone = sqlerr.New(sqlerr.SnapshotTooOld, "the token is too old: its scan's snapshot is gone").
	WithDetail("The scan has ended or expired, its snapshot was dropped, or it belongs to another database.").
	WithHint("Start another scan. It may see other rows, so discard what this one gave.")

func (x *execution) openScanned(snapshot uint64) (err error) {
	if x.view, err = x.db.openSnapshot(x.ctx, snapshot); sqlerr.Is(err, sqlerr.SnapshotTooOld) {
		return errScanGone
	}
	return err
}

func (x *execution) readChunk(t scan.Token, plans *scanPlans, rows int64, emit func(*vector.Batch) error) error {
	if rows < 0 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "a chunk cannot have %d rows", rows).WithHint("Give 0 for all that are left.")
	}
	return t.Read(scan.Table{Rows: plans.rows, Read: func(w scan.Window, emit func(*vector.Batch) error) error {
		values := []int64{w.Digests.Lo, w.Digests.Hi, w.Slice.Lo, w.Slice.Hi, w.Offset, w.Limit}
		x.env.Params = make([]*vector.Vector, len(values))
		for i, value := range values {
			x.env.Params[i] = vector.Of(types.Int8.Type(), value)
		}
		return x.run(plans.windows[windowKind{w.Sliced, w.Ordered}], emit)
	}}, rows, emit)
}
