package shard

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A group of records that are already in the log becomes visible together, up to this weight.
const groupWeight = 4 << 20

// follow applies the log until ctx ends or the log fails.
func (s *Shard) follow(ctx context.Context) {
	for {
		before := s.newest().sequence
		err := s.followFrom(ctx, before+1)
		if s.config.Follower && errors.Is(err, log.ErrTruncated) {
			if adoptErr := s.inTurn(ctx, s.checkpointing, s.adopt); adoptErr == nil && s.newest().sequence > before {
				continue
			}
		}
		if errors.Is(err, log.ErrTruncated) {
			err = cmp.Or(s.checkLogReaches(ctx, s.newest().sequence), err)
		}
		if ctx.Err() == nil && !s.closed.Load() {
			slog.Error("the log cannot be followed, so writes are refused", "cause", err)
		}
		if ctx.Err() == nil {
			s.halt(err)
		}
		return
	}
}

func (s *Shard) followFrom(ctx context.Context, from uint64) error {
	reader := s.config.Log.Read(from)
	defer func() { _ = reader.Close() }()
	for {
		group, err := s.readGroup(ctx, reader, ^uint64(0))
		if err != nil {
			return err
		}
		if s.config.Follower && slices.ContainsFunc(group, (*record).lacksFiles) {
			// The owner may have merged those files away, in which case its manifest has their rows.
			s.report(ctx, "adopting a checkpoint", s.inTurn(ctx, s.checkpointing, s.adopt))
		}
		timer := s.config.Telemetry.Time(ctx, telemetry.Apply)
		s.applyGroup(group)
		_ = timer.Stop(nil) // a record that is rejected is no failure of the shard
	}
}

func (r *record) lacksFiles() bool {
	return slices.ContainsFunc(filesOf(r.changes), func(f *table.File) bool { return f.Err() != nil })
}

// readGroup waits for one record, and adds those behind it that need no waiting, up to number last.
// It opens the files that they name, and keeps them for as long as the log may be replayed from there.
func (s *Shard) readGroup(ctx context.Context, reader log.Reader, last uint64) ([]*record, error) {
	var group []*record
	for weight := int64(0); weight < groupWeight; {
		sequence, data, err := reader.Next(ctx)
		if err != nil {
			return nil, err
		}
		r, err := decodeRecord(sequence, data)
		if err != nil {
			return nil, err
		}
		for _, c := range r.changes {
			for i, f := range c.data.Files {
				c.data.Files[i] = s.objects.openLogged(ctx, s, sequence, f.Name, f.Rows)
			}
		}
		if len(group) == 0 {
			last = min(last, s.config.Log.Seen())
		}
		if group, weight = append(group, r), weight+r.weight(); sequence >= last {
			break
		}
	}
	return group, ctx.Err() // a file that failed to open for that reason is not damaged
}

func (s *Shard) applyGroup(group []*record) {
	s.applying.Lock()
	defer s.applying.Unlock()
	for _, r := range group {
		if r.sequence <= s.machine.sequence { // an adopted manifest holds it
			continue
		}
		counts, err := s.apply(s.machine, r)
		s.answer(r, counts, err)
		if s.config.Follower && (r.isSeal() || s.machine.reshaped && err != nil) {
			s.checkpointDue.raise()
		}
	}
	if !s.config.Follower && s.machine.pinsSinceSeal >= pinsPerCheckpoint {
		s.checkpointDue.raise()
	}
	s.publish()
}

// replay applies the records up to number last to a machine that is not published.
func (s *Shard) replay(ctx context.Context, m *machine, last uint64) error {
	if m.sequence >= last {
		return nil
	}
	reader := s.config.Log.Read(m.sequence + 1)
	defer func() { _ = reader.Close() }()
	for m.sequence < last {
		group, err := s.readGroup(ctx, reader, last)
		if err != nil {
			return err
		}
		for _, r := range group {
			_, _ = s.apply(m, r) // a rejection was its writer's concern
		}
	}
	return nil
}

// report logs the failure of background work, unless it was told to stop.
func (s *Shard) report(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil && !s.closed.Load() {
		slog.Warn(doing+" failed", "cause", s.Explain(err))
	}
}
