//go:build services && linux

package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
)

// patience is longer than any request may take, whatever is down.
const patience = 45 * time.Second

// An attempt is one turn of an activity.
type attempt struct {
	activity string
	node     *nodetest.Node
	took     time.Duration
	err      error
}

// traffic is the clients of a cluster. They run from start to stop, and its history goes on from one run to the next.
type traffic struct {
	history
	producer *kgo.Client

	stopping chan struct{}
	running  sync.WaitGroup

	noting   sync.Mutex
	attempts []attempt
	produced []int // the ids of the messages that Kafka has taken
}

func newTraffic(t *testing.T, broker string, node *nodetest.Node) *traffic {
	topic := kafkatest.NewTopic(t, broker, 3)
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
		kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(250*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 250 * time.Millisecond }))
	must(t, err)
	t.Cleanup(producer.Close)
	query(t, node, schema)
	query(t, node, fmt.Sprintf(`CREATE SUBSCRIPTION feed CONNECTION '%s' PUBLICATION "%s" WITH (target = 'heard', "group" = '')`, topic.Connection(), topic.Name))
	return &traffic{producer: producer}
}

func (tr *traffic) start(nodes []*nodetest.Node) {
	tr.stopping, tr.attempts = make(chan struct{}), nil
	tr.running.Go(func() {
		for tr.rest(100 * time.Millisecond) {
			tr.produce()
		}
	})
	for _, node := range nodes {
		tr.join(node)
	}
}

// join gives a node its clients.
func (tr *traffic) join(node *nodetest.Node) {
	for _, a := range activities {
		tr.running.Go(func() {
			var session nodetest.Session
			for tr.rest(rand.N(2 * a.pause)) {
				_ = tr.try(a, node, &session) // it is noted
			}
			hangUp(session)
		})
	}
}

func hangUp(session nodetest.Session) {
	if session.PgConn != nil {
		_ = session.Conn().Close()
	}
}

func (tr *traffic) rest(d time.Duration) bool {
	select {
	case <-tr.stopping:
		return false
	case <-time.After(d):
		return true
	}
}

// stop waits for the requests that are under way.
func (tr *traffic) stop() []attempt {
	select {
	case <-tr.stopping:
	default:
		close(tr.stopping)
	}
	tr.running.Wait()
	return tr.attempts
}

// try connects first if it must.
func (tr *traffic) try(a activity, node *nodetest.Node, session *nodetest.Session) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	began := time.Now()
	if session.PgConn == nil || session.IsClosed() {
		*session, err = node.Connect(ctx)
	}
	if err == nil {
		err = a.do(client{Session: *session, ctx: ctx, history: &tr.history})
	}
	tr.noting.Lock()
	defer tr.noting.Unlock()
	tr.attempts = append(tr.attempts, attempt{a.name, node, time.Since(began), err})
	return err
}

// once is try in a session of its own.
func (tr *traffic) once(a activity, node *nodetest.Node) error {
	var session nodetest.Session
	defer func() { hangUp(session) }()
	return tr.try(a, node, &session)
}

func (tr *traffic) produce() {
	id := tr.begin("heard", 0, 1)
	if tr.producer.ProduceSync(context.Background(), kgo.StringRecord(fmt.Sprintf(`{"id": %d}`, id))).FirstErr() == nil {
		tr.noting.Lock()
		defer tr.noting.Unlock()
		tr.produced = append(tr.produced, id)
	}
}

// awaitSubscription takes the end of the wait as the acknowledgement of every message that Kafka had before.
func (tr *traffic) awaitSubscription(t *testing.T, node *nodetest.Node) {
	t.Helper()
	tr.noting.Lock()
	produced := tr.produced
	tr.produced = nil
	tr.noting.Unlock()
	query(t, node, "CALL millrace.wait_for_subscription('feed')")
	for _, id := range produced {
		tr.acknowledge(id)
	}
}

func query(t *testing.T, node *nodetest.Node, script string) [][]string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	rows, err := node.Query(ctx, script)
	if err != nil {
		t.Fatalf("on node %s, %s: %v", node.Name, script, err)
	}
	return rows
}
