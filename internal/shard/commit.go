package shard

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A request waits for its record to be applied. Its fields are guarded by Shard.mu.
type request struct {
	answered bool
	counts   []Count
	err      error
	sealed   *state // for a seal: the state at exactly that record, held
}

// Commit applies the changes in order, all or none, and returns once they are durable and visible. Within
// them the last write of a key wins. Once the record is logged, Commit heeds ctx only in a cluster.
//
// An error that wraps log.ErrUnknownOutcome means that the changes may yet take effect.
func (s *Shard) Commit(ctx context.Context, changes ...Change) (Outcome, error) {
	if err := s.Admit(ctx, changes...); err != nil {
		return Outcome{}, err
	}
	return s.CommitAdmitted(ctx, changes...)
}

// CommitAdmitted is Commit for a caller that went through Admit earlier, so as not to wait while it holds a lock.
func (s *Shard) CommitAdmitted(ctx context.Context, changes ...Change) (Outcome, error) {
	if s.closed.Load() {
		return Outcome{}, errClosed
	}
	if len(changes) == 0 {
		return Outcome{Sequence: s.newest().sequence}, nil
	}
	if err := s.probe(changes); err != nil {
		return Outcome{}, err
	}
	files := filesOf(changes)
	if !s.objects.hold(files) {
		return Outcome{}, errWriterClosed
	}
	defer s.objects.release(files)

	sequence, answer, err := s.submit(ctx, changes)
	if err != nil {
		if errors.Is(err, log.ErrUnknownOutcome) {
			s.objects.spare(files)
		}
		return Outcome{}, err
	}
	if answer.err != nil {
		return Outcome{}, answer.err
	}
	s.hastenFreeing(changes)
	Settle(changes, answer.counts)
	return Outcome{Sequence: sequence, Counts: answer.counts}, nil
}

// Check returns the error with which Commit would reject the changes now. It logs and applies nothing, so the
// answer holds only while the caller keeps other commits away, and checkpoints by Config.Sealing.
func (s *Shard) Check(changes ...Change) error {
	if err := s.probe(changes); err != nil || changesPin(changes) {
		return err
	}
	s.applying.Lock()
	defer s.applying.Unlock()
	if _, err := validate(s.machine.catalog, changes); err != nil {
		return err
	}
	return s.machine.judge(changes)
}

// probe looks for damage that would keep the changes from being applied, while they can still be refused.
func (s *Shard) probe(changes []Change) error {
	if !slices.ContainsFunc(changes, func(c Change) bool { return c.HasRows() || c.kind == claim }) {
		return nil
	}
	snapshot := s.Snapshot()
	defer snapshot.Release()
	return sqlerr.Guard(func() error {
		var emptied []catalog.TableID
		for _, c := range changes {
			if c.kind == truncate {
				emptied = append(emptied, c.Table)
			} else if !slices.Contains(emptied, c.Table) {
				if err := snapshot.state.probe(c); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// submit logs a record and waits for this replica to apply it.
func (s *Shard) submit(ctx context.Context, changes []Change) (uint64, request, error) {
	proposal, err := s.Propose(0, changes...)
	if err != nil {
		return 0, request{}, err
	}
	waiting := new(request)
	s.mu.Lock()
	s.requests[proposal.Request], err = waiting, s.halted
	s.mu.Unlock()

	var sequence uint64
	if err == nil {
		sequence, err = s.Append(ctx, proposal)
	}
	if !s.config.shared { // where the wait is short; in a cluster it can last as long as an outage
		ctx = context.WithoutCancel(ctx)
	}
	if err == nil {
		if waitErr := s.Await(ctx, sequence); waitErr != nil {
			err = UnknownOutcome(waitErr)
		}
	}

	s.mu.Lock()
	delete(s.requests, proposal.Request)
	answer := *waiting
	s.mu.Unlock()
	switch {
	case err == nil && !answer.answered:
		err = UnknownOutcome(errors.New("this replica fell behind, and skipped to a checkpoint"))
	case err != nil && answer.sealed != nil:
		answer.sealed.files.release()
	}
	return sequence, answer, err
}

// UnknownOutcome says that a write may take effect although it has failed.
func UnknownOutcome(cause error) *sqlerr.Error {
	if errors.Is(cause, log.ErrUnknownOutcome) && sqlerr.Is(cause, sqlerr.StatementCompletionUnknown) {
		return sqlerr.From(cause)
	}
	return sqlerr.New(sqlerr.StatementCompletionUnknown, "%w: %s", log.ErrUnknownOutcome, cause.Error())
}

// answer hands the outcome of the record just applied to whoever logged it here.
func (s *Shard) answer(r *record, counts []Count, err error) {
	answer := request{answered: true, counts: counts, err: err}
	if r.isSeal() {
		answer.sealed = s.capture()
	}
	s.mu.Lock()
	waiting := s.requests[r.request]
	if waiting != nil {
		*waiting = answer
	}
	s.mu.Unlock()
	if waiting == nil && answer.sealed != nil {
		answer.sealed.files.release()
	}
}
