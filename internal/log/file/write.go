package file

import (
	"errors"
	"io"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// commit numbers the frames and makes them durable. The caller holds l.writing, as for all of this file.
func (l *Log) commit(frames []frame) error {
	if l.stopped != nil {
		return l.stopped
	}
	if l.end >= l.limits.file {
		if err := l.roll(l.withNewFile()); err != nil {
			return err
		}
	}
	for i := range frames {
		frames[i].seq, frames[i].synced = l.last+1+uint64(i), l.last
	}
	end, err := l.write(frames...)
	if err != nil {
		// Some of the frames may be whole. They are refused, so they must not turn up after a crash.
		if err := l.cutAt(l.end); err != nil {
			return l.failInDoubt(err)
		}
		return err
	}
	l.fillAhead(end)
	if err := l.active.Sync(); err != nil {
		return l.failInDoubt(err)
	}
	l.end = end
	return nil
}

func (l *Log) failInDoubt(cause error) error {
	_ = l.fail(cause) // that is the error of later appends
	return diskFailure(sqlerr.StatementCompletionUnknown, log.ErrUnknownOutcome, cause)
}

// write puts frames behind the last record. Small ones share a system call, and large ones are not copied.
func (l *Log) write(frames ...frame) (end int64, err error) {
	end = l.end
	l.buffer.Reset(io.NewOffsetWriter(l.active, end))
	for _, f := range frames {
		_, _ = l.buffer.Write(f.appendHeader(l.buffer.AvailableBuffer(), l.salt)) // Flush repeats any error
		_, _ = l.buffer.Write(f.record)
		end += int64(f.size())
	}
	return end, l.buffer.Flush()
}

// fillAhead writes zeros behind a small write that grew the file. The next ones then allocate no blocks and
// leave the size alone, which makes their syncs cheaper.
func (l *Log) fillAhead(end int64) {
	if end <= l.filled {
		return
	}
	l.filled = end
	if end-l.end < l.limits.ahead/16 {
		n, _ := l.active.WriteAt(make([]byte, l.limits.ahead), end) // the records do not need it
		l.filled += int64(n)
	}
}

func (l *Log) cutAt(size int64) error {
	l.filled = size
	return errors.Join(l.active.Truncate(size), l.active.Sync())
}
