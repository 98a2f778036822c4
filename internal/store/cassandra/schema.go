package cassandra

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	wantedReplicas = 3
	setUpPatience  = 30 * time.Second // since each change of the schema flushes Cassandra's own tables
	// Every object is deleted sooner or later, and Cassandra refuses to read past 100,000 tombstones. So they are kept
	// for as long as hints are, not for ten days. An object that comes back is garbage again.
	tableOptions = "gc_grace_seconds = 10800 AND compaction = {'class': 'LeveledCompactionStrategy'}"
)

var tables = []struct{ name, someKey, definition string }{
	{"chunks", "upload = now() AND number = 0", "(upload timeuuid, number int, data blob, crc32c bigint, PRIMARY KEY ((upload, number))) WITH compression = {'enabled': false} AND"},
	{"loose", "upload = now()", "(upload timeuuid PRIMARY KEY, store text, name text, chunks int) WITH"},
	{"objects", "store = 'probe' AND name = 'probe'", "(store text, name text, upload timeuuid, bytes bigint, PRIMARY KEY (store, name)) WITH"},
}

// setUp outwaits another node's.
func (b *bucket) setUp(ctx context.Context, s settings) error {
	var firstRefusal time.Time
	for ; ; time.Sleep(100 * time.Millisecond) {
		err := b.createMissing(ctx, s)
		for i := 0; i < len(tables) && err == nil; i++ {
			err = b.exec(ctx, "SELECT upload FROM $."+tables[i].name+" WHERE "+tables[i].someKey)
		}
		if !mayBeHalfMade(err) {
			return err
		}
		if firstRefusal.IsZero() {
			firstRefusal = time.Now()
		} else if time.Since(firstRefusal) > setUpPatience {
			return err
		}
	}
}

// Cassandra lists a keyspace or a table a while before it takes statements that name it. Meanwhile it refuses them as
// invalid, as its own failure, or as a replica's, so only the refusals that must have another cause are ruled out.
func mayBeHalfMade(err error) bool {
	refusal, ok := errors.AsType[gocql.RequestError](err)
	return ok && refusal.Code() != gocql.ErrCodeUnauthorized && refusal.Code() != gocql.ErrCodeUnavailable
}

// createMissing creates nothing else, so that a role which may not create anything can start.
func (b *bucket) createMissing(ctx context.Context, s settings) error {
	nodes := b.session.GetHosts()
	for _, node := range nodes {
		if s.dc == "" && node.DataCenter() != nodes[0].DataCenter() {
			return sqlerr.New(sqlerr.InvalidParameterValue, "Cassandra at %s has several data centers", b.hosts).
				WithHint("Name one with the parameter dc, the same on every node.")
		}
	}
	if len(nodes) == 0 {
		return b.explain(ctx, gocql.ErrNoConnections)
	}
	var name string
	found, err := b.row(ctx, b.query("SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?", b.keyspace), &name)
	if err == nil && !found {
		err = b.createKeyspace(ctx, s, nodes)
	}
	for _, table := range tables {
		if err != nil {
			break
		}
		found, err = b.row(ctx, b.query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?", b.keyspace, table.name), &name)
		if err == nil && !found {
			// Nodes that start together would otherwise create the table under different ids.
			hash := sha256.Sum256([]byte("millrace/" + b.keyspace + "/" + table.name))
			err = b.exec(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS $.%s %s %s AND ID = '%s'", table.name, table.definition, tableOptions, gocql.UUID(hash[:16])))
		}
	}
	return err
}

func (b *bucket) createKeyspace(ctx context.Context, s settings, nodes []*gocql.HostInfo) error {
	if s.replication == 0 {
		s.replication = min(len(nodes), wantedReplicas)
	}
	dc := nodes[0].DataCenter()
	if s.dc != "" {
		dc = s.dc
	}
	err := b.exec(ctx, fmt.Sprintf("CREATE KEYSPACE IF NOT EXISTS $ WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d}",
		strings.ReplaceAll(dc, "'", "''"), s.replication))
	if err == nil && s.replication < wantedReplicas {
		slog.Warn("the Cassandra keyspace will not outlast the loss of a node", "keyspace", b.keyspace, "replication", s.replication)
	}
	return err
}
