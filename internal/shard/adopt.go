package shard

import (
	"context"
	"errors"
	"log/slog"

	"github.com/millrace-db/millrace/internal/log"
)

// Adopt makes a follower take over the owner's newest checkpoint, which frees its memtables and the segments
// that the owner has merged. It changes no row. Followers also do this by themselves.
func (s *Shard) Adopt(ctx context.Context) error {
	if !s.config.Follower {
		return nil
	}
	// Reach the manifest by the log if possible, so that no record's outcome goes unseen.
	last, err := s.config.Log.Last(ctx)
	if err == nil {
		err = s.Await(ctx, last)
	}
	if err != nil {
		return err
	}
	return s.inTurn(ctx, s.checkpointing, s.adopt)
}

// adopt builds a second machine from the newest manifest, and applies the records since then to it again,
// which masks the rows that they changed. Readers and the apply loop use the first until it has caught up.
func (s *Shard) adopt(ctx context.Context) error {
	var tried string
	for failure := error(nil); ; {
		name, err := s.config.Head.Load(ctx)
		if err != nil || name == s.head {
			return err
		}
		if failure != nil && name == tried {
			return failure
		}
		// The owner may drop the records after that manifest meanwhile, and then it has a newer one.
		if tried, failure = name, s.switchToNewest(ctx); !errors.Is(failure, log.ErrTruncated) {
			return failure
		}
	}
}

func (s *Shard) switchToNewest(ctx context.Context) error {
	m, c, err := s.loadNewest(ctx, func() (uint64, error) { return s.newest().sequence, nil })
	if err != nil {
		return err
	}
	s.applying.Lock()
	defer s.applying.Unlock()
	if err := s.replay(ctx, m, s.machine.sequence); err != nil {
		s.abandon(m, c)
		return err
	}
	s.machine.compareWith(m)
	defer releasePins(s.machine.pins.list)
	s.machine, s.head, s.checkpoints = m, c.name, append(s.checkpoints, c)
	s.publish()
	s.retire(len(s.checkpoints) - 1)
	s.objects.releaseLogged(s, c.sequence)
	return nil
}

// compareWith logs the tables that have another number of rows in a machine which should be the same.
func (m *machine) compareWith(other *machine) {
	if m.sequence != other.sequence {
		return
	}
	for _, def := range m.catalog.Named() {
		own, theirs := m.version(def.ID), other.version(def.ID)
		if own.Err() == nil && theirs.Err() == nil && own.LiveRows() != theirs.LiveRows() {
			slog.Error("this replica disagreed with its owner's checkpoint, which it now takes over",
				"table", def.Name, "record", m.sequence, "rows", own.LiveRows(), "owner", theirs.LiveRows())
		}
	}
}

// HeadMoved has a follower adopt the new checkpoint soon.
func (s *Shard) HeadMoved() {
	if s.config.Follower {
		s.checkpointDue.raise()
	}
}

func (s *Shard) keepAdopting(ctx context.Context) {
	s.whenDue(ctx, s.checkpointDue, func() { s.report(ctx, "adopting a checkpoint", s.Adopt(ctx)) })
}
