//go:build services && linux

package faulttest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	shards = 4
	lease  = 2 * time.Second
)

// A rig is a cluster on S3 with its services and its clients.
type rig struct {
	*nodetest.Cluster
	*traffic
	services *services
	log      *kafkatest.Topic // the cluster's own
}

func newRig(t *testing.T, program string, s *services) *rig {
	name := nodetest.UniqueName()
	r := &rig{services: s, log: kafkatest.NewTopic(t, s.kafka, shards+1, "retention.ms", "-1")}
	r.Cluster = &nodetest.Cluster{Program: program, Env: s.env, Password: "throw-away-4711", Flags: []string{
		"--etcd", s.etcd + "/" + name, "--kafka", r.log.Connection() + "/" + r.log.Name, "--store", s.bucket + "/" + name,
		"--shards", strconv.Itoa(shards), "--min-nodes", "3", "--lease", lease.String(),
	}}
	for range 3 {
		r.Add(t, "127.0.0.1")
	}
	nodetest.Start(t, r.Nodes...)
	r.traffic = newTraffic(t, s.kafka, r.Nodes[0])
	return r
}

// An excuse says whether a fault is reason enough for an attempt to have failed.
type excuse func(attempt) bool

func noExcuse(attempt) bool { return false }

// lossOf excuses a node's own clients, and the loads whose segments it was building.
func lossOf(node *nodetest.Node) excuse {
	return func(a attempt) bool {
		return a.node == node || a.err != nil && strings.Contains(a.err.Error(), "the node that was building the rows")
	}
}

// noAnswer stands for the SQLSTATE of an error that no server has sent.
const noAnswer sqlerr.Code = "no answer"

func codeOf(err error) sqlerr.Code {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sqlerr.Code(failure.Code)
	}
	return noAnswer
}

// withCode excuses the errors that an outage is said to give.
func withCode(codes ...sqlerr.Code) excuse {
	return func(a attempt) bool { return a.err != nil && slices.Contains(codes, codeOf(a.err)) }
}

// except limits an excuse to other activities than some.
func (e excuse) except(sure ...activity) excuse {
	return func(a attempt) bool {
		return e(a) && !slices.ContainsFunc(sure, func(s activity) bool { return s.name == a.activity })
	}
}

// scenario runs a fault, and its repair, amid traffic. Afterwards everything must work again, and the history must hold.
func (r *rig) scenario(t *testing.T, name string, fault func(*testing.T) excuse) {
	if t.Failed() { // the cluster may be in any state
		return
	}
	t.Run(name, func(t *testing.T) {
		r.start(r.Nodes)
		defer r.stop()
		excused := fault(t)
		r.awaitHealth(t, r.Nodes...)
		t.Log(judge(t, r.stop(), excused))
		for _, a := range activities {
			must(t, r.once(a, r.anyNode()))
		}
		r.awaitSubscription(t, r.anyNode())
		for _, node := range r.Nodes {
			must(t, r.once(querying, node))
		}
		for _, violation := range r.verdict() {
			t.Error(violation)
		}
	})
}

// judge reports the failures that have no excuse, and returns a summary.
func judge(t *testing.T, attempts []attempt, excused excuse) string {
	failures := map[sqlerr.Code]int{}
	var slowest attempt
	for _, a := range attempts {
		if a.err == nil {
			if a.activity == querying.name && a.took > slowest.took && !excused(a) {
				slowest = a
			}
			continue
		}
		if !excused(a) || errors.Is(a.err, context.DeadlineExceeded) {
			t.Errorf("%s through node %s failed after %v: %v", a.activity, a.node.Name, a.took, a.err)
		}
		failures[codeOf(a.err)]++
	}
	summary := fmt.Sprintf("%d attempts; the slowest round of queries took %v", len(attempts), slowest.took.Round(time.Millisecond))
	for _, code := range slices.Sorted(maps.Keys(failures)) {
		summary += fmt.Sprintf("; %s: %d", code, failures[code])
	}
	return summary
}

func (r *rig) anyNode() *nodetest.Node { return r.Nodes[rand.N(len(r.Nodes))] }

func (r *rig) others(node *nodetest.Node) []*nodetest.Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(other *nodetest.Node) bool { return other == node })
}

// awaitHealth returns once each of some nodes says that just they are the cluster, that all own shards, and that each shard
// has its owner and its second replica.
func (r *rig) awaitHealth(t *testing.T, nodes ...*nodetest.Node) {
	t.Helper()
	const census = `SELECT (SELECT count(*) FROM millrace.nodes), count(DISTINCT node) FILTER (WHERE is_owner), count(*) FILTER (WHERE is_owner),
		count(*) FILTER (WHERE state = 'serving'), count(*) FROM millrace.shards`
	want := fmt.Sprint(len(nodes), len(nodes), shards, 2*shards, 2*shards)
	for _, node := range nodes {
		kafkatest.Eventually(t, func() error {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			rows, err := node.Query(ctx, census)
			if err == nil && strings.Join(rows[0], " ") != want {
				time.Sleep(lease / 10)
				err = fmt.Errorf("node %s counts %v nodes, owners, owned shards, serving replicas and replicas, want %s", node.Name, rows[0], want)
			}
			return err
		})
	}
}

// amid strikes at a random moment at which an activity is under way through a node, and returns how that then ends.
func (r *rig) amid(t *testing.T, a activity, node *nodetest.Node, strike func()) <-chan error {
	t.Helper()
	var session nodetest.Session
	for took := time.Duration(0); ; {
		began, ended := time.Now(), make(chan error, 1)
		var due <-chan time.Time
		if took > 0 {
			due = time.After(rand.N(took))
		}
		go func() { ended <- r.try(a, node, &session) }()
		select {
		case <-due:
			strike()
			t.Cleanup(func() { hangUp(session) })
			return ended
		case err := <-ended:
			must(t, err)
			took = time.Since(began)
		}
	}
}
