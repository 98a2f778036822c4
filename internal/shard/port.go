package shard

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A Port is where a process's writes to a shard start: it builds their segments and appends their records. That needs no
// replica, so in a cluster every node has a Port for every shard, through which replicas come and go.
type Port struct {
	config      Config
	objects     *objects
	replica     atomic.Pointer[Shard] // the last that was opened, or nil
	lastRequest atomic.Uint64
	outcomes    outcomes
}

// NewPort returns the Port of a shard whose Log and Store other processes write to as well. It ignores the Head, and Follower.
func NewPort(config Config) *Port {
	config.Follower, config.shared = false, true
	return newPort(config)
}

func newPort(config Config) *Port {
	p := &Port{config: config.withDefaults(), objects: newObjects(config.Store, config.shared)}
	p.objects.reserve = config.Reserve
	p.lastRequest.Store(rand.Uint64()) // so that no other replica or run has used these numbers
	return p
}

// OpenReplica is Open for the Port's shard. Replicas share their files, so one can be opened beside the one that it replaces.
func (p *Port) OpenReplica(ctx context.Context, head store.Head, owner bool) (*Shard, error) {
	config := p.config
	config.Head, config.Follower = head, !owner
	return p.open(ctx, config)
}

// A Proposal is a record that is ready for the log, from this process or another.
type Proposal struct {
	Request uint64 `cbor:"request"` // a cluster stores these
	Record  []byte `cbor:"record"`
}

// Propose encodes changes that are to be applied in order, all or none. An operation that is not zero numbers a record
// which goes to every shard: it counts only right after the operation before it, and is not judged by the shard's rows.
func (p *Port) Propose(operation uint64, changes ...Change) (Proposal, error) {
	for _, c := range changes {
		// A record that cannot be decoded would stop every replica.
		if c.isMalformed() {
			return Proposal{}, sqlerr.New(sqlerr.InternalError, "a change to table %d is malformed", c.Table)
		}
	}
	if p.config.shared && slices.ContainsFunc(filesOf(changes), isOverdue) {
		return Proposal{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a write to a cluster must commit within %v of its start", longestWrite).
			WithDetail("Its first segments may have been deleted as garbage.").WithHint("Divide it into smaller ones.")
	}
	r := record{request: p.lastRequest.Add(1), time: p.config.Clock().UnixMicro(), operation: operation, changes: changes}
	data, err := r.encode()
	if limit := p.config.Log.MaxRecord(); operation != 0 && len(data) > limit { // it could be committed, but never finished
		return Proposal{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a commit of %d bytes to one shard is over the log's limit of %d", len(data), limit).
			WithHint("Divide it into smaller ones.")
	}
	return Proposal{r.request, data}, err
}

func isOverdue(f *table.File) bool {
	made, ok := store.MadeAt(f.Name)
	return ok && time.Since(made) > longestWrite
}

// Append logs a proposal and returns its sequence number. A replica can then tell its Outcome.
func (p *Port) Append(ctx context.Context, proposal Proposal) (sequence uint64, _ error) {
	timer := p.config.Telemetry.Time(ctx, telemetry.Append)
	err := p.config.Reserve.Spend(ctx, func(ctx context.Context) (err error) {
		sequence, err = p.config.Log.Append(ctx, proposal.Record)
		return err
	})
	return sequence, timer.Stop(err)
}

// Review returns the changes of a proposal that is not logged, which can be checked, laid over a snapshot or
// proposed again until release.
func (p *Port) Review(ctx context.Context, proposal Proposal) (changes []Change, release func(), _ error) {
	r, err := decodeRecord(0, proposal.Record)
	if err != nil {
		return nil, nil, err
	}
	for i := range r.changes {
		c := &r.changes[i]
		c.time, c.count = r.time, new(Count)
		for j, f := range c.data.Files {
			c.data.Files[j] = p.objects.openFile(ctx, f.Name, f.Rows)
		}
	}
	return r.changes, func() { p.objects.release(filesOf(r.changes)) }, nil
}
