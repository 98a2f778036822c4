package engine

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/split"
)

// holders lists, by shard, the nodes that serve it, the best first. It is nil on one machine.
type holders [][]cluster.Member

func (db *DB) newHolders() (all holders) {
	c := db.cluster
	if c == nil {
		return nil
	}
	topology := c.Topology()
	for i := range c.Shards {
		var members []cluster.Member
		for _, name := range c.Route(topology, i, cluster.OwnerFirst) {
			m, _ := topology.Member(name)
			members = append(members, m)
		}
		all = append(all, members)
	}
	return all
}

// of returns where clients reach the nodes that hold rows of a split, as arrays or NULLs. Those come first that would
// read most of it from their own shards, and among equals the order is that in which the split meets them.
func (h holders) of(s split.Split) (pg, http any) {
	if h == nil {
		return nil, nil
	}
	var members []cluster.Member
	own, width := map[string]float64{}, split.Partitions/len(h)
	for _, span := range s.Spans() {
		for i := span.First / width; i <= span.Last/width; i++ {
			for _, m := range h[i] {
				if _, listed := own[m.Name]; !listed {
					own[m.Name], members = 0, append(members, m)
				}
			}
			if len(h[i]) > 0 {
				whole := min(span.Last+1, (i+1)*width) - max(span.First, i*width)
				own[h[i][0].Name] += float64(whole) * float64(span.LastSub-span.FirstSub+1) / float64(max(span.Subs, 1))
			}
		}
	}
	slices.SortStableFunc(members, func(a, b cluster.Member) int { return cmp.Compare(own[b.Name], own[a.Name]) })
	addresses := func(of func(cluster.Member) string) []string {
		var known []string
		for _, m := range members {
			if of(m) != "" {
				known = append(known, of(m))
			}
		}
		return known
	}
	return addresses(func(m cluster.Member) string { return m.PG }), addresses(func(m cluster.Member) string { return m.HTTP })
}
