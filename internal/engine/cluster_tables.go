package engine

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/split"
)

var nodesTable = virtualTable{"nodes", []catalog.Column{
	virtualColumn("name", types.Text),
	virtualColumn("state", types.Text),
	virtualColumn("zone", types.Text),
	virtualColumn("pg", types.Text),
	virtualColumn("http", types.Text),
	virtualColumn("is_self", types.Bool),
	virtualColumn("is_controller", types.Bool),
	virtualColumn("shards", types.Int4),
	virtualColumn("owned_shards", types.Int4),
	virtualColumn("lag", types.Int8),
}, nodeRows}

var shardsTable = virtualTable{"shards", []catalog.Column{
	virtualColumn("shard", types.Int4),
	virtualColumn("first_partition", types.Int4),
	virtualColumn("last_partition", types.Int4),
	virtualColumn("node", types.Text),
	virtualColumn("state", types.Text),
	virtualColumn("is_owner", types.Bool),
	virtualColumn("position", types.Int8),
	virtualColumn("lag", types.Int8),
	virtualColumn("error", types.Text),
}, shardRows}

// positionsHere returns, by shard, the last record that each of this process's replicas has applied.
func (db *DB) positionsHere() map[int]uint64 {
	positions := map[int]uint64{}
	for i, r := range db.eachReplica {
		snapshot := r.Snapshot()
		positions[i] = snapshot.Sequence()
		snapshot.Release()
	}
	return positions
}

var tellPositions = newCall("positions", func(_ context.Context, db *DB, _ nothing) (map[int]uint64, error) { return db.positionsHere(), nil })

// A roll call is how the nodes stand. The tables that show it work while shards or Kafka are down.
type rollCall struct {
	*cluster.Topology
	ends      []uint64
	positions []map[int]uint64 // by member; nil if it does not answer
}

func (c *clustered) rollCall(ctx context.Context) rollCall {
	ctx, cancel := context.WithTimeout(ctx, c.Lease()/4)
	defer cancel()
	r := rollCall{Topology: c.Topology(), ends: c.ends()}
	r.positions = make([]map[int]uint64, len(r.Members))
	together(len(r.Members), func(n int) (err error) {
		r.positions[n], err = tellPositions.on(ctx, c.db, r.Members[n].Name, nothing{})
		return err
	})
	return r
}

func (r rollCall) lag(shard int, position uint64) int64 {
	return int64(r.ends[shard] - min(r.ends[shard], position))
}

func nodeRows(s *tableSource, add addRow) error {
	c := s.session.db.cluster
	if c == nil || s.x == nil {
		return nil
	}
	r := c.rollCall(s.context())
	for n, m := range r.Members {
		state, owned, lag := "up", 0, int64(0)
		switch {
		case r.positions[n] == nil:
			state = "unreachable"
		case m.Draining:
			state = "draining"
		}
		for i, position := range r.positions[n] {
			if lag += r.lag(i, position); r.Owner(i) == m.Name {
				owned++
			}
		}
		add(m.Name, state, orNull(m.Zone), orNull(m.PG), orNull(m.HTTP), m.Name == c.Name(), m.Name == r.Controller(),
			len(m.Serving), owned, onlyIf(r.positions[n] != nil, lag))
	}
	return nil
}

func shardRows(s *tableSource, add addRow) error {
	db := s.session.db
	width := split.Partitions / len(db.ports)
	if db.cluster == nil {
		for i, positions := 0, db.positionsHere(); i < len(db.ports); i++ {
			add(i, i*width, (i+1)*width-1, nil, "serving", true, int64(positions[i]), int64(0), nil)
		}
		return nil
	}
	if s.x == nil {
		return nil
	}
	r := db.cluster.rollCall(s.context())
	for i := range db.ports {
		held := false
		for n, m := range r.Members {
			state := r.replicaState(m, i)
			if state == "" {
				continue
			}
			position, known := r.positions[n][i]
			add(i, i*width, (i+1)*width-1, m.Name, state, r.Owner(i) == m.Name, onlyIf(known, int64(position)), onlyIf(known, r.lag(i, position)), orNull(m.Stopped[i]))
			held = true
		}
		if !held {
			add(i, i*width, (i+1)*width-1, nil, "unplaced", false, nil, nil, nil)
		}
	}
	return nil
}

// replicaState returns "" if a node has nothing to do with a shard.
func (r rollCall) replicaState(m cluster.Member, shard int) string {
	switch placed := r.Placement != nil && slices.Contains(r.Placement[shard], m.Name); {
	case m.Stopped[shard] != "":
		return "stopped"
	case placed && m.Serves(shard):
		return "serving"
	case placed:
		return "starting"
	case m.Serves(shard):
		return "leaving"
	}
	return ""
}

// drain takes the name of a node, or none for this one.
func drain(x *execution, args []*vector.Vector) error {
	c := x.db.cluster
	if c == nil {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this server is not a node of a cluster")
	}
	if err := x.session.refuseReadOnly("drain"); err != nil {
		return err
	}
	name := c.Name()
	if len(args) > 0 {
		name = args[0].Strings[0]
	}
	return c.Drain(x.ctx, name)
}
