// Package sketchbridge lets aggregates use what the public package sketch keeps to itself. That package imports this one,
// so its type is a parameter here.
package sketchbridge

// A Batcher counts the values of many groups, in sketches of type S. Both methods take the same slice, which may get
// longer, and return how much the sketches grew in Size.
type Batcher[S any] interface {
	// Add gives hashes[i] to sketches[groups[i]], now or later. All bits of a hash must look random.
	Add(sketches []*S, groups []uint32, hashes []uint64) (grown int)
	// Flush must come between Add and any other use of the sketches.
	Flush(sketches []*S) (grown int)
}

var provided any

// Provide is for the package sketch to call when it is initialized.
func Provide[S any](newBatcher func() Batcher[S]) { provided = newBatcher }

// NewBatcher returns one that holds nothing. S is sketch.Distinct.
func NewBatcher[S any]() Batcher[S] { return provided.(func() Batcher[S])() }
