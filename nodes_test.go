package millrace_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/clustertest"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/pgwire"
)

// A door is a node's port, which counts the bytes that leave by it.
type door struct {
	net.Listener
	sent atomic.Int64
	shut func()
}

type doorConn struct {
	net.Conn
	sent *atomic.Int64
}

func (d *door) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return doorConn{conn, &d.sent}, err
}

func (c doorConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func serveCluster(t *testing.T, nodes int) (doors []*door) {
	c := clustertest.New(t, 4, engine.Options{})
	c.Config.Replicas = 1
	c.Each = func(config *cluster.Config) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		config.PG, doors = listener.Addr().String(), append(doors, &door{Listener: listener})
	}
	for i, db := range c.Start(nodes) {
		ctx, cancel := context.WithCancel(context.Background())
		served := make(chan error)
		go func() { served <- pgwire.Serve(ctx, doors[i], db, pgwire.Options{}) }()
		doors[i].shut = sync.OnceFunc(func() {
			cancel()
			must(t, <-served)
		})
		t.Cleanup(doors[i].shut)
	}
	return doors
}

func TestChunksComeFromTheNodesThatHoldThem(t *testing.T) {
	t.Parallel()
	doors := serveCluster(t, 2)
	given, other := doors[0], doors[1]
	db := connect(t, "postgres://millrace@"+given.Addr().String()+"/millrace", numbers)
	const named = "SELECT string_agg(s.pg_nodes::text, '' ORDER BY split) FROM millrace.start_scan('numbers', 4) s"
	const owners = "SELECT string_agg('{' || pg || '}', '' ORDER BY shard) FROM millrace.shards JOIN millrace.nodes ON name = node"
	if got, want := get[string](t, db, named), get[string](t, db, owners); got != want {
		t.Errorf("the splits are at %s, want %s", got, want)
	}
	shareOfOther := func(indirect bool) float64 {
		given.sent.Store(0)
		other.sent.Store(0)
		got, _, err := millrace.Run(t.Context(), db, millrace.Work{Table: "numbers", Workers: 2, ChunkRows: 1000, Indirect: indirect}, gatherer(nil))
		must(t, err)
		wantEachNumberOnce(t, *got)
		return float64(other.sent.Load()) / float64(given.sent.Load()+other.sent.Load())
	}
	if direct, indirect := shareOfOther(false), shareOfOther(true); direct < 0.4 || direct > 0.6 || indirect != 0 {
		t.Errorf("the other node sent %.2f of the bytes, and %.2f with Indirect", direct, indirect)
	}
	other.shut()
	shareOfOther(false)
}
