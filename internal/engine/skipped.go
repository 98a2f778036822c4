package engine

import (
	"strconv"

	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// announceSkipped tells the client of the rows that a commit has skipped for their version or their time.
func (x *execution) announceSkipped(count shard.Count) {
	if count.Stale > 0 {
		x.session.notify("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "%s", skipped(count.Stale, " stale")).
			WithDetail("A higher version of the same key had been written or deleted."))
	}
	if count.Expired > 0 {
		x.session.notify("WARNING", sqlerr.New(sqlerr.Warning, "%s", skipped(count.Expired, " expired")).
			WithDetail("A row is not written if its time_column is before the table's horizon, which millrace.tables shows.").
			WithHint("To backfill history, load it and make its roll-ups before you set the retention."))
	}
}

// skipped gives, for example, "2 stale rows were skipped".
func skipped(rows int64, kind string) string {
	if rows == 1 {
		return "1" + kind + " row was skipped"
	}
	return strconv.FormatInt(rows, 10) + kind + " rows were skipped"
}
