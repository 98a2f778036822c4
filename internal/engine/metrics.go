package engine

import (
	"context"
	"strconv"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// metricsPatience is how long a report waits for other nodes. It is most wanted while they do not answer.
const metricsPatience = 2 * time.Second

// Metrics returns what this process has counted, and how it stands now. What it cannot find out is left out.
func (db *DB) Metrics(ctx context.Context) (telemetry.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, metricsPatience)
	defer cancel()
	report := db.telemetry.Report()
	report.Add("ready", "Whether queries can run and the log takes writes.", oneIf(db.Err() == nil))
	report.Add("memory_limit_bytes", "What all queries together may hold.", float64(db.memory.Limit()))
	report.Add("memory_used_bytes", "What they hold.", float64(db.memory.Used()))
	report.Add("spilled_bytes_total", "What they have written to disk for want of memory.", float64(db.memory.Spilled()))
	db.reportSessions(&report)
	err := db.use(func() error {
		db.reportShards(ctx, &report)
		for _, sub := range db.catalog().Subscriptions {
			if (host{db}).Runs(sub.ID) {
				db.reportSubscription(ctx, &report, sub)
			}
		}
		return nil
	})
	if db.life.Err() != nil { // as the report says
		return report, nil
	}
	return report, err
}

func (db *DB) reportSessions(report *telemetry.Report) {
	var running int
	var oldest time.Duration
	for _, p := range db.roster.all() {
		p.mu.Lock()
		for _, x := range p.running {
			running, oldest = running+1, max(oldest, telemetry.Since(x.activity.watch.Began()))
		}
		p.mu.Unlock()
	}
	report.Add("running_statements", "Statements that are running.", float64(running))
	report.Add("oldest_statement_seconds", "How long the oldest of them has been.", oldest.Seconds())
}

func (db *DB) reportShards(ctx context.Context, report *telemetry.Report) {
	if db.cluster != nil {
		caughtUp := db.tryToCatchUp(ctx) // which learns where the logs end
		report.Add("cluster_caught_up", "Whether this node could just catch up with Kafka, as a query must.", oneIf(caughtUp))
		report.Add("cluster_nodes", "Nodes that have a lease, as this one knows them.", float64(len(db.cluster.Topology().Members)))
	}
	for i, r := range db.eachReplica {
		add := func(name, help string, value float64) { report.Add(name, help, value, "shard", strconv.Itoa(i)) }
		standing, lag := r.Standing(), uint64(0)
		if db.cluster != nil {
			lag = max(db.cluster.knownEnds[i].Load(), standing.Sequence) - standing.Sequence
		}
		wait, _ := r.Backlog() // its error is among those of Failing
		add("shard_owner", "Whether this replica writes the shard's checkpoints.", oneIf(r.owner))
		add("shard_lag_records", "Log records that this replica has yet to apply.", float64(lag))
		add("shard_unflushed_bytes", "The size of the writes that no checkpoint holds.", float64(standing.Unflushed))
		add("shard_files", "Segments and index files that the shard's tables use.", float64(standing.Files))
		add("shard_backlog_seconds", "About how long a write would wait for checkpoints or compaction.", wait.Seconds())
		add("shard_failing", "Whether the replica has stopped, or its last checkpoint or compaction failed.", oneIf(standing.Failing))
	}
}

func (db *DB) reportSubscription(ctx context.Context, report *telemetry.Report, sub *catalog.Subscription) {
	stored, err := host{db}.Positions(ctx, sub.ID)
	status := db.subscriptions.Status(sub, stored)
	report.Add("subscription_state", "Always 1, with the state of a subscription.", 1, "subscription", sub.Name, "state", string(status.State))
	if err != nil {
		return
	}
	total := totalOf(status.Partitions)
	for outcome, messages := range map[string]int64{
		"applied": total.Applied, "stale": total.Stale, "expired": total.Expired, "rejected": total.Rejected, "skipped": total.Skipped,
	} {
		report.Add("subscription_messages_total", "Messages that a subscription has passed.", float64(messages), "subscription", sub.Name, "outcome", outcome)
	}
	if total.KnowsEnd && len(status.Partitions) > 0 {
		report.Add("subscription_lag_messages", "Offsets that it has yet to commit.", float64(total.End-total.Next), "subscription", sub.Name)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
