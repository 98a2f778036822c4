package simtest

import (
	"fmt"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing/synctest"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A crashPoint is a copy of the disk from just before an operation.
type crashPoint struct {
	disk    *faultfs.FS
	number  int // of the operation, among all that its camera has seen
	before  string
	commits bool
}

// A camera collects the crash points of the disks that it watches.
type camera struct {
	mu           sync.Mutex
	random       *rand.Rand
	sparsity     int // it takes one operation in so many
	commitWeight int // how many times likelier it is to take one that commits
	ops          int
	points       []crashPoint
}

func newCamera(seed uint64, sparsity, commitWeight int) *camera {
	return &camera{random: rand.New(rand.NewPCG(seed, 2)), sparsity: sparsity, commitWeight: commitWeight}
}

func (c *camera) watch(m faultfs.Moment) {
	if c.shoot(m) {
		runtime.Gosched() // a real disk takes time, in which others get ahead
	}
}

func (c *camera) shoot(m faultfs.Moment) (slow bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	weight := 1
	if commits(m) {
		weight = c.commitWeight
	}
	if c.random.IntN(c.sparsity) < weight {
		c.points = append(c.points, crashPoint{m.Copy(c.random.Uint64()), c.ops, m.Op + " " + m.Path, commits(m)})
	}
	c.ops++
	return c.random.IntN(2) == 0
}

// commits reports whether an operation is one of the few that decide what recovery finds: on a log, or the sync of a head.
func commits(m faultfs.Moment) bool {
	return strings.HasSuffix(m.Path, ".log") && m.Op != "remove" || m.Op == "sync" && strings.HasPrefix(path.Base(m.Path), "shard-")
}

// now returns the number of the next operation.
func (c *camera) now() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ops
}

func (c *camera) take() (points []crashPoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	points, c.points = c.points, nil
	return points
}

// An expectation is what a database may show after a crash.
type expectation struct {
	futures    []future
	catchingUp bool // only once its subscription has caught up
	mayReset   bool // its feed
}

// Of the operations of one shard's recovery from a crash point, one in so many is a crash point in turn.
const recoverySparsity = 60

// examine stops a crash point's machine, by power loss or by killing its process, and checks what recovery makes of that.
func (s *simulation) examine(point crashPoint, want expectation, inRecovery bool) {
	defer func(where string) { s.where = where }(s.where)
	disk, how := point.disk.Reboot, "power loss"
	killed := s.sometimes(0.1) || point.commits && s.sometimes(0.5)
	if killed {
		disk, how = point.disk.Restart, "a kill"
	}
	s.where = fmt.Sprintf("%s, after %s before operation %d (%s)", s.where, how, point.number, point.before)
	s.seen[crashPoints]++

	recovery, recovering := newCamera(s.luck.Uint64(), recoverySparsity*s.opts.Shards, 2), disk()
	if inRecovery {
		s.seen[recoveryCrashPoints]++
	} else {
		recovering.Watch(recovery.watch)
	}
	shown := s.recoverCopy(recovering, want)
	for _, point := range recovery.take() {
		s.examine(point, want, true)
	}
	if killed && point.commits { // what it has shown must not have been only in the kernel's cache
		s.where += ", and power loss after that recovery"
		s.recoverCopy(recovering.Reboot(), expectation{futures: []future{{model: shown}}, mayReset: want.mayReset})
	}
}

// Each crash point has its rows and definitions checked, and this share of all else.
const copyShare = 0.1

func (s *simulation) recoverCopy(disk *faultfs.FS, want expectation) model {
	s.t.Helper()
	old := s.listFiles(disk, dataDir)
	opts := s.opts
	if opts.FS = disk; !s.sometimes(0.01) {
		opts.FlushBytes = 0 // or it would spend most of its time on a checkpoint
	}
	db, err := engine.Open(dataDir, opts)
	if err != nil {
		s.fail("the database does not open: %v", err)
	}
	defer db.Crash()
	c := s.connect(db)
	if want.catchingUp {
		c.must(catchUp)
	}
	shown := s.inspect(c, want, copyShare)
	c.must(`COMMIT`)
	s.inspectHistory(c, &shown, want, copyShare)
	c.Close()

	switch {
	case s.sometimes(0.005):
		s.check(db.Close())
		s.verifyFiles(disk, func(string) bool { return false })
	case s.sometimes(copyShare):
		synctest.Wait()
		db.Crash()
		s.verifyFiles(disk, func(path string) bool { return !slices.Contains(old, path) })
	}
	return shown
}

// inspect begins a transaction, and checks and returns what that shows.
func (s *simulation) inspect(c *client, want expectation, share float64) model {
	s.t.Helper()
	c.must(`BEGIN ISOLATION LEVEL REPEATABLE READ`)
	shown := s.judge(c, want.futures)
	s.verify(c, shown, share)
	if want.catchingUp || s.sometimes(share) {
		c.verifyAccounts(shown)
	}
	return shown
}

// inspectHistory checks the snapshots and the feed, which a transaction cannot read.
func (s *simulation) inspectHistory(c *client, shown *model, want expectation, share float64) {
	s.t.Helper()
	s.verifySnapshots(c, *shown, share)
	if shown.definitions["table t"] && s.sometimes(2*share) {
		// The follower mostly lags, so that events have to outlast checkpoints and crashes.
		if f, wasReset := s.follow(c, *shown, want.mayReset); wasReset || shown.round%4 == 0 {
			shown.follower = f
		}
	}
}
