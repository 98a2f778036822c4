// Package log is the contract for a shard's log: the one order in which its changes happen.
//
// Records are opaque bytes with consecutive sequence numbers from 1. When Append returns a number, the record
// survives power loss. Readers see durable records only, so nothing that was applied can be taken back.
// Package logtest holds the test that every implementation passes.
package log

import (
	"context"
	"errors"
)

var (
	// ErrTruncated is returned for a record before First.
	ErrTruncated = errors.New("the record was truncated from the log")
	// ErrClosed is returned once the log or the reader is closed.
	ErrClosed = errors.New("the log is closed")
	// ErrUnknownOutcome marks a failed Append whose record may be in the log all the same, now or after a
	// restart. After any other error it is not and never will be.
	ErrUnknownOutcome = errors.New("the write may or may not have been stored")
)

// A Log is a durable sequence of records. It is safe for concurrent use.
type Log interface {
	// Append adds a record and returns its sequence number once it is durable. Concurrent callers share one
	// sync. The log keeps the slice and hands it to readers: nobody may change it afterwards. A reader can
	// receive the record before Append returns. A record longer than MaxRecord fails with SQLSTATE 54000.
	Append(ctx context.Context, record []byte) (uint64, error)
	// MaxRecord is the length of the longest record that Append takes.
	MaxRecord() int
	// Read returns a reader whose first record is number from, which need not exist yet.
	Read(from uint64) Reader
	// First returns the number of the oldest record held, or Last+1 if there is none.
	First(ctx context.Context) (uint64, error)
	// Last returns the number of the newest durable record, even if it was truncated, or 0 for a new log.
	Last(ctx context.Context) (uint64, error)
	// Seen is a Last that never waits, and so may be behind. It is at least the number of every record read so far.
	Seen() uint64
	// Truncate lets the log drop the records numbered below before. It may keep some of them, but keeps none
	// if before is past Last. Numbers are never reused.
	Truncate(ctx context.Context, before uint64) error
	// Close fails later calls and wakes waiting readers with ErrClosed.
	Close() error
}

// A Reader follows a log. It belongs to one goroutine.
type Reader interface {
	// Next returns the next record, waiting at the end of the log until there is one or ctx ends. The bytes are
	// read-only, and valid for as long as the caller holds them.
	Next(ctx context.Context) (seq uint64, record []byte, err error)
	Close() error
}

// A Topic is the logs of all shards of a cluster. Other processes append to them too. It is safe for concurrent use.
type Topic interface {
	// ID tells the topic from any that had or will have its name.
	ID() string
	// Log returns the log of a partition, which is always the same value. Closing the topic closes it.
	Log(partition int) Log
	// Ends returns each partition's Last as of some moment after the call began. Concurrent callers share a request.
	Ends(ctx context.Context) ([]uint64, error)
	Close() error
}
