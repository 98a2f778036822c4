package exec

import (
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/spill"
	"github.com/millrace-db/millrace/internal/vector"
)

// A spilled grouping or join is redone in this many parts, each of which must fit in memory.
const spillPartitions = hashtable.Partitions

// partitions are rows on disk, split by the hash of their keys. Workers write to them side by side.
type partitions struct {
	run     *run
	mu      sync.Mutex
	extents [][]spill.Extent
}

func (r *run) newPartitions() *partitions { return &partitions{run: r} }

func (p *partitions) inUse() bool { return p.extents != nil }

// write stores Flat rows, of any number, by their Flat keys.
func (p *partitions) write(rows, keys *vector.Batch) error {
	var piece vector.Batch
	for partition, members := range hashtable.Partition(keys, spillPartitions) {
		for chunk := range slices.Chunk(members, vector.BlockRows) {
			piece.Gather(rows, chunk)
			if err := p.append(partition, &piece); err != nil {
				return err
			}
		}
	}
	return p.run.ctx.Err()
}

// append stores a batch whose rows all belong to one partition.
func (p *partitions) append(partition int, rows *vector.Batch) error {
	at, err := p.run.disk.Write(rows)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.extents == nil {
		p.extents = make([][]spill.Extent, spillPartitions)
	}
	p.extents[partition] = append(p.extents[partition], at)
	return nil
}

// each reads one partition, once all writing has ended.
func (p *partitions) each(partition int, visit sink) error {
	if !p.inUse() {
		return nil
	}
	return p.run.disk.Each(p.extents[partition], cancellable(p.run.ctx, visit))
}
