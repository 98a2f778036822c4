package arrowvec

import "sync"

// An Allowance is the memory that all the columns of a file may take for one batch. Compression, runs, dictionaries
// and views each let a few bytes stand for gigabytes, and running out of memory cannot be recovered from.
// It is safe for concurrent use.
type Allowance struct {
	exceeded error

	mu   sync.Mutex
	left int64
}

// NewAllowance returns an Allowance of so many bytes, past which Need gives the error exceeded.
func NewAllowance(bytes int64, exceeded error) *Allowance {
	return &Allowance{left: bytes, exceeded: exceeded}
}

// A Share is what one buffer has of an Allowance. Buffers are reused, so it is the most that any batch has needed,
// and does not depend on how many batches are under way.
type Share struct {
	of   *Allowance
	most int64
}

// Share returns a new, empty Share.
func (a *Allowance) Share() *Share { return &Share{of: a} }

// Need asks, before the buffer grows, whether it may have a size.
func (s *Share) Need(bytes int) error {
	s.of.mu.Lock()
	defer s.of.mu.Unlock()
	if more := int64(bytes) - s.most; more > s.of.left {
		return s.of.exceeded
	} else if more > 0 {
		s.of.left, s.most = s.of.left-more, int64(bytes)
	}
	return nil
}
