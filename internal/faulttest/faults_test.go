//go:build services && linux

package faulttest

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// TestFaults has a cluster meet one after another, so that each also tests what those before it have left behind. There
// are two clusters, since most of the time is spent waiting.
func TestFaults(t *testing.T) {
	program, shared, private := nodetest.Build(t), sharedServices(t), privateServices(t)
	t.Run("nodes", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, program, shared)
		t.Run("one key through several nodes", r.keyHasOneRow)
		for i, a := range []activity{updating, querying, loading, defining, checkpointing} {
			r.scenario(t, "kill amid "+a.name, func(t *testing.T) excuse { return r.killAmid(t, a, r.Nodes[i%3], i%2 == 0) })
		}
		r.scenario(t, "kill amid scan", r.killAmidScan)
		r.scenario(t, "pause an owner", r.pauseOwner)
		r.addCutOffAndDrain(t)
		r.scenario(t, "wipe every disk", r.wipeDisks)
		if !t.Failed() {
			t.Run("the history notices tampering", r.tamper)
			t.Run("truncate the topic", r.truncateTopic)
			t.Run("recreate the topic", r.recreateTopic)
		}
	})
	t.Run("services", func(t *testing.T) {
		t.Parallel()
		private.start(t)
		r := newRig(t, program, private)
		r.scenario(t, "restart etcd", r.restartEtcd)
		r.scenario(t, "restart Kafka", r.restartKafka)
		r.scenario(t, "restart the store", r.restartStore)
		r.scenario(t, "wipe every disk", r.wipeDisks)
	})
}

// keyHasOneRow is a fault that Pinot had: a key was unique only within a server.
func (r *rig) keyHasOneRow(t *testing.T) {
	query(t, r.Nodes[2], "CREATE TABLE plan (id int PRIMARY KEY, ver int, name text) WITH (version_column = 'ver')")
	for i, file := range []string{"1,1,basic\n2,1,basic\n", "1,2,plus\n"} {
		session, err := r.Nodes[i].Connect(t.Context())
		must(t, err)
		defer hangUp(session)
		_, err = session.CopyFrom(t.Context(), strings.NewReader(file), "COPY plan FROM STDIN (FORMAT csv)")
		must(t, err)
	}
	topic := kafkatest.NewTopic(t, r.services.kafka, 6)
	topic.Produce(kafkatest.Values(5, `{"id":2,"ver":3,"name":"max"}`)...)
	query(t, r.Nodes[2], fmt.Sprintf(`CREATE SUBSCRIPTION plans CONNECTION '%s' PUBLICATION "%s" WITH (target = 'plan')`, topic.Connection(), topic.Name))
	query(t, r.Nodes[0], "CALL millrace.wait_for_subscription('plans')")
	for _, node := range r.Nodes {
		if got, want := fmt.Sprint(query(t, node, "SELECT * FROM plan ORDER BY id")), "[[1 2 plus] [2 3 max]]"; got != want {
			t.Errorf("node %s has %s, want %s", node.Name, got, want)
		}
	}
	query(t, r.Nodes[1], "DROP SUBSCRIPTION plans")
}

// killAmid starts the node again either after the others have taken over, or while its lease still runs.
func (r *rig) killAmid(t *testing.T, a activity, victim *nodetest.Node, takenOver bool) excuse {
	t.Logf("the %s ended with: %v", a.name, <-r.amid(t, a, victim, victim.Kill))
	must(t, r.once(querying, r.others(victim)[0]))
	if takenOver {
		r.awaitHealth(t, r.others(victim)...)
	}
	nodetest.Start(t, victim)
	return lossOf(victim)
}

func (r *rig) killAmidScan(t *testing.T) excuse {
	victim := r.Nodes[2]
	var last *scan
	unfinished := activity{name: scanning.name, do: func(c client) error {
		s, err := c.startScan()
		if err != nil {
			return err
		}
		last = s
		return c.readChunks(s, 5)
	}}
	t.Logf("the scan ended with: %v", <-r.amid(t, unfinished, victim, victim.Kill))
	must(t, r.once(activity{name: scanning.name, do: func(c client) error { return c.finishScan(last) }}, r.Nodes[0]))
	nodetest.Start(t, victim)
	return lossOf(victim)
}

// pauseOwner wakes it in the middle of a checkpoint that its successors have overtaken.
func (r *rig) pauseOwner(t *testing.T) excuse {
	victim, other := r.Nodes[0], r.Nodes[1]
	defer victim.Signal(syscall.SIGCONT)
	must(t, <-r.amid(t, checkpointing, other, func() { victim.Signal(syscall.SIGSTOP) }))
	r.awaitHealth(t, r.others(victim)...)
	for _, a := range []activity{inserting, loading, checkpointing} {
		must(t, r.once(a, other))
	}
	victim.Signal(syscall.SIGCONT)
	must(t, r.once(querying, victim))
	return lossOf(victim)
}

func (r *rig) addCutOffAndDrain(t *testing.T) {
	island := newIsland(t)
	for _, address := range []string{r.services.kafka, r.services.etcd, r.services.s3} {
		island.forward(t, address)
	}
	mainland := r.Nodes
	for _, node := range mainland {
		island.forward(t, node.Name)
	}
	added := r.Add(t, island.host)
	added.Launcher, r.Nodes = island.enter, mainland

	r.scenario(t, "add a node", func(t *testing.T) excuse {
		nodetest.Start(t, added)
		r.Nodes = append(r.Nodes, added)
		r.join(added)
		return noExcuse
	})
	if !added.Runs() {
		return
	}
	r.scenario(t, "cut a node off", func(t *testing.T) excuse {
		r.amid(t, updating, added, func() { island.cut(t, added.PG) })
		r.awaitHealth(t, mainland...)
		must(t, r.once(inserting, mainland[0]))
		if err := r.once(querying, added); codeOf(err) != sqlerr.ConnectionFailure {
			t.Errorf("a query of the node that is cut off ended with: %v", err)
		}
		island.heal(t)
		healed := time.Now()
		r.awaitHealth(t, r.Nodes...)
		t.Logf("it had its share again after %v", time.Since(healed).Round(time.Millisecond))
		return lossOf(added)
	})
	r.Nodes = mainland
	r.scenario(t, "drain a node", func(t *testing.T) excuse {
		run(t, exec.CommandContext(t.Context(), r.Program, "drain", "--url", mainland[0].URL(), added.Name))
		awaitExit(t, added, "drained")
		return noExcuse
	})
	added.Kill()
}

func awaitExit(t *testing.T, node *nodetest.Node, saying string) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		if node.Runs() || !strings.Contains(node.LastLog(), saying) {
			return fmt.Errorf("node %s has not stopped and said %q", node.Name, saying)
		}
		return nil
	})
}

func (r *rig) restartEtcd(t *testing.T) excuse {
	r.amid(t, defining, r.Nodes[0], func() { r.services.do(t, "kill", "etcd") })
	time.Sleep(lease * 5 / 4) // for every node to give up its lease
	for _, a := range []activity{inserting, updating, querying} {
		must(t, r.once(a, r.anyNode()))
	}
	r.services.do(t, "restart", "etcd")
	return withCode(sqlerr.ConnectionFailure, sqlerr.StatementCompletionUnknown).except(inserting, upserting, updating, querying)
}

func (r *rig) restartStore(t *testing.T) excuse {
	r.amid(t, checkpointing, r.Nodes[0], func() { r.services.do(t, "kill", "seaweedfs") })
	must(t, r.once(inserting, r.Nodes[1]))
	if err := r.once(checkpointing, r.Nodes[1]); codeOf(err) != sqlerr.IOError {
		t.Errorf("a checkpoint without the store ended with: %v", err)
	}
	r.services.do(t, "restart", "seaweedfs")
	kafkatest.Eventually(t, func() error { return r.once(checkpointing, r.Nodes[2]) })
	return withCode(sqlerr.IOError).except(inserting)
}

func (r *rig) restartKafka(t *testing.T) excuse {
	r.amid(t, inserting, r.Nodes[0], func() { r.services.do(t, "kill", "kafka") })
	staleQuerying := activity{name: "stale query", do: func(c client) error {
		if _, err := c.Query(c.ctx, "SET millrace.consistency = 'stale'"); err != nil {
			return err
		}
		c.stale = true
		return c.readAll()
	}}
	for _, node := range r.Nodes {
		must(t, r.once(staleQuerying, node))
	}
	if err := r.once(querying, r.Nodes[1]); codeOf(err) != sqlerr.ConnectionFailure {
		t.Errorf("a query without Kafka ended with: %v", err)
	}
	r.services.do(t, "restart", "kafka")
	return withCode(sqlerr.ConnectionFailure, sqlerr.StatementCompletionUnknown)
}

func (r *rig) wipeDisks(t *testing.T) excuse {
	r.amid(t, checkpointing, r.Nodes[0], func() {
		for _, node := range r.Nodes {
			node.Signal(syscall.SIGKILL)
		}
	})
	for _, node := range r.Nodes {
		node.Wipe(t)
	}
	nodetest.Start(t, r.Nodes...)
	return withCode(noAnswer)
}

// tamper shows that the reads would notice a write that is lost or doubled.
func (r *rig) tamper(t *testing.T) {
	t.Logf("so far %d writes and %d reads", len(r.writes), r.reads)
	for _, a := range []activity{inserting, updating} {
		must(t, r.once(a, r.Nodes[0]))
	}
	insert, update := len(r.writes)-2, len(r.writes)-1
	query(t, r.Nodes[0], fmt.Sprintf("DELETE FROM inserted WHERE id = %d; UPDATE updated SET n = n + 1, ids = ids || ' %d' WHERE key = 1", insert, update))
	must(t, r.once(querying, r.Nodes[1]))
	got := r.verdict()
	slices.SortFunc(got, func(a, b string) int { return len(b) - len(a) })
	if len(got) != 2 || !strings.HasPrefix(got[0], fmt.Sprintf("write %d to inserted is missing", insert)) ||
		!strings.HasPrefix(got[1], fmt.Sprintf("write %d to updated has 2 rows", update)) {
		t.Errorf("the verdict is %q", got)
	}
}

// truncateTopic deletes records that no checkpoint holds, while no node has them in memory.
func (r *rig) truncateTopic(t *testing.T) {
	query(t, r.Nodes[0], "INSERT INTO plan SELECT id, 9, 'lost' FROM generate_series(1, 100) id")
	for _, node := range r.Nodes {
		node.Kill()
	}
	r.log.DeleteBelow(1, -1) // its end
	nodetest.Start(t, r.Nodes...)
	const why = "are in neither the log nor the newest checkpoint"
	for _, node := range r.Nodes {
		expectFailure(t, node, "SELECT count(*) FROM plan", "shard 1 has stopped", why)
	}
	if got := fmt.Sprint(query(t, r.Nodes[0], "SELECT DISTINCT shard, state FROM millrace.shards WHERE error LIKE '%"+why+"%'")); got != "[[1 stopped]]" {
		t.Errorf("millrace.shards blames the truncation for %s", got)
	}
}

func (r *rig) recreateTopic(t *testing.T) {
	const why = "was deleted and recreated"
	r.log.Recreate(shards + 1)
	for _, node := range r.Nodes {
		kafkatest.Eventually(t, func() error {
			if !strings.Contains(node.LastLog(), why) {
				return fmt.Errorf("node %s has not noticed", node.Name)
			}
			return nil
		})
		expectFailure(t, node, "SELECT count(*) FROM plan", why)
		expectFailure(t, node, "INSERT INTO plan VALUES (1, 10, 'late')", why)
	}
	r.Nodes[0].Kill()
	r.Nodes[0].Launch(t)
	awaitExit(t, r.Nodes[0], why)
}

func expectFailure(t *testing.T, node *nodetest.Node, sql string, phrases ...string) {
	t.Helper()
	_, err := node.Query(t.Context(), sql)
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("on node %s, %s ended with %v, want %q", node.Name, sql, err, phrase)
		}
	}
}
