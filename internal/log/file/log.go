// Package file is a write-ahead log in a directory: the log.Log of a single machine.
//
// When Append returns nil, the record survives power loss. The first appender to arrive writes and syncs for all
// who queue behind it; there is no goroutine. A failed write, as on a full disk, is undone and refuses only the
// records in it. A failed sync closes the log for good: the kernel may have dropped the pages, so a retry would
// prove nothing. The caller holds the lock that keeps other processes out of the directory.
package file

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

const maxRecord = 256 << 20

// limits are sizes in bytes.
type limits struct {
	file   int64 // a file this long is followed by a new one
	recent int   // of the newest records, kept in memory for readers
	ahead  int64 // of zeros written past the end; see fillAhead
}

// A Log is a log.Log in a directory that holds nothing else.
type Log struct {
	fs     vfs.FS
	dir    string
	salt   uint32
	limits limits

	// writing is held across disk operations, and taken before mu.
	writing sync.Mutex
	active  vfs.File
	witness vfs.File // or nil
	buffer  *bufio.Writer
	end     int64 // of the last record in active
	filled  int64 // the size of active

	// mu is never held across a disk operation. Files, last and stopped change under both locks.
	mu          sync.Mutex
	files       index
	last        uint64
	stopped     error // why appends are refused
	closed      bool
	queued      *group
	recent      [][]byte // the newest records, ending with last
	recentBytes int
	changed     chan struct{} // made by the first reader to wait, closed to wake them all
}

// A group is the records that share a write and a sync.
type group struct {
	frames []frame
	err    error
	done   sync.WaitGroup
}

// MaxRecord implements log.Log: 256 MiB.
func (l *Log) MaxRecord() int { return maxRecord }

// Append implements log.Log. A queued record ignores ctx, so cancellation never leaves the outcome unknown.
func (l *Log) Append(ctx context.Context, record []byte) (uint64, error) {
	if len(record) > maxRecord {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded,
			"a write of %d bytes is larger than the log's limit of %d", len(record), maxRecord).
			WithHint("Split it into smaller writes.")
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	g, i := l.enqueue(frame{record: record, sum: crc32.Checksum(record, castagnoli)})
	if i == 0 {
		l.lead(g)
	}
	if g.done.Wait(); g.err != nil {
		return 0, g.err
	}
	return g.frames[i].seq, nil
}

func (l *Log) enqueue(f frame) (*group, int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queued == nil {
		l.queued = &group{}
		l.queued.done.Add(1)
	}
	l.queued.frames = append(l.queued.frames, f)
	return l.queued, len(l.queued.frames) - 1
}

// lead commits g, which keeps growing while the group before it is on its way to the disk.
func (l *Log) lead(g *group) {
	defer g.done.Done()
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	l.queued = nil
	l.mu.Unlock()
	if g.err = l.commit(g.frames); g.err == nil {
		l.publish(g.frames)
		l.testify() // while the records are being applied
	}
}

// publish hands durable records to readers. It forgets older ones first, so that a large one is handed over too.
func (l *Log) publish(frames []frame) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.recentBytes > l.limits.recent {
		l.forgetOldest()
	}
	for _, f := range frames {
		l.recent = append(l.recent, f.record)
		l.recentBytes += headerSize + cap(f.record)
	}
	l.last += uint64(len(frames))
	l.wakeReaders()
}

func (l *Log) firstRecent() uint64 { return l.last + 1 - uint64(len(l.recent)) }

func (l *Log) forgetOldest() {
	l.recentBytes -= headerSize + cap(l.recent[0])
	l.recent[0] = nil
	l.recent = l.recent[1:]
}

func (l *Log) wakeReaders() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// fail closes the log to writers for good. Readers still get what was durable.
func (l *Log) fail(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = diskFailure(sqlerr.IOError, log.ErrClosed, cause)
	l.wakeReaders()
	return l.stopped
}

func diskFailure(code sqlerr.Code, kind, cause error) error {
	return sqlerr.New(code, "%w", fmt.Errorf("%w: %w", kind, cause)).
		WithHint("Check the disk, then restart Millrace.")
}

// First implements log.Log.
func (l *Log) First(context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, log.ErrClosed
	}
	return l.files[0], nil
}

// Seen implements log.Log.
func (l *Log) Seen() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// Last implements log.Log.
func (l *Log) Last(context.Context) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, log.ErrClosed
	}
	return l.last, nil
}

// Truncate implements log.Log by removing whole files. If the newest holds a record to drop, it is ended, so that
// a later call can remove it.
func (l *Log) Truncate(_ context.Context, before uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	old := l.files
	if before = min(before, l.last+1); l.stopped != nil || before <= old[0] {
		return l.stopped
	}
	var err error
	if before > old.active() {
		files := l.withNewFile()
		err = l.roll(files[files.fileOf(before):])
	} else if i := old.fileOf(before); i > 0 {
		err = l.setIndex(old[i:])
	}
	for _, start := range old {
		if start < l.files[0] {
			err = errors.Join(err, l.fs.Remove(l.path(start)))
		}
	}
	return err
}

func (l *Log) withNewFile() index { return append(slices.Clip(l.files), l.last+1) }

// roll makes the last of files, which is new, the active one.
func (l *Log) roll(files index) error {
	path := l.path(files.active())
	if err := l.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) { // left by a failed attempt
		return err
	}
	next, err := l.fs.Create(path)
	if err != nil {
		return err
	}
	if err = errors.Join(next.Sync(), l.fs.SyncDir(l.dir)); err != nil {
		err = l.fail(err)
	} else {
		err = l.setIndex(files)
	}
	if err != nil {
		_ = next.Close()
		return err
	}
	if l.active != nil {
		_ = l.active.Close() // every record in it is synced
	}
	l.active, l.end, l.filled = next, 0, 0
	return nil
}

func (l *Log) setIndex(files index) error {
	draft, err := vfs.DraftOf(l.fs, l.indexPath(), files.encode(l.salt))
	if err != nil {
		return err
	}
	if err := draft.Commit(); err != nil {
		return l.fail(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files = files
	for l.firstRecent() < files[0] {
		l.forgetOldest()
	}
	return nil
}

// Close implements log.Log. A write under way finishes first.
func (l *Log) Close() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.closed {
		return nil
	}
	var err error
	if l.stopped == nil && l.filled > l.end {
		err = l.cutAt(l.end)
	}
	l.closeWitness()
	l.mu.Lock()
	l.closed, l.stopped, l.recent = true, log.ErrClosed, nil
	l.wakeReaders()
	l.mu.Unlock()
	return errors.Join(err, l.active.Close())
}
