// Package bridge lets the command line read the public library's chunks as vectors, which are no part of its API.
package bridge

import (
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vector"
)

// Vectors is embedded in a public type, which so becomes a Source and gains nothing that its users can name.
type Vectors struct {
	columns []engine.Column
	next    func() *vector.Batch
}

// New wraps what Read is to return.
func New(columns []engine.Column, next func() *vector.Batch) Vectors { return Vectors{columns, next} }

// A Source is a *millrace.Chunk.
type Source interface{ vectors() Vectors }

func (v Vectors) vectors() Vectors { return v }

// Read takes a chunk of which no row has been read. Its batches are Flat and borrowed, and nil ends them; the
// chunk's Err then tells why.
func Read(s Source) (columns []engine.Column, next func() *vector.Batch) {
	v := s.vectors()
	return v.columns, v.next
}
