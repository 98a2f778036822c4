package memory

import "sync"

// freeScratch is what a Scratch holds without charge, so that an ordinary statement runs even when others have filled the pool.
const freeScratch = 32 << 20

// A Scratch counts the buffers in which expressions make their values. Those are reused from batch to batch, so it only
// grows, until its account is closed. It is safe for concurrent use, and a nil Scratch has no limit.
type Scratch struct {
	mu          sync.Mutex
	charge      Charge
	bytes, free int64
}

// Scratch returns an empty one.
func (a *Account) Scratch() *Scratch { return &Scratch{charge: Charge{account: a}, free: freeScratch} }

// ScratchOf returns one that holds at most the given bytes, and belongs to no query.
func ScratchOf(bytes int64) *Scratch {
	return &Scratch{charge: Charge{account: emptyPool.Open()}, free: bytes}
}

var emptyPool = NewPool(0)

// Grow counts more bytes, or fails with 53200.
func (s *Scratch) Grow(more int64) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.require(more)
	if err == nil {
		s.bytes += more
	}
	return err
}

// Fit fails if Grow would, and counts nothing. It is for bytes that another charge will count once they have been copied.
func (s *Scratch) Fit(more int64) error {
	if s == nil || more <= s.free {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.require(more); err != nil {
		return err
	}
	return s.require(0)
}

func (s *Scratch) require(more int64) error {
	return s.charge.Require(max(s.bytes+more-s.free, 0), "the values of an expression")
}
