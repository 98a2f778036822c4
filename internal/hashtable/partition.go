package hashtable

import (
	"github.com/millrace-db/millrace/internal/vector"
)

// Partitions is the most parts into which keys are dealt. A Spool has so many.
const Partitions = 256

// partitionOf takes a tag's low bits, of which a table that holds one partition makes no use.
func partitionOf(tag uint32) uint8 { return uint8(tag >> 1) }

// Partition deals the rows of a batch of any length into n lists by their hashes. N is at most Partitions.
func Partition(keys *vector.Batch, n int) [][]uint32 {
	tags := make([]uint32, 0, keys.Len)
	var block vector.Batch
	var h hasher
	for from := 0; from < keys.Len; from += vector.BlockRows {
		block.Slice(keys, from, min(from+vector.BlockRows, keys.Len))
		tags = append(tags, h.tags(&block)...)
	}
	return PartitionTags(tags, n)
}

// PartitionTags is Partition for keys whose tags are known.
func PartitionTags(tags []uint32, n int) [][]uint32 {
	lists := make([][]uint32, n)
	for i := range lists {
		lists[i] = make([]uint32, 0, len(tags)/n+len(tags)/n/4)
	}
	for row, tag := range tags {
		list := &lists[int(partitionOf(tag))*n/Partitions]
		*list = append(*list, uint32(row))
	}
	return lists
}
