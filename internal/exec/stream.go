package exec

import (
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// A sink takes a borrowed batch that is not empty.
type sink = func(*vector.Batch) error

// A reader pushes the rows of one morsel into a sink. It belongs to one worker.
type reader = func(morsel int, emit sink) error

// A stream is a node's rows. Their order, where they have one, is that of the morsels.
type stream struct {
	morsels int
	open    func() (reader, error)
	// anyOrder, if not nil, is told before any reading that order does not matter, so that workers may share rows freely.
	anyOrder func()
	// waits says that reading is mostly waiting for other work, which may need the reader's core.
	waits bool
}

// readBy returns a stream of the same morsels with other readers.
func (s stream) readBy(open func() (reader, error)) stream {
	s.open = open
	return s
}

// An operator turns one batch into any number of batches. It belongs to one worker.
type operator = func(b *vector.Batch, emit sink) error

// through passes a stream's batches through an operator, of which each worker gets its own.
func through(input stream, newOperator func() (operator, error)) stream {
	return input.readBy(func() (reader, error) {
		read, err := input.open()
		if err != nil {
			return nil, err
		}
		op, err := newOperator()
		return func(morsel int, emit sink) error {
			return read(morsel, func(b *vector.Batch) error { return op(b, emit) })
		}, err
	})
}

// finally adds what can only be done once a whole stream has been read. Its rows join the morsel that
// happens to end last.
func finally(input stream, finish func(emit sink) error) stream {
	if input.morsels == 0 {
		return single(finish)
	}
	var done atomic.Int64
	return input.readBy(func() (reader, error) {
		read, err := input.open()
		return func(morsel int, emit sink) error {
			if err := read(morsel, emit); err != nil || done.Add(1) < int64(input.morsels) {
				return err
			}
			return finish(emit)
		}, err
	})
}

// releasing ends the charges once the stream has been read.
func releasing(input stream, charges []*memory.Charge) stream {
	return finally(input, func(sink) error {
		for _, charge := range charges {
			charge.Release()
		}
		return nil
	})
}

// single is a stream of one morsel.
func single(produce func(emit sink) error) stream {
	return stream{morsels: 1, open: func() (reader, error) {
		return func(_ int, emit sink) error { return produce(emit) }, nil
	}}
}

// blocksOf is a stream of the rows of a batch that no longer changes.
func blocksOf(b *vector.Batch) stream {
	return stream{morsels: (b.Len + vector.BlockRows - 1) / vector.BlockRows, open: func() (reader, error) {
		var block vector.Batch
		return func(morsel int, emit sink) error {
			from := morsel * vector.BlockRows
			block.Slice(b, from, min(from+vector.BlockRows, b.Len))
			return emit(&block)
		}, nil
	}}
}

// chopper cuts batches of any length, even none, into pieces of at most the given size.
func chopper(rows int) operator {
	var piece vector.Batch
	return func(b *vector.Batch, emit sink) error {
		for from := 0; from < b.Len; from += rows {
			piece.Slice(b, from, min(from+rows, b.Len))
			if err := emit(&piece); err != nil {
				return err
			}
		}
		return nil
	}
}
