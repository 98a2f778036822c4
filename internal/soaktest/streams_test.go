//go:build services && linux

package soaktest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	orderKeys  = 100_000
	cards      = 20_000
	regions    = 50
	partitions = 4
)

type order struct {
	card, cents int
	live        bool
}

// streams feeds two topics, and remembers what their tables must hold.
type streams struct {
	broker   string
	producer *kgo.Client
	random   *rand.Rand

	orders             [orderKeys]order
	events, eventBytes int
}

func startStreams(t *testing.T) *streams {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "orders", "events"))
	must(t, err)
	t.Cleanup(broker.Close)
	s := &streams{broker: broker.ListenAddrs()[0], random: rand.New(rand.NewPCG(*seed, 0))}
	s.producer, err = kgo.NewClient(kgo.SeedBrokers(s.broker), kgo.ProducerLinger(0))
	must(t, err)
	t.Cleanup(s.producer.Close)
	all := make([]*kgo.Record, orderKeys)
	for id := range all {
		all[id] = s.changeOrder(id)
	}
	must(t, s.producer.ProduceSync(t.Context(), all...).FirstErr())
	return s
}

// changeOrder deletes one time in ten, and otherwise upserts.
func (s *streams) changeOrder(id int) *kgo.Record {
	o := order{s.random.IntN(cards), s.random.IntN(100_000), s.random.IntN(10) > 0}
	s.orders[id] = o
	message := &kgo.Record{Topic: "orders", Key: strconv.AppendInt(nil, int64(id), 10)}
	if o.live {
		message.Value = fmt.Appendf(nil, `{"id":%d,"region":%d,"card":%d,"cents":%d,"note":"%x"}`, id, id%regions, o.card, o.cents, s.random.Uint64())
	}
	return message
}

func (s *streams) newEvent() *kgo.Record {
	bytes := s.random.IntN(1000)
	s.events++
	s.eventBytes += bytes
	// Pages are never seen again, so a dictionary that kept them would grow.
	return &kgo.Record{Topic: "events", Value: fmt.Appendf(nil, `{"page":"/%d","bytes":%d}`, s.events/100, bytes)}
}

// produce sends a hundred messages to each topic.
func (s *streams) produce(ctx context.Context) error {
	var messages []*kgo.Record
	for range 100 {
		messages = append(messages, s.changeOrder(s.random.IntN(orderKeys)), s.newEvent())
	}
	return s.producer.ProduceSync(ctx, messages...).FirstErr()
}

// answers returns queries, with the rows that they must give once the subscriptions have caught up.
func (s *streams) answers() map[string][][]string {
	var all, ofCards, totals [][]string
	var byRegion [regions]struct{ count, sum, most int }
	for id, o := range s.orders {
		if !o.live {
			continue
		}
		if all = append(all, row(id, o.card, o.cents)); o.card < 20 {
			ofCards = append(ofCards, row(id))
		}
		r := &byRegion[id%regions]
		r.count, r.sum, r.most = r.count+1, r.sum+o.cents, max(r.most, o.cents)
	}
	for region, r := range byRegion {
		totals = append(totals, row(region, r.count, r.sum, r.most))
	}
	return map[string][][]string{
		"SELECT id, card, cents FROM orders ORDER BY id":                      all,
		"SELECT id FROM orders WHERE card < 20 ORDER BY id":                   ofCards,
		"SELECT * FROM by_region JOIN dearest USING (region) ORDER BY region": totals,
		"SELECT * FROM all_events":                                            {row(s.events, s.eventBytes)},
	}
}
