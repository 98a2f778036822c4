package simtest

import (
	"fmt"
	"slices"
	"sync"
	"testing/synctest"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A change is something that a client asks for, and that takes effect whole or not at all.
type change struct {
	title  string
	send   func(*client) error
	writes []saleWrite  // to the main table
	effect func(*model) // on all else; may be nil

	builds      bool // it commits, builds and, if that fails, tries to undo the commit
	inevitable  bool // it is in the topic, so it takes effect sooner or later
	mayConflict bool

	// Once it has been sent.
	began, ended int // numbers of disk operations
	err          error
}

func statement(sql string, effect func(*model)) *change {
	return &change{title: sql, effect: effect, send: func(c *client) error { return c.exec(sql, "") }}
}

func writing(w saleWrite) *change {
	return &change{title: w.sql + " " + w.stdin, writes: []saleWrite{w}, send: func(c *client) error { return c.exec(w.sql, w.stdin) }}
}

func (c *change) truncates() bool {
	return slices.ContainsFunc(c.writes, func(w saleWrite) bool { return w.truncates })
}

// isInDoubt reports whether its client was left not knowing. Any other error means that nothing was changed.
func (c *change) isInDoubt() bool {
	return sqlerr.Is(c.err, sqlerr.StatementCompletionUnknown) || c.err != nil && c.builds
}

// expectationAt returns what may be left of some changes by a crash before a disk operation.
func expectationAt(op int, before model, changes []*change) expectation {
	want := expectation{futures: []future{{model: before}}}
	for _, c := range changes {
		want.catchingUp, want.mayReset = want.catchingUp || c.inevitable, want.mayReset || c.truncates()
		switch over := op >= c.ended; {
		case c.inevitable || over && c.err == nil:
			for i, f := range want.futures {
				want.futures[i] = f.with(c)
			}
		case op >= c.began && (!over || c.isInDoubt()):
			for _, f := range want.futures {
				want.futures = append(want.futures, f.with(c))
			}
		}
	}
	return want
}

// perform sends at most two changes, which must commute, at the same time and perhaps to a failing disk. Then it checks
// the database, and each crash point on the way.
func (s *simulation) perform(changes ...*change) {
	s.t.Helper()
	s.round++
	s.where = "the database"
	for _, c := range changes {
		s.note("%s", c.title)
	}
	s.risking(func() {
		var beside sync.WaitGroup
		for _, c := range changes[min(1, len(changes)):] {
			beside.Go(func() { s.send(s.helper, c) })
		}
		if len(changes) > 0 {
			s.send(s.writer, changes[0])
		}
		beside.Wait()
		for _, c := range changes {
			s.checkError(c)
		}
	})
	s.settle(changes)
	for _, c := range changes {
		if c.truncates() && c.isInDoubt() { // nothing shows whether it has freed the horizon and removed the markers
			s.perform(writing(truncateSales))
		}
	}
}

func (s *simulation) send(to *client, c *change) {
	c.began = s.camera.now()
	c.err = c.send(to)
	c.ended = s.camera.now()
}

func (s *simulation) checkError(c *change) {
	s.t.Helper()
	if c.err == nil {
		return
	}
	code := sqlerr.From(c.err).Code
	s.note("%.20s... fails with %s: %v", c.title, code, c.err)
	switch {
	case c.mayConflict && code == sqlerr.SerializationFailure:
	case !s.faulty || !blamesTheDisk(c.err) && !c.inevitable:
		s.fail("that error has no cause")
	case !c.isInDoubt():
		s.seen[refusals]++
	}
}

func blamesTheDisk(err error) bool {
	return slices.Contains([]sqlerr.Code{sqlerr.IOError, sqlerr.DiskFull, sqlerr.StatementCompletionUnknown}, sqlerr.From(err).Code)
}

// settle takes some changes that have been sent into the model.
func (s *simulation) settle(changes []*change) {
	s.t.Helper()
	before := s.model
	at := func(op int) expectation {
		want := expectationAt(op, before, changes)
		want.mayReset = want.mayReset || s.opts.BulkRows > 0
		return want
	}
	want := at(s.camera.now())
	if want.catchingUp {
		s.reader.must(catchUp)
	}
	synctest.Wait()
	points := s.camera.take()
	s.model = s.inspect(s.reader, want, 1)
	s.readSlowly()
	s.inspectHistory(s.reader, &s.model, want, 0.5)
	s.where = "a copy"
	for _, point := range points {
		s.examine(point, at(point.number), false)
	}
	s.where = "the database"
}

// readSlowly ends the reader's transaction, or keeps it open over other steps.
func (s *simulation) readSlowly() {
	switch {
	case s.slowReader == nil:
		s.slowReader, s.slowModel, s.reader = s.reader, s.clone(), s.connect(s.db)
		return
	case s.sometimes(0.2):
		s.where, s.slowModel.now = fmt.Sprint("the transaction that began in round ", s.slowModel.round), s.now
		s.verify(s.slowReader, s.slowModel, 1)
		s.slowReader.Close()
		s.slowReader, s.where = nil, "the database"
	}
	s.reader.must(`COMMIT`)
}
