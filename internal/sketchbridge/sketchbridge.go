// Package sketchbridge lets aggregates use what the public package sketch keeps to itself. That package fills it in.
package sketchbridge

// A Batcher counts the values of many groups. Both methods take the same []*sketch.Distinct, which may get longer, and
// return how much the sketches grew in Size.
type Batcher interface {
	// Add gives hashes[i] to sketches[groups[i]], now or later. All bits of a hash must look random.
	Add(sketches any, groups []uint32, hashes []uint64) (grown int)
	// Flush must come between Add and any other use of the sketches.
	Flush(sketches any) (grown int)
}

// NewBatcher returns a Batcher that holds nothing.
var NewBatcher func() Batcher
