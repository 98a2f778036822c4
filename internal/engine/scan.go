package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/scan"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/split"
)

var (
	startScanParams = []catalog.Column{
		virtualColumn("table_name", types.Text), virtualColumn("splits", types.Int8), virtualColumn("scheme", types.Text),
		virtualColumn("columns", types.Text.Array()), virtualColumn("filter", types.Text),
		virtualColumn("snapshot", types.Text), virtualColumn("expiry", types.Interval),
	}
	startScanColumns = []catalog.Column{
		virtualColumn("split", types.Int4), virtualColumn("token", types.Text), virtualColumn("snapshot", types.Text),
		virtualColumn("pg_nodes", types.Text.Array()), virtualColumn("http_nodes", types.Text.Array()),
	}
)

// startScan gives a row for each split. It takes no snapshot until it has found nothing wrong.
func startScan(x *execution, args []*vector.Vector, emit func(*vector.Batch) error) error {
	table, splits, scheme, columns, filter, snapshot, expiry := args[0], args[1], args[2], args[3], args[4], args[5], args[6]
	n, how := int(valueOr[int64](splits, 1)), split.Scheme(valueOr(scheme, ""))
	count, err := split.Count(n, how)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%w", err)
	}
	wanted, err := scanWindow(table.Strings[0], columns, valueOr(filter, ""))
	if err != nil {
		return err
	}
	pin, own, err := x.snapshotToScan(wanted, snapshot, expiry)
	if err != nil {
		return err
	}
	id, err := x.defineScan(wanted, pin.ID, own)
	if err = cmp.Or(err, x.ctx.Err()); err != nil { // a cancelled statement hands out no token
		if own {
			_ = x.db.dropSnapshot(x.db.life, pin.ID) // or else it expires
		}
		return err
	}
	rows, holders := vector.NewBatch(catalog.Types(startScanColumns)), x.db.newHolders()
	for i := range count {
		s, err := split.Nth(i, n, how)
		if err != nil {
			return err
		}
		pg, http := holders.of(s)
		rows.PushRow(i, scan.Token{Scan: id, Split: s}.String(), pin.Name, pg, http)
		if i == count-1 || rows.Len == vector.BlockRows || rows.Len*len(id) > tokenBatchBytes {
			if err := emit(rows); err != nil {
				return err
			}
			rows.Reset(0)
		}
	}
	return nil
}

const tokenBatchBytes = 1 << 20

func scanWindow(table string, columns *vector.Vector, filter string) (w bind.ScanWindow, err error) {
	if w.Filter = filter; len(filter) > scan.MaxFilter {
		return w, sqlerr.New(sqlerr.ProgramLimitExceeded, "the filter has %d bytes, and a scan's may have %d", len(filter), scan.MaxFilter).
			WithDetail("Every token carries it.")
	}
	if !columns.IsNull(0) {
		var names vector.Vector
		if names.SetElements(types.Text.Type(), columns.Strings[0]); names.Len == 0 || names.MayHaveNulls() {
			return w, sqlerr.New(sqlerr.InvalidParameterValue, "the list of columns is empty, or holds a NULL").
				WithHint("Leave it out to read all columns.")
		}
		w.Columns = slices.Clone(names.Strings)
	}
	w.Table, err = parse.ParseName(table)
	return w, err
}

// snapshotToScan returns the snapshot that is named, or that the session reads, or else takes one.
func (x *execution) snapshotToScan(wanted bind.ScanWindow, name, expiry *vector.Vector) (pin shard.Pin, own bool, err error) {
	chosen := x.settings.snapshot
	switch given := !name.IsNull(0) || chosen != nil; {
	case given && !expiry.IsNull(0):
		return pin, false, sqlerr.New(sqlerr.InvalidParameterValue, "a scan of a given snapshot takes no expiry").
			WithHint("Change the snapshot's own with millrace.extend_snapshot.")
	case !name.IsNull(0):
		pin, err = x.db.findSnapshot(name.Strings[0])
		return pin, false, err
	case given:
		return chosen.Pin, false, nil
	case x.afterWrites:
		return pin, false, sqlerr.New(sqlerr.ActiveTransaction, "a scan cannot start in a transaction that has written rows").
			WithDetail("It would not see them. Statements that are sent together are one transaction.").WithHint("COMMIT first.")
	}
	lease, err := x.lease(expiry)
	if err == nil {
		_, _, err = wanted.Bind(x.names(x.db.catalog()))
	}
	if err == nil {
		pin, err = x.db.leaseSnapshot(x.ctx, x.user.ID, lease)
	}
	return pin, true, err
}

func (x *execution) lease(expiry *vector.Vector) (time.Duration, error) {
	if expiry.IsNull(0) {
		return scanLease, nil
	}
	const longest = 366 * 24 * time.Hour
	end, err := datetime.Add(0, expiry.Pairs[0].Span())
	if err != nil || end <= 0 || end > longest.Microseconds() {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the expiry of a scan must be a positive interval of at most a year").
			WithHint("To keep one longer, create a snapshot and scan that.")
	}
	return time.Duration(end) * time.Microsecond, nil
}

// defineScan resolves a scan's names in its snapshot.
func (x *execution) defineScan(wanted bind.ScanWindow, snapshot uint64, own bool) (_ scan.ID, err error) {
	if x.view, err = x.db.openSnapshot(x.ctx, snapshot); err != nil {
		return "", err
	}
	defer x.release()
	_, table, err := wanted.Bind(x.names(x.view.catalog()))
	if err != nil {
		return "", err
	}
	summaries, err := x.view.summarize(x.ctx, x.db.now(), table)
	d := scan.Definition{Snapshot: snapshot, Own: own, Schema: table.Schema, Table: table.Name, Filter: wanted.Filter, Columns: wanted.Columns}
	sum, _ := summaries[0].total()
	d.Rows, d.Zone = sum.Rows, x.settings.zone.String()
	return d.ID(), err
}

// endScan drops the snapshot that a scan took, if that is still there.
func endScan(x *execution, args []*vector.Vector) error {
	token, err := scan.Parse(args[0].Strings[0])
	if err != nil {
		return err
	}
	d, err := token.Scan.Definition()
	if err != nil {
		return err
	}
	x.db.scans.forget(token.Scan)
	pin, _ := x.db.snapshotByID(d.Snapshot)
	if !d.Own || pin.Lease == 0 { // no token can drop a user's snapshot
		return nil
	}
	if pin.Owner != x.user.ID && !x.user.Superuser {
		return catalog.OnlySuperusers("end another role's scan")
	}
	return x.db.dropSnapshot(x.ctx, d.Snapshot)
}
