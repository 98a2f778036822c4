package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func spreadOf(counts map[string]int, nodes []Member) int {
	for _, m := range nodes {
		counts[m.Name] += 0
	}
	all := slices.Collect(maps.Values(counts))
	return slices.Max(all) - slices.Min(all)
}

func TestPlacementIsEvenAndMovesLittle(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		shards, replicas := 1<<random.IntN(7), 1+random.IntN(3)
		var nodes []Member
		var before [][]string
		for step := range 12 {
			if len(nodes) > 1 && random.IntN(3) == 0 {
				gone := random.IntN(len(nodes))
				nodes = slices.Delete(nodes, gone, gone+1)
			} else {
				nodes = append(nodes, Member{Name: fmt.Sprint(step)})
			}
			after, held, owned, added := place(before, nodes, shards, replicas), map[string]int{}, map[string]int{}, 0
			for shard, names := range after {
				if len(slices.Compact(slices.Sorted(slices.Values(names)))) != min(replicas, len(nodes)) {
					t.Fatalf("seed %d: shard %d is on %v", seed, shard, names)
				}
				owned[names[0]]++
				for _, name := range names {
					if held[name]++; before != nil && !slices.Contains(before[shard], name) {
						added++
					}
				}
			}
			// One node's share, and as many again if its partners hold the same shards and must make room.
			if share := shards*replicas/len(nodes) + 1; added > 2*share+len(nodes) {
				t.Fatalf("seed %d: %d replicas were made where a node's share is %d", seed, added, share)
			}
			if h, o := spreadOf(held, nodes), spreadOf(owned, nodes); h > 1 || o > 1 {
				t.Fatalf("seed %d: nodes differ by %d replicas and %d owners in %v", seed, h, o, after)
			}
			if again := place(after, nodes, shards, replicas); toJSON(again) != toJSON(after) {
				t.Fatalf("seed %d: %v did not stay, and became %v", seed, after, again)
			}
			before = after
		}
	}
}

func TestReplicasGoToDifferentZones(t *testing.T) {
	nodes := []Member{{Name: "a1", Zone: "a"}, {Name: "a2", Zone: "a"}, {Name: "a3", Zone: "a"}}
	before := place(nil, nodes, 16, 2)
	for shard, names := range place(before, append(nodes, Member{Name: "b1", Zone: "b"}), 16, 2) {
		if !slices.Contains(names, "b1") {
			t.Errorf("shard %d is on %v", shard, names)
		}
	}
}
