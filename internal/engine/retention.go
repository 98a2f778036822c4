package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// announceSkipped tells the client of the rows that a commit has skipped.
func (x *execution) announceSkipped(count shard.Count) {
	x.announceStale(count.Stale)
	x.announceExpired(count.Expired)
}

// announceExpired warns the client of the rows that a commit has skipped for their time.
func (x *execution) announceExpired(rows int64) {
	were := "rows were"
	if rows == 1 {
		were = "row was"
	}
	if rows > 0 {
		x.session.notify("WARNING", sqlerr.New(sqlerr.Warning, "%d expired %s skipped", rows, were).
			WithDetail("A row is not written if its time_column is before the table's horizon, which millrace.tables shows.").
			WithHint("To backfill history, load it and make its roll-ups before you set the retention."))
	}
}

// retentionText writes a retention as an interval, and the zero one as nothing.
func retentionText(r catalog.Retention) string {
	if r == (catalog.Retention{}) {
		return ""
	}
	return string(datetime.AppendInterval(nil, types.Span(r)))
}
