package engine

import (
	"context"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/stream"
	"github.com/millrace-db/millrace/internal/subscription"
	"github.com/millrace-db/millrace/internal/types"
)

var subscriptionsTable = virtualTable{"subscriptions", []catalog.Column{
	virtualColumn("name", types.Text),
	virtualColumn("state", types.Text),
	virtualColumn("schema_name", types.Text),
	virtualColumn("target", types.Text),
	virtualColumn("topic", types.Text),
	virtualColumn("applied", types.Int8),
	virtualColumn("stale", types.Int8),
	virtualColumn("expired", types.Int8),
	virtualColumn("rejected", types.Int8),
	virtualColumn("markers", types.Int8),
	virtualColumn("skipped", types.Int8),
	virtualColumn("lag", types.Int8),
	virtualColumn("last_error", types.Text),
	virtualColumn("last_error_at", types.TimestampTZ),
	virtualColumn("resume", types.Text),
	virtualColumn("ignored_fields", types.Text),
	virtualColumn("connection", types.Text),
	virtualColumn("consumer_group", types.Text),
	virtualColumn("options", types.Text),
}, subscriptionRows}

var subscriptionPartitionsTable = virtualTable{"subscription_partitions", []catalog.Column{
	virtualColumn("name", types.Text),
	virtualColumn("partition", types.Int4),
	virtualColumn("first_offset", types.Int8),
	virtualColumn("next_offset", types.Int8),
	virtualColumn("end_offset", types.Int8),
	virtualColumn("applied", types.Int8),
	virtualColumn("stale", types.Int8),
	virtualColumn("expired", types.Int8),
	virtualColumn("rejected", types.Int8),
	virtualColumn("markers", types.Int8),
	virtualColumn("skipped", types.Int8),
	virtualColumn("lag", types.Int8),
}, subscriptionPartitionRows}

// subscriptions are shown to superusers alone, as they name brokers and their errors quote messages.
func (s *tableSource) subscriptions() []*catalog.Subscription {
	if !s.user().Superuser {
		return nil
	}
	return s.catalog().Subscriptions
}

type statusRequest struct {
	ID     catalog.SubscriptionID
	Stored []shard.Position
}

var tellStatus = newErrand("subscription-status", cluster.OwnerFirst, func(_ context.Context, db *DB, _ *replica, q statusRequest) (status subscription.Status, _ error) {
	if sub := db.catalog().Subscription(q.ID); sub != nil {
		status = db.subscriptions.Status(sub, q.Stored)
	}
	return status, nil
})

// status asks the node that runs the subscription.
func (s *tableSource) status(sub *catalog.Subscription) (subscription.Status, error) {
	db := s.session.db
	stored, err := s.positions(s.context(), sub.ID)
	if err != nil || db.cluster == nil || s.x == nil {
		return db.subscriptions.Status(sub, stored), err
	}
	return tellStatus.send(s.context(), db, db.homeOf(sub.ID), statusRequest{sub.ID, stored})
}

func subscriptionRows(s *tableSource, add addRow) error {
	for _, sub := range s.subscriptions() {
		status, err := s.status(sub)
		if err != nil {
			return err
		}
		target := s.catalog().Table(sub.Target)
		total := totalOf(status.Partitions)
		var lastError any
		if status.Err != nil {
			lastError = readable(status.Err.Error())
		}
		add(sub.Name, string(status.State), target.Schema, target.Name, sub.Topic,
			total.Applied, total.Stale, total.Expired, total.Rejected, total.Markers, total.Skipped, onlyIf(total.KnowsEnd, total.End-total.Next),
			lastError, orNull(status.ErrTime), orNull(status.Resume), orNull(readable(strings.Join(status.Ignored, ", "))),
			stream.Redact(sub.Connection), orNull(sub.Group), orNull(subscription.OptionsText(sub)))
	}
	return nil
}

// totalOf adds up counts and offsets.
func totalOf(partitions []subscription.Partition) subscription.Partition {
	t := subscription.Partition{KnowsEnd: true}
	for _, p := range partitions {
		t.Applied, t.Stale, t.Expired, t.Rejected = t.Applied+p.Applied, t.Stale+p.Stale, t.Expired+p.Expired, t.Rejected+p.Rejected
		t.Markers, t.Skipped, t.Next, t.End, t.KnowsEnd = t.Markers+p.Markers, t.Skipped+p.Skipped, t.Next+p.Next, t.End+p.End, t.KnowsEnd && p.KnowsEnd
	}
	return t
}

func subscriptionPartitionRows(s *tableSource, add addRow) error {
	for _, sub := range s.subscriptions() {
		status, err := s.status(sub)
		if err != nil {
			return err
		}
		for _, p := range status.Partitions {
			add(sub.Name, int(p.Partition), p.First, p.Next, onlyIf(p.KnowsEnd, p.End),
				p.Applied, p.Stale, p.Expired, p.Rejected, p.Markers, p.Skipped, onlyIf(p.KnowsEnd, p.End-p.Next))
		}
	}
	return nil
}

func onlyIf(known bool, value int64) any {
	if !known {
		return nil
	}
	return value
}
