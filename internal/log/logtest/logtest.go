// Package logtest is the test that every log.Log passes.
package logtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An Opener opens one and the same log each time it is called, after the last one was closed.
type Opener func() (log.Log, error)

// Run checks the contract. Each case calls fresh for a log of its own, which starts empty.
func Run(t *testing.T, fresh func(t *testing.T) Opener) {
	for name, check := range map[string]func(*subject){
		"numbers records from 1":         numbersFromOne,
		"reads from any record":          readsFromAnywhere,
		"keeps records across reopening": keepsRecords,
		"readers wait at the end":        readersWait,
		"orders concurrent appends once": ordersConcurrentAppends,
		"truncates only what it may":     truncates,
		"never reuses a number":          neverReusesNumbers,
		"refuses a record too long":      refusesLongRecord,
		"refuses a cancelled append":     refusesCancelledAppend,
		"closes":                         closes,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, open: fresh(t)}
			s.reopen()
			defer func() { s.must(s.log.Close()) }()
			check(s)
		})
	}
}

type subject struct {
	*testing.T
	open Opener
	log  log.Log
}

// recordFor returns records of many lengths, the empty one among them.
func recordFor(seq uint64) []byte {
	return bytes.Repeat(fmt.Append(nil, seq, ";"), int(seq*seq%97+seq%50/49*30_000)*int(seq%7))
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) wantError(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s *subject) reopen() {
	s.Helper()
	if s.log != nil {
		s.must(s.log.Close())
	}
	opened, err := s.open()
	s.must(err)
	s.log = opened
}

func (s *subject) append(from, through uint64) {
	s.Helper()
	for want := from; want <= through; want++ {
		if seq, err := s.log.Append(s.Context(), recordFor(want)); err != nil || seq != want {
			s.Fatalf("Append gave %d, %v; want %d", seq, err, want)
		}
	}
}

// wantRecords compares only after closing the reader, because records outlive it.
func (s *subject) wantRecords(from, through uint64) {
	s.Helper()
	r := s.log.Read(from)
	var records [][]byte
	for want := from; want <= through; want++ {
		seq, record, err := r.Next(s.Context())
		if err != nil || seq != want {
			s.Fatalf("Next gave %d, %v; want %d", seq, err, want)
		}
		records = append(records, record)
	}
	s.must(r.Close())
	for i, record := range records {
		if seq := from + uint64(i); !bytes.Equal(record, recordFor(seq)) {
			s.Fatalf("record %d is %.40q, want %.40q", seq, record, recordFor(seq))
		}
	}
}

func (s *subject) bounds() (first, last uint64) {
	s.Helper()
	first, err := s.log.First(s.Context())
	s.must(err)
	last, err = s.log.Last(s.Context())
	s.must(err)
	return first, last
}

func (s *subject) wantBounds(wantFirst, wantLast uint64) {
	s.Helper()
	if first, last := s.bounds(); first != wantFirst || last != wantLast {
		s.Fatalf("the log holds %d to %d, want %d to %d", first, last, wantFirst, wantLast)
	}
}

func (s *subject) wantTruncated(seq uint64) {
	s.Helper()
	r := s.log.Read(seq)
	_, _, err := r.Next(s.Context())
	s.wantError(err, log.ErrTruncated)
	s.must(r.Close())
}

func numbersFromOne(s *subject) {
	s.wantBounds(1, 0)
	s.append(1, 3)
	s.wantBounds(1, 3)
}

func readsFromAnywhere(s *subject) {
	s.append(1, 60)
	for from := uint64(1); from <= 60; from++ {
		s.wantRecords(from, min(from+9, 60))
	}
}

func keepsRecords(s *subject) {
	for last := uint64(0); last < 120; last += 40 {
		s.reopen()
		s.wantBounds(1, last)
		s.append(last+1, last+40)
		s.wantRecords(1, last+40)
	}
}

func readersWait(s *subject) {
	r := s.log.Read(2)
	defer func() { s.must(r.Close()) }()
	s.append(1, 1)
	brief, cancel := context.WithTimeout(s.Context(), 5*time.Millisecond)
	defer cancel()
	_, _, err := r.Next(brief)
	s.wantError(err, context.DeadlineExceeded)

	var waiter sync.WaitGroup
	waiter.Go(func() {
		if seq, record, err := r.Next(s.Context()); err != nil || seq != 2 || !bytes.Equal(record, recordFor(2)) {
			s.Errorf("the waiting reader got %d, %q, %v", seq, record, err)
		}
	})
	s.append(2, 2)
	waiter.Wait()
}

func ordersConcurrentAppends(s *subject) {
	const writers, each = 8, 40
	var acked, seen [writers*each + 1]string
	var all sync.WaitGroup
	for w := range writers {
		all.Go(func() {
			var previous uint64
			for i := range each {
				record := fmt.Sprint("writer ", w, " record ", i)
				seq, err := s.log.Append(s.Context(), []byte(record))
				if err != nil || seq <= previous || seq > writers*each {
					s.Errorf("Append gave %d, %v after %d", seq, err, previous)
					return
				}
				acked[seq], previous = record, seq
			}
		})
	}
	r := s.log.Read(1)
	for want := uint64(1); want <= writers*each; want++ {
		seq, record, err := r.Next(s.Context())
		if err != nil || seq != want {
			s.Errorf("Next gave %d, %v; want %d", seq, err, want)
			break
		}
		seen[seq] = string(record)
	}
	all.Wait()
	s.must(r.Close())
	if acked != seen {
		s.Fatalf("writers were told\n%q\nand the reader saw\n%q", acked, seen)
	}
}

func truncates(s *subject) {
	var previous uint64
	for last := uint64(20); last <= 100; last += 20 {
		s.append(last-19, last)
		s.must(s.log.Truncate(s.Context(), last-5))
		s.must(s.log.Truncate(s.Context(), 0))
		first, _ := s.bounds()
		if first > last-5 || first < previous {
			s.Fatalf("after Truncate(%d) the log starts at %d; it started at %d", last-5, first, previous)
		}
		s.reopen()
		s.wantBounds(first, last)
		s.wantRecords(first, last)
		s.wantTruncated(first - 1)
		previous = first
	}
}

func neverReusesNumbers(s *subject) {
	s.append(1, 10)
	s.must(s.log.Truncate(s.Context(), 1000))
	for range 2 {
		s.wantBounds(11, 10)
		s.wantTruncated(10)
		s.reopen()
	}
	s.append(11, 12)
	s.wantRecords(11, 12)
}

func refusesLongRecord(s *subject) {
	if _, err := s.log.Append(s.Context(), make([]byte, s.log.MaxRecord()+1)); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) {
		s.Fatalf("got error %v, want SQLSTATE 54000", err)
	}
	s.append(1, 1)
}

func refusesCancelledAppend(s *subject) {
	cancelled, cancel := context.WithCancel(s.Context())
	cancel()
	_, err := s.log.Append(cancelled, []byte("never"))
	s.wantError(err, context.Canceled)
	s.append(1, 1)
}

func closes(s *subject) {
	r := s.log.Read(1)
	woken := make(chan error)
	go func() {
		_, _, err := r.Next(s.Context())
		woken <- err
	}()
	s.must(s.log.Close())
	s.wantError(<-woken, log.ErrClosed)
	s.must(r.Close())
	_, err := s.log.Append(s.Context(), []byte("late"))
	s.wantError(err, log.ErrClosed)
	s.wantError(s.log.Truncate(s.Context(), 1), log.ErrClosed)
}
