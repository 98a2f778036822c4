package simtest

import (
	"strings"
	"testing/synctest"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// This file has the faults that strike the simulation's own database, which then lives on with what they have left.

// retryTime lets all background work that has failed try again.
const retryTime = 12 * time.Second

// A trap fails one operation of some kind. Chance alone would seldom hit the few that matter most.
type trap struct {
	op, path string // the end of it
	skip     int
	sprung   bool
}

var traps = []trap{
	{op: "sync", path: ".log"}, {op: "sync", path: ".log"}, {op: "write", path: ".log"},
	{op: "sync", path: "/shard-0000"}, {op: "sync", path: "/log"}, {op: "sync", path: "/objects"},
	{op: "sync", path: "~"}, {op: "write", path: "~"}, {op: "create"}, {op: "rename"}, {op: "remove"}, {op: "truncate"},
}

func (s *simulation) watch(m faultfs.Moment) {
	s.camera.watch(m)
	if t := s.trap.Load(); t != nil && !t.sprung && m.Op == t.op && strings.HasSuffix(m.Path, t.path) {
		if t.skip--; t.skip < 0 {
			t.sprung = true
			m.Fail()
		}
	}
}

// setFault makes the disk fail soon.
func (s *simulation) setFault() {
	s.faulty = true
	switch n, ops := s.IntN(8), s.IntN(oneOf(s.Rand, 3, 3, 12, 60)); n {
	case 0:
		s.note("power is lost after %d operations", ops)
		s.disk.LosePowerAt(s.disk.Ops() + ops)
	case 1:
		room := s.IntN(oneOf(s.Rand, 1, 300, 3000))
		s.note("the disk has room for %d bytes", room)
		s.disk.SetCapacity(s.disk.Used() + room)
	default:
		t := oneOf(s.Rand, traps...)
		t.skip = oneOf(s.Rand, 0, 0, 0, 1, 2, ops)
		s.note("after %d of its kind, a %s of *%s fails", t.skip, t.op, t.path)
		s.trap.Store(&t)
	}
}

// mend ends the fault once the background has done what it can, and reports whether the machine still runs.
func (s *simulation) mend() (running bool) {
	synctest.Wait()
	if t := s.trap.Swap(nil); t != nil && t.sprung {
		s.note("that fault has struck")
		s.scarred = s.scarred || t.op == "remove"
	}
	s.faulty = false
	return s.disk.Mend()
}

// risking runs work, half of the time on a failing disk, and leaves a database that takes writes.
func (s *simulation) risking(work func()) {
	if s.IntN(2) == 0 {
		work()
		return
	}
	s.setFault()
	crashAnyway, powerLoss := s.IntN(4) == 0, s.IntN(2) == 0
	work()
	if !s.mend() || crashAnyway || s.db.Err() != nil {
		s.restart(powerLoss)
		return
	}
	time.Sleep(retryTime)
}

// stop ends the process, if it still runs.
func (s *simulation) stop() {
	s.db.Crash()
	s.hangUp()
}

func (s *simulation) hangUp() {
	for _, c := range []**client{&s.writer, &s.helper, &s.reader, &s.slowWriter, &s.slowReader} {
		if *c != nil {
			(*c).Close()
			*c = nil
		}
	}
}

func (s *simulation) restart(powerLoss bool) {
	s.disk.LosePower()
	s.stop()
	s.boot(s.nextDisk(powerLoss))
}

func (s *simulation) nextDisk(powerLoss bool) *faultfs.FS {
	if open := s.disk.Handles(); open > 0 {
		s.fail("%d files are still open or mapped", open)
	}
	if powerLoss {
		s.note("the machine starts again")
		return s.disk.Reboot()
	}
	s.note("the process starts again")
	return s.disk.Restart()
}

// boot opens the database, at first perhaps on a failing disk.
func (s *simulation) boot(disk *faultfs.FS) {
	s.disk, s.scarred = disk.Watch(s.watch), false
	powerLoss := s.IntN(2) == 0
	if s.IntN(4) == 0 {
		s.setFault()
	}
	s.opts.FS = disk
	db, err := engine.Open(dataDir, s.opts)
	faulty := s.faulty
	switch running := s.mend(); {
	case err != nil && (!faulty || !blamesTheDisk(err)):
		s.fail("the database does not open: %v", err)
	case err != nil:
		s.note("the database does not open: %v", err)
		s.boot(s.nextDisk(powerLoss))
	case !running || db.Err() != nil:
		s.db = db
		s.restart(powerLoss)
	default:
		if faulty {
			time.Sleep(retryTime)
		}
		s.db, s.writer, s.helper, s.reader = db, s.connect(db).inZone("Asia/Kathmandu"), s.connect(db), s.connect(db)
	}
}
