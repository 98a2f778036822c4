package engine

import (
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/split"
)

// A router finds the shards of keys. Each shard holds an equal range of the partitions.
type router struct {
	digester vector.Digester
	rows     [][]uint32
	shards   []uint16
}

// shardsOf returns the shard of each key. That is valid until the next call.
func (r *router) shardsOf(keys *vector.Batch, shards int) []uint16 {
	r.shards = vector.Resize(r.shards, keys.Len)
	for row, digest := range r.digester.Digests(keys) {
		r.shards[row] = uint16(int(digest>>vector.PartitionShift) * shards / split.Partitions)
	}
	return r.shards
}

// route returns the positions of each shard's keys, in order. They are valid until the next call.
func (r *router) route(keys *vector.Batch, shards int) [][]uint32 {
	if r.rows == nil {
		r.rows = make([][]uint32, shards)
	}
	for i := range r.rows {
		r.rows[i] = r.rows[i][:0]
	}
	for row, i := range r.shardsOf(keys, shards) {
		r.rows[i] = append(r.rows[i], uint32(row))
	}
	return r.rows
}
