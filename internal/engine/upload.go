package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/vector"
)

// MaxRequestID is the length in bytes of the longest Upload.RequestID.
const MaxRequestID = shard.MaxRequestID

// ErrRequestReused refuses an Upload whose id was used for another. Test for it with errors.Is.
var ErrRequestReused = sqlerr.New(sqlerr.UniqueViolation, "the idempotency key was used for another request").
	WithDetail("The table, the parameters or the body differ from those of its first use.").
	WithHint("Use a new key for new rows, and send the same bytes in a retry.")

// An Upload is a load of data that a client has sent. It is made for many small ones.
type Upload struct {
	Table    string // as SQL would name it
	Data     *ingest.Input
	Settings []ingest.Setting
	Partial  bool // an absent field keeps its stored value
	IsFile   bool // it is read as a Load reads one, and not as one of many that a program writes

	// Preview, if not nil, is shown a dry run's good rows, Flat, while it wants more. The first batch is empty.
	Preview func(columns []Column, rows *vector.Batch) (more bool, _ error)

	// RequestID, if not "", commits with the rows. While it is remembered, an Upload with the same id writes nothing.
	RequestID   string
	Fingerprint string // of all else in the request
}

// Upload loads all of the data or nothing. If it repeats one that has been committed, it returns what that one did,
// less its Definition. The session must not be in a transaction.
func (s *Session) Upload(ctx context.Context, u Upload) (loaded *Loaded, repeated bool, err error) {
	err = s.execute(ctx, doing(telemetry.Write, "load into", u.Table), nil, func(x *execution) (err error) {
		u.RequestID = x.ownRequestID(u.RequestID)
		if loaded, err = x.firstAnswer(u); loaded != nil || err != nil {
			repeated = true
			return err
		}
		statement, err := Load{Table: u.Table, Paths: []string{u.Data.Name}, Settings: u.Settings}.statement()
		if err != nil {
			return err
		}
		l := &loader{upload: &u}
		failure := l.run(x, statement, ingest.Access{})
		if failure == nil {
			loaded, x.activity.rows = &l.loaded, l.loaded.Rows
			return nil
		}
		if loaded, err = x.firstAnswer(u); loaded != nil || errors.Is(err, ErrRequestReused) { // a twin has won the race
			repeated = true
			return err
		}
		if errors.Is(failure, shard.ErrClaimed) { // which says nothing without that answer
			return cmp.Or(err, failure)
		}
		return failure
	})
	return loaded, repeated, err
}

// firstAnswer returns nil if the upload's id is new.
func (x *execution) firstAnswer(u Upload) (*Loaded, error) {
	if u.RequestID == "" {
		return nil, nil
	}
	first, err := x.receipt(u.RequestID)
	if first == nil || err != nil {
		return nil, err
	}
	if first.fingerprint != u.Fingerprint {
		return nil, ErrRequestReused
	}
	loaded := new(Loaded)
	if err := json.Unmarshal(first.answer, loaded); err != nil {
		return nil, err
	}
	loaded.Stale, loaded.Expired = first.stale, first.expired
	return loaded, nil
}

// claim adds the id of the upload or the statement, if there is one, to a load's changes.
func (l *loader) claim(r records) (records, error) {
	if l.upload == nil || l.upload.RequestID == "" {
		return l.x.claim(r, l.loaded.Rows)
	}
	kept := l.loaded
	kept.Definition = "" // which may be long
	answer, err := json.Marshal(kept)
	if err != nil {
		return nil, err
	}
	return l.x.db.claiming(r, request{id: l.upload.RequestID, fingerprint: l.upload.Fingerprint, answer: answer})
}
