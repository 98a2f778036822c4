package simtest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-db/millrace/internal/stream/streamtest"
)

const (
	partitions = 2
	catchUp    = `CALL millrace.wait_for_subscription('feed', '30 seconds')`
)

// accounts are the offsets that the subscription has passed, by what they held.
type accounts struct{ writes, rejects, markers int }

func (c *client) verifyAccounts(m model) {
	if m.definitions["subscription feed"] {
		c.expect(`SELECT applied + stale + expired, rejected, markers, skipped, state = 'paused' FROM millrace.subscriptions`,
			[]string{fmt.Sprintf("%d|%d|%d|0|f", m.consumed.writes, m.consumed.rejects, m.consumed.markers)})
	}
}

func (s *simulation) subscribe() {
	columns := ""
	if s.versioned { // so that deletes have a version too
		columns = `, columns = 'rev = @key.rev'`
	}
	s.establish("subscription feed", `CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION events WITH (target = t`+columns+`)`)
}

type message struct {
	partition  int
	key, value []byte
}

// stream sends messages to the topic. Whatever crashes meanwhile, each takes effect once.
func (s *simulation) stream() {
	c := &change{inevitable: true}
	var messages []message
	for range 1 + s.IntN(3) { // a row may expire between two messages for its key, so each is another write to the model
		wave, write := s.someMessages()
		messages, c.writes = append(messages, wave...), append(c.writes, write)
	}
	s.serial++
	bad, badPartition, writes := fmt.Sprint("bad ", s.serial), s.IntN(partitions), len(messages)
	messages = slices.Insert(messages, s.IntN(writes+1), message{partition: badPartition, value: []byte(bad)})
	c.title = fmt.Sprintf("the topic gets %d messages, among them %q", len(messages), bad)
	c.effect = func(m *model) {
		m.consumed = accounts{m.consumed.writes + writes, m.consumed.rejects + 1, m.consumed.markers + 1}
		m.otherRows["rejects|"+bad] = true
	}
	c.send = func(c *client) error {
		s.topic.Change(func() {
			for _, m := range messages {
				s.topic.Push(m.partition, m.key, m.value)
			}
		})
		s.topic.Produce(badPartition, streamtest.Marker)
		return c.exec(catchUp, "")
	}
	s.perform(c)
	s.topic.Change(func() { // so that what was acknowledged cannot be lost and read again unnoticed
		for i := range s.topic.Logs {
			s.topic.Logs[i].First = s.topic.Logs[i].End
		}
	})
}

// someMessages returns upserts and deletes of different keys, and their effect.
func (s *simulation) someMessages() (messages []message, _ saleWrite) {
	sales, deletes, withDeletes := map[int]sale{}, map[int]bool{}, s.keyed && s.IntN(2) == 0
	for _, sale := range firstOfEachKey(s.someSales(s.someCount())) {
		// Nothing would show whether a row that is due had outranked its delete, and so whether that left a marker.
		sales[sale.id], deletes[sale.id] = sale, withDeletes && s.IntN(3) == 0 && !s.histories[sale.id].isDue(s.horizon())
		m := message{partition: sale.id % partitions, key: fmt.Appendf(nil, `{"id":%d,"rev":%d}`, sale.id, sale.rev)}
		if !deletes[sale.id] {
			m.value = sale.asJSON()
		}
		messages = append(messages, m)
	}
	return messages, saleWrite{apply: func(id int, h keyHistory, at commitTime) keyHistory {
		switch sale, sent := sales[id]; {
		case !sent:
		case !deletes[id]:
			h = s.offer(h, sale, at)
		case !s.versioned:
			h.live = nil
		case !h.outranks(sale.rev, at):
			h.live, h.marker = nil, deleteMarker{sale.rev, at.now.Add(markerLife)}
		}
		return h
	}}
}

func (s sale) asJSON() []byte {
	fields := map[string]any{}
	for i, cell := range s.cells() {
		if cell != "NULL" {
			fields[saleColumnNames[i]] = cell
		}
	}
	fields["tags"] = append([]string{}, s.tags...)
	text, _ := json.Marshal(fields) // strings cannot fail
	return text
}
