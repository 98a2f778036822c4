package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A process numbers its sessions from its incarnation times this, so that no two have the same temporary schema.
const sessionsPerIncarnation = 1e9

// Checkpoints are rarer than on one machine: each costs uploads, and every follower's key index.
const clusterFlushInterval = time.Minute

// clustered is what a database needs to be one node of a cluster. It implements cluster.Host.
type clustered struct {
	*cluster.Node
	db          *DB
	controlPort *shard.Port

	knownEnds []atomic.Uint64 // by shard, a record that has been logged
	crowded   []atomic.Bool   // by shard, whether its last outcome said that writers must wait
	builds    sync.Map        // by id
	held      sync.Map        // by id
	operating *semaphore.Weighted
	changed   chan struct{} // a replica was opened or closed
	upkeep    sync.WaitGroup
}

// Join opens the database of a cluster, as one of its nodes, and makes the cluster if there is none. What does not fit in
// memory goes to spillDir. It heeds ctx only until it returns.
func Join(ctx context.Context, config cluster.Config, spillDir string, opts Options) (*DB, error) {
	db, err := newDB(opts)
	if err != nil {
		return nil, err
	}
	db.spillDir = spillDir
	if err := sqlerr.Guard(func() error { return db.join(ctx, config) }); err != nil {
		db.Crash()
		return nil, sqlerr.From(err)
	}
	db.cluster.upkeep.Go(db.cluster.keepUp)
	db.cluster.upkeep.Go(db.cluster.followDefinitions)
	return db, nil
}

func (db *DB) join(ctx context.Context, config cluster.Config) error {
	config.Telemetry = db.telemetry
	node, err := cluster.Open(ctx, config)
	if err != nil {
		return err
	}
	c := &clustered{
		Node: node, db: db, operating: semaphore.NewWeighted(1), changed: make(chan struct{}, 1),
		knownEnds: make([]atomic.Uint64, node.Shards+1), crowded: make([]atomic.Bool, node.Shards+1),
	}
	db.cluster, db.replicas = c, make([]atomic.Pointer[replica], node.Shards+1)
	for i := range node.Shards + 1 {
		config := db.shardConfig(node.Shards)
		config.Log, config.Store, config.StorePrefix = node.Topic.Log(i), node.Store(i), cluster.StoreName(i)+"/"
		config.FlushInterval, config.Grace = clusterFlushInterval, db.opts.Grace
		db.ports = append(db.ports, shard.NewPort(config))
	}
	db.ports, c.controlPort = db.ports[:node.Shards], db.ports[node.Control()]
	db.subscriptions = db.newSubscriptions()
	if err := node.Join(ctx, c); err != nil {
		return err
	}
	db.batch = max(node.Created, db.catalog().FirstBatch) + node.Incarnation()
	db.roster.numberFrom(node.Incarnation())
	db.sessions.Store(node.Incarnation() * sessionsPerIncarnation)
	return nil
}

// leave follows the end of the database's life. A node keeps nothing that Kafka and the store lack, so it needs no flush.
func (c *clustered) leave(clean bool) error {
	c.Leave(clean)
	c.upkeep.Wait()
	for i := range c.db.replicas {
		c.db.replicas[i].Load().stop()
	}
	return c.Topic.Close()
}

// Drained is closed once the node has been drained, and should be closed. On one machine it is nil.
func (db *DB) Drained() <-chan struct{} {
	if db.cluster == nil {
		return nil
	}
	return db.cluster.Drained()
}

func (c *clustered) port(i int) *shard.Port {
	if i == c.Control() {
		return c.controlPort
	}
	return c.db.ports[i]
}

func (c *clustered) control() *shard.Shard { return c.db.replicas[c.Control()].Load().Shard }
