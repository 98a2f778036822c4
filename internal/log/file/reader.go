package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Read implements log.Log. A reader that keeps up is served from memory, and one that lags from the files.
func (l *Log) Read(from uint64) log.Reader { return &reader{log: l, next: from} }

type reader struct {
	log    *Log
	next   uint64
	closed bool
	cursor *cursor // nil unless the reader lags
}

// A cursor is a place in a mapped file.
type cursor struct {
	path    string
	data    []byte
	release func()
	offset  int
	seq     uint64 // of the frame at offset
	through uint64 // the newest record of this file that was durable when it was mapped
}

func (r *reader) Next(ctx context.Context) (uint64, []byte, error) {
	record, err := r.fetch(ctx)
	if err != nil {
		return 0, nil, err
	}
	r.next++
	return r.next - 1, record, nil
}

func (r *reader) fetch(ctx context.Context) ([]byte, error) {
	l := r.log
	l.mu.Lock()
	err := r.await(ctx)
	files, last, firstRecent := l.files, l.last, l.firstRecent()
	var record []byte
	if err == nil && r.next >= firstRecent {
		record = l.recent[r.next-firstRecent]
	}
	l.mu.Unlock()

	if err != nil || r.next >= firstRecent {
		r.unmap()
		return record, err
	}
	if r.cursor == nil || r.next > r.cursor.through {
		if err := r.mapFile(files, last); err != nil {
			return nil, err
		}
	}
	err = sqlerr.Guard(func() (err error) {
		record, err = r.cursor.advance(r.next, l.salt)
		return err
	})
	return record, err
}

// await returns once the next record is durable. The caller holds the log's mu, which is released while waiting.
func (r *reader) await(ctx context.Context) error {
	for l := r.log; ; {
		switch {
		case r.closed || l.closed:
			return log.ErrClosed
		case r.next < l.files[0]:
			return r.truncated(l.files[0])
		case r.next <= l.last:
			return nil
		case l.stopped != nil:
			return l.stopped
		case ctx.Err() != nil:
			return ctx.Err()
		}
		if l.changed == nil {
			l.changed = make(chan struct{})
		}
		changed := l.changed
		l.mu.Unlock()
		r.unmap()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
}

func (r *reader) truncated(first uint64) error {
	return fmt.Errorf("record %d is before record %d, the first in %s: %w", r.next, first, r.log.dir, log.ErrTruncated)
}

func (r *reader) mapFile(files index, last uint64) error {
	r.unmap()
	i := files.fileOf(r.next)
	c := &cursor{path: r.log.path(files[i]), seq: files[i], through: last}
	if i+1 < len(files) {
		c.through = files[i+1] - 1
	}
	var err error
	if c.data, c.release, err = r.log.fs.Map(c.path); err == nil {
		r.cursor = c
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	if first := r.log.files[0]; r.next < first {
		return r.truncated(first)
	}
	return missing(c.path)
}

// advance returns a copy of record seq, which is at or after the cursor.
func (c *cursor) advance(seq uint64, salt uint32) ([]byte, error) {
	for {
		f, ok := parseFrame(c.data, c.offset, salt, c.seq)
		if !ok || c.seq == seq && !f.intact() {
			return nil, damaged(c.path, c.seq, c.offset)
		}
		c.offset += f.size()
		c.seq++
		if f.seq == seq {
			return bytes.Clone(f.record), nil
		}
	}
}

func (r *reader) unmap() {
	if r.cursor != nil {
		r.cursor.release()
		r.cursor = nil
	}
}

func (r *reader) Close() error {
	r.unmap()
	r.closed = true
	return nil
}
