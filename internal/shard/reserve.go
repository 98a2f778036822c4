package shard

import "slices"

// A shard's part of the disk's reserve is what its next checkpoint may have to write. Rows are admitted only while that is
// kept back, so however the disk has filled up, a DROP or a TRUNCATE can be logged and the checkpoint after it frees the files.

// LeastReserve is kept back for a shard whose rows are all in segments.
const LeastReserve = 384 << 10

func (s *Shard) reserveNeeded() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return LeastReserve + s.pressure.manifestBytes + s.current.inline - s.pressure.savedInline
}

// Reserve keeps back the room that changes to rows will take in the log and in segments, or fails with SQLSTATE 53100.
func (s *Shard) Reserve(changes ...Change) error {
	if s.config.Reserve == nil || !slices.ContainsFunc(changes, Change.HasRows) {
		return nil
	}
	err := s.config.Reserve.Raise(s.reserveNeeded() + 2*(&record{changes: changes}).inlineWeight())
	if err != nil {
		s.checkpointDue.raise() // which drops the log
	}
	return err
}

// fitReserve shrinks the reserve after a checkpoint, and makes it up once a full disk has room again.
func (s *Shard) fitReserve() {
	_ = s.config.Reserve.Set(s.reserveNeeded()) // writers are told
}

// hastenFreeing starts the checkpoint that deletes the files which changes may have made needless, if space is scarce.
func (s *Shard) hastenFreeing(changes []Change) {
	mayFree := func(c Change) bool { return c.kind == editCatalog || c.kind == truncate || c.kind == dropPin }
	if s.config.Reserve.WasFull() && slices.ContainsFunc(changes, mayFree) {
		s.checkpointDue.raise()
	}
}

// retryForRoom has a checkpoint that has failed tried again soon, a few times: a write that was under way may have taken its room.
func (s *Shard) retryForRoom(err error) {
	const tries = 3
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.Reserve.Note(err) && s.pressure.checkpoint.failures <= tries {
		s.checkpointDue.raise()
	}
}
