package millrace

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/scan"
)

// nodePatience is how long a node has to accept a connection. There is another way to its rows.
const nodePatience = 3 * time.Second

const holdersQuery = `SELECT s.first_partition, s.last_partition, n.pg FROM millrace.shards s JOIN millrace.nodes n ON n.name = s.node
	WHERE s.state = 'serving' AND n.state <> 'unreachable' AND n.pg IS NOT NULL ORDER BY s.shard, s.is_owner DESC`

// nodes reads each chunk from a node of a cluster that holds its rows. Any node gives the same chunk, so after a failure the
// one that the DB was connected to serves. On one machine there are none.
type nodes struct {
	given    *DB
	replicas []replica // the best first, for each shard
	all      map[string]*node
}

type replica struct {
	first, last int // partitions
	*node
}

type node struct {
	db     *DB
	failed atomic.Bool
}

// findNodes finds none if anything fails, which the first chunk will then report.
func (db *DB) findNodes(ctx context.Context, wanted bool) *nodes {
	found := &nodes{given: db, all: map[string]*node{}}
	given, isRemote := db.backend.(*remote)
	if !wanted || !isRemote {
		return found
	}
	rows, err := db.Query(ctx, holdersQuery)
	if err != nil {
		return found
	}
	defer rows.Close()
	for rows.Next() {
		var r replica
		var address string
		if rows.Scan(&r.first, &r.last, &address) != nil {
			break
		}
		if r.node = found.all[address]; r.node == nil {
			pool, err := given.at(address)
			if err != nil {
				continue
			}
			r.node = &node{db: &DB{backend: pool}}
		}
		found.all[address], found.replicas = r.node, append(found.replicas, r)
	}
	return found
}

// at returns an empty pool like r for another server.
func (r *remote) at(address string) (*remote, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	rename := func(c *tls.Config) {
		if c != nil && c.ServerName != "" {
			c.ServerName = host
		}
	}
	config := r.config.Copy()
	fallbacks := config.Fallbacks
	config.Fallbacks = nil
	for _, other := range fallbacks {
		if other.Host == config.Host && other.Port == config.Port { // the same server, with or without TLS
			rename(other.TLSConfig)
			other.Host, other.Port, config.Fallbacks = host, uint16(port), append(config.Fallbacks, other)
		}
	}
	rename(config.TLSConfig)
	config.Host, config.Port, config.ConnectTimeout = host, uint16(port), min(config.ConnectTimeout, nodePatience)
	return newPool(config, r.pool.Stat().MaxResources())
}

// wholeChunk is the DB's. A node that has failed is not asked again.
func (n *nodes) wholeChunk(ctx context.Context, token Token, rows int) (*Chunk, int64, error) {
	if best := n.holderOf(token); best != nil {
		chunk, count, err := best.db.wholeChunk(ctx, token, rows)
		if err == nil {
			return chunk, count, nil
		}
		best.failed.Store(true)
	}
	return n.given.wholeChunk(ctx, token, rows)
}

func (n *nodes) holderOf(token Token) *node {
	if n.replicas == nil || n.given.closed.Load() {
		return nil
	}
	parsed, err := scan.Parse(string(token))
	if err != nil {
		return nil
	}
	partition := parsed.Partition()
	i := slices.IndexFunc(n.replicas, func(r replica) bool { return r.first <= partition && partition <= r.last && !r.failed.Load() })
	if i < 0 {
		return nil
	}
	return n.replicas[i].node
}

func (n *nodes) close() {
	for _, node := range n.all {
		_ = node.db.Close() // a pool never fails to
	}
}
