package vfs

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A Reserve is disk space that is kept back in a file, for the work that must go on when the disk is full because it
// is what frees space. It is safe for concurrent use.
type Reserve struct {
	fs   FS
	path string

	whole   atomic.Bool // the file is as large as all shares together
	wasFull atomic.Bool

	mu       sync.Mutex
	wanted   int64
	held     int64 // at least
	spenders atomic.Int32
}

// NewReserve returns the reserve in a file, which it leaves as it is for now.
func NewReserve(fsys FS, path string) *Reserve { return &Reserve{fs: fsys, path: path} }

// A Share is one user's part of a Reserve. The nil Share keeps nothing back, and refuses nothing.
type Share struct {
	reserve *Reserve
	bytes   atomic.Int64
}

// NewShare returns an empty share.
func (r *Reserve) NewShare() *Share { return &Share{reserve: r} }

// Raise makes sure that the share has so many bytes and the reserve is whole, or fails with SQLSTATE 53100.
func (s *Share) Raise(bytes int64) error {
	if s == nil || s.reserve.whole.Load() && bytes <= s.bytes.Load() {
		return nil
	}
	return s.resize(bytes, false)
}

// Set is Raise, but also gives up what the share has to spare.
func (s *Share) Set(bytes int64) error {
	if s == nil {
		return nil
	}
	return s.resize(bytes, true)
}

// WasFull reports whether the disk has ever been found full.
func (s *Share) WasFull() bool { return s != nil && s.reserve.wasFull.Load() }

// Note takes the outcome of any write to the disk, and reports whether that was full.
func (s *Share) Note(err error) (full bool) {
	if full = s != nil && sqlerr.Is(err, sqlerr.DiskFull); full {
		s.reserve.wasFull.Store(true)
	}
	return full
}

func (s *Share) resize(bytes int64, shrink bool) error {
	r := s.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	had := s.bytes.Load()
	if bytes <= had && !shrink {
		bytes = had
	} else {
		bytes += bytes / 4 // so that the file seldom grows
	}
	if r.spenders.Load() > 0 {
		return r.refusal()
	}
	wanted := r.wanted - had + bytes
	if wanted != r.held {
		if err := r.hold(wanted); err != nil {
			return err
		}
	}
	r.wanted = wanted
	s.bytes.Store(bytes)
	r.whole.Store(true)
	return nil
}

// Assure fails with SQLSTATE 53100 unless Spend would have so many bytes to give.
func (r *Reserve) Assure(bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held >= bytes {
		return nil
	}
	return r.hold(bytes)
}

func (r *Reserve) hold(bytes int64) error {
	err := r.fs.Occupy(r.path, bytes)
	if err == nil {
		r.held = bytes
	} else if sqlerr.Is(err, sqlerr.DiskFull) {
		r.wasFull.Store(true)
		return r.refusal()
	}
	return err
}

func (r *Reserve) refusal() error {
	return sqlerr.New(sqlerr.DiskFull, "the disk is full").
		WithDetail("There is no room for the write beside what %s keeps back for a checkpoint.", r.path).
		WithHint("Free some space. DROP, TRUNCATE and a shorter retention still work, and writes resume by themselves.")
}

type spenderKey struct{}

// Spend runs work. If that finds the disk full, it runs it again with all of the reserve given up.
func (s *Share) Spend(ctx context.Context, work func(context.Context) error) error {
	err := work(ctx)
	if !s.Note(err) {
		return err
	}
	s.reserve.giveUp(+1)
	defer s.reserve.giveUp(-1)
	return work(context.WithValue(ctx, spenderKey{}, true))
}

// Yielding returns a writer that fails while the reserve is being spent, unless that is by the work that ctx belongs to.
func (s *Share) Yielding(ctx context.Context, w io.Writer) io.Writer {
	if s == nil || ctx.Value(spenderKey{}) != nil {
		return w
	}
	return yielding{w, s.reserve}
}

type yielding struct {
	io.Writer
	to *Reserve
}

func (y yielding) Write(p []byte) (int, error) {
	if y.to.spenders.Load() > 0 {
		return 0, y.to.refusal()
	}
	return y.Writer.Write(p)
}

// giveUp counts a spender in or out. Nothing takes the room back while there is one.
func (r *Reserve) giveUp(spenders int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.spenders.Add(spenders); spenders > 0 {
		r.whole.Store(false)
		_ = r.hold(0) // if that fails, so does the work
	}
}
