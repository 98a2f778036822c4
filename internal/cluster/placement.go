package cluster

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/registry"
)

// place is the controller's work. Two that both think they are it cannot both succeed.
func (n *Node) place(t *Topology) {
	nodes := slices.DeleteFunc(slices.Clone(t.Members), func(m Member) bool { return m.Draining })
	if len(nodes) == 0 || t.Placement == nil && len(nodes) < n.config.MinNodes {
		return
	}
	if next := toJSON(place(t.Placement, nodes, n.Shards, t.replicas)); next != t.entries[placementKey].Value {
		_, _ = n.config.Registry.Commit(n.life, registry.Transaction{ // it is tried again soon
			Revised: map[string]int64{placementKey: t.entries[placementKey].Revised}, Put: map[string]string{placementKey: next},
		})
	}
}

// A placer works on nodes' numbers.
type placer struct {
	nodes       []Member
	shards      [][]int
	held, owned []int // by node
}

// place returns the nodes of each shard, its owner first. Its aims are, in this order: a shard's replicas in different
// zones, the same number of replicas on each node and then of owners, and few changes.
func place(before [][]string, nodes []Member, shards, replicas int) [][]string {
	p := placer{nodes: nodes, shards: make([][]int, shards), held: make([]int, len(nodes)), owned: make([]int, len(nodes))}
	replicas = min(replicas, len(nodes))
	for shard, names := range before {
		for _, name := range names {
			if node := slices.IndexFunc(nodes, func(m Member) bool { return m.Name == name }); node >= 0 && len(p.shards[shard]) < replicas {
				p.add(shard, node)
			}
		}
	}
	for shard := range p.shards {
		for len(p.shards[shard]) < replicas {
			p.add(shard, p.best(p.shards[shard]))
		}
	}
	for p.moveReplicas() {
	}
	for p.moveOwner() {
	}
	placement := make([][]string, shards)
	for shard, holders := range p.shards {
		for _, node := range holders {
			placement[shard] = append(placement[shard], nodes[node].Name)
		}
	}
	return placement
}

func (p *placer) add(shard, node int) {
	p.shards[shard] = append(p.shards[shard], node)
	p.held[node]++
}

// crowding counts those of a shard's other replicas that are in a node's zone.
func (p *placer) crowding(node int, others []int) (count int) {
	for _, other := range others {
		if p.nodes[other].Zone == p.nodes[node].Zone {
			count++
		}
	}
	return count
}

// best returns the node for one more replica beside some others.
func (p *placer) best(others []int) int {
	best := -1
	for node := range p.nodes {
		if !slices.Contains(others, node) &&
			(best < 0 || cmp.Or(p.crowding(node, others)-p.crowding(best, others), p.held[node]-p.held[best]) < 0) {
			best = node
		}
	}
	return best
}

// moveReplicas moves each that has a better place, owners last, and reports whether there was one.
func (p *placer) moveReplicas() (moved bool) {
	for at := len(p.shards[0]) - 1; at >= 0; at-- {
		for _, holders := range p.shards {
			from, others := holders[at], slices.Delete(slices.Clone(holders), at, at+1)
			if to := p.best(others); cmp.Or(p.crowding(to, others)-p.crowding(from, others), p.held[to]+1-p.held[from]) < 0 {
				holders[at], moved = to, true
				p.held[from]--
				p.held[to]++
			}
		}
	}
	return moved
}

// moveOwner passes one ownership from a node to one that has at least two fewer, if need be by way of others.
func (p *placer) moveOwner() bool {
	clear(p.owned)
	for _, holders := range p.shards {
		p.owned[holders[0]]++
	}
	for node, owned := range p.owned {
		if owned > slices.Min(p.owned)+1 && p.handOn(node, owned-2, make([]bool, len(p.nodes))) {
			return true
		}
	}
	return false
}

// handOn gives one of a node's shards to another of its replicas, which must own at most so many or hand one on itself.
func (p *placer) handOn(node, most int, visited []bool) bool {
	visited[node] = true
	for _, direct := range []bool{true, false} {
		for _, holders := range p.shards {
			for at := 1; at < len(holders) && holders[0] == node; at++ {
				if to := holders[at]; !visited[to] && (p.owned[to] <= most || !direct && p.handOn(to, most, visited)) {
					holders[0], holders[at] = to, node
					return true
				}
			}
		}
	}
	return false
}
