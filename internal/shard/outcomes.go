package shard

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// keptOutcomes is how many of the last records' outcomes a Port remembers.
const keptOutcomes = 1 << 14

// ErrNoOutcome says that a replica has not applied a record itself, or did so too long ago.
var ErrNoOutcome = UnknownOutcome(errors.New("no replica remembers what became of it"))

var errRepeated = errors.New("the operation has been applied already")

// IsRejection reports whether an outcome is that of a record which has changed nothing, on any replica.
func IsRejection(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrMoved) || errors.Is(err, ErrClaimed) || errors.Is(err, catalog.ErrStale) ||
		sqlerr.Is(err, errDropped.Code)
}

// outcomes are those of the records that a Port's replicas have applied, by request, for whichever process logged them.
type outcomes struct {
	mu       sync.Mutex
	known    map[uint64]request
	requests []uint64 // oldest first
}

// note keeps the first outcome, since a record is applied again after each adopted manifest, and an operation may be logged twice.
func (o *outcomes) note(id uint64, counts []Count, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.known[id].answered || errors.Is(err, errRepeated) {
		return
	}
	if o.known == nil {
		o.known = map[uint64]request{}
	}
	o.known[id], o.requests = request{answered: true, counts: counts, err: err}, append(o.requests, id)
	if len(o.requests) > keptOutcomes {
		delete(o.known, o.requests[0])
		o.requests = o.requests[1:]
	}
}

// apply applies the next record to a machine of this replica.
func (s *Shard) apply(m *machine, r *record) ([]Count, error) {
	counts, err := m.applyPatiently(r)
	if s.config.shared && !m.patience.GaveUp() { // or else the failure is only this replica's, and its successor knows better
		s.outcomes.note(r.request, counts, err)
	}
	return counts, err
}

// Outcome waits for a proposal that was appended, and returns what Commit would have, or ErrNoOutcome.
func (s *Shard) Outcome(ctx context.Context, sequence, request uint64) ([]Count, error) {
	if err := s.Await(ctx, sequence); err != nil {
		return nil, err
	}
	s.outcomes.mu.Lock()
	defer s.outcomes.mu.Unlock()
	if known := s.outcomes.known[request]; known.answered {
		return known.counts, known.err
	}
	return nil, ErrNoOutcome
}

// Settle notes in changes that they have been committed, and what each did, as far as that is known.
func Settle(changes []Change, counts []Count) {
	for i := range changes {
		c := &changes[i]
		if c.committed = true; c.count != nil && i < len(counts) {
			*c.count = counts[i]
		}
	}
}
