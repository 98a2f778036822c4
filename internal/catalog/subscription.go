package catalog

import "slices"

// A SubscriptionID names one reading of one topic for good. Stored positions and the hidden keys of streamed rows
// hang on it, so a subscription whose offsets begin again takes a new one.
type SubscriptionID uint32

// Batch returns the first half of the hidden keys of a partition's rows, whose offsets are the second. No statement's
// batch is negative.
func (id SubscriptionID) Batch(partition int32) int64 { return ^(int64(id)<<31 | int64(partition)) }

// A Subscription copies a topic's messages into a table. How far it has come is not part of its definition.
type Subscription struct {
	ID         SubscriptionID    `json:"id"`
	Name       string            `json:"name"`
	Connection string            `json:"connection"` // may hold secrets
	Topic      string            `json:"topic"`
	Target     TableID           `json:"target"`
	Options    map[string]string `json:"options,omitempty"` // how messages are read; may hold secrets
	Group      string            `json:"group,omitempty"`   // the consumer group that is told the positions

	TopicID string  `json:"topic_id,omitempty"`
	Start   []int64 `json:"start"` // by partition, the first offset to read; later partitions are read from 0

	Enabled bool   `json:"enabled"`
	Pause   *Pause `json:"pause,omitempty"`
}

// A Pause says why a subscription cannot go on until somebody decides how.
type Pause struct {
	Cause  string `json:"cause"`
	Resume string `json:"resume"` // what follows ALTER SUBSCRIPTION and the name in the statement that ends it
	Time   int64  `json:"time"`   // in microseconds since 1970
}

// Subscription returns the subscription with the given id, or nil.
func (c *Catalog) Subscription(id SubscriptionID) *Subscription {
	if i, found := search(c.Subscriptions, id, (*Subscription).key); found {
		return c.Subscriptions[i]
	}
	return nil
}

// FindSubscription returns the subscription with the given name, or nil.
func (c *Catalog) FindSubscription(name string) *Subscription {
	if i := slices.IndexFunc(c.Subscriptions, func(s *Subscription) bool { return s.Name == name }); i >= 0 {
		return c.Subscriptions[i]
	}
	return nil
}

func (s *Subscription) key() SubscriptionID { return s.ID }

// editSubscriptions gives next the subscriptions that an edit makes of those in c.
func (c *Catalog) editSubscriptions(e Edit, next *Catalog) error {
	next.LastSubscriptionID = c.LastSubscriptionID
	for _, s := range e.Subscriptions {
		if s == nil || c.Subscription(s.ID) == nil && s.ID <= c.LastSubscriptionID {
			return malformed("a subscription has a used id")
		}
		next.LastSubscriptionID = max(next.LastSubscriptionID, s.ID)
	}
	next.Subscriptions = edited(c.Subscriptions, e.Subscriptions, e.DropSubscriptions, (*Subscription).key)
	return nil
}

func (c *Catalog) checkSubscriptions() error {
	if slices.Contains(c.Subscriptions, nil) || !ascending(c.Subscriptions, (*Subscription).key) {
		return malformed("a subscription is missing or out of order")
	}
	for _, s := range c.Subscriptions {
		if c.Table(s.Target) == nil || c.FindSubscription(s.Name) != s {
			return malformed("subscription %q has no table, or another's name", s.Name)
		}
	}
	return nil
}
