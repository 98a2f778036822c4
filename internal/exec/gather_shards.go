package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// ShardsFor returns those of so many shards that can hold rows for a plan's scans of stored tables, in order, or nil for all.
func ShardsFor(root plan.Node, env *expr.Env, count int) []int {
	wanted := make([]bool, count)
	shardOf := func(digest int64) int { return int(digest>>vector.PartitionShift) * len(wanted) / (lastPartition + 1) }
	plan.Visit(root, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok && !scan.Table.IsVirtual() {
			for _, digests := range digestsFor(scan, env) {
				for shard := shardOf(digests.Lowest); shard <= shardOf(digests.Highest); shard++ {
					wanted[shard] = true
				}
			}
		}
	})
	if !slices.Contains(wanted, false) {
		return nil
	}
	shards := []int{}
	for shard, is := range wanted {
		if is {
			shards = append(shards, shard)
		}
	}
	return shards
}

// digestsFor returns digests outside of which no row passes a scan's filters.
func digestsFor(n *plan.Scan, env *expr.Env) vector.Ranges {
	digests := allDigests.whole
	if n.PlacedBy == nil {
		return digests
	}
	columns := n.Scanned()
	filters := foldedFilters(n, env)
	for _, filter := range filters {
		some, _ := digestsPassing(filter, columns)
		digests = digests.Intersect(some.whole)
	}
	if key := keyColumns(n.PlacedBy, columns); len(key) == len(n.PlacedBy) {
		if keys := keysPassing(filters, key); keys != nil && len(keys.Cols) == len(key) {
			digests = digests.Intersect(digestsOf(keys))
		}
	}
	return digests
}
