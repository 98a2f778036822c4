// Package cores shares the processor among queries, so that a short one does not wait for long ones.
package cores

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A turn is how long a worker keeps a core before it offers it to others.
	turn = time.Millisecond
	// A worker lets others go first for as long as its job has computed so far, up to this, so no job starves.
	longestPatience = 100 * time.Millisecond
	// A helper that has not begun is more patient still. Busy cores do more with one worker a job, since
	// nothing is then set up twice or merged.
	helperPatience = time.Second
)

// A scheduler gives each core to one worker at a time.
type scheduler struct {
	cores func() int
	yield func() // called between turns while no core is free

	mu       sync.Mutex
	holders  []*Worker
	waiting  []*Worker // in order of due
	watchdog *time.Timer
	watching bool
	full     atomic.Bool // every core has a holder
}

var process = scheduler{cores: func() int { return runtime.GOMAXPROCS(0) }, yield: yieldToNetwork}

// A Job is the workers of one query.
type Job struct {
	scheduler *scheduler
	computed  atomic.Int64 // nanoseconds, on all cores
}

// NewJob returns a job that shares the process's cores with all others.
func NewJob() *Job { return &Job{scheduler: &process} }

// A Worker is one goroutine's claim on a core. A nil Worker never waits.
type Worker struct {
	job     *Job
	helper  bool
	granted chan struct{}

	// Written under the scheduler's lock, by the worker itself or while it waits.
	since    time.Time // when its turn began; zero if it has none
	patience time.Duration
	due      time.Time
}

// Worker returns a worker without a core. The job can finish without those that are helpers.
func (j *Job) Worker(helper bool) *Worker {
	if j == nil {
		return nil
	}
	return &Worker{job: j, helper: helper, granted: make(chan struct{}, 1)}
}

// Proceed is called before each small piece of work. It reports true once the worker has a core, or false if
// giveUp is closed first. Then the worker must Leave.
func (w *Worker) Proceed(giveUp <-chan struct{}) bool {
	if w == nil || time.Since(w.since) < turn {
		return true
	}
	s := w.job.scheduler
	if !w.since.IsZero() && s.full.Load() {
		s.yield()
	}
	s.mu.Lock()
	now := time.Now()
	s.withdraw(w, now)
	if w.patience = min(time.Duration(w.job.computed.Load()), longestPatience); w.helper {
		w.patience, w.helper = helperPatience, false
	}
	w.due = now.Add(w.patience)
	at := len(s.waiting)
	for at > 0 && s.waiting[at-1].due.After(w.due) {
		at--
	}
	s.waiting = slices.Insert(s.waiting, at, w)
	s.dispatch(now)
	s.mu.Unlock()
	select {
	case <-w.granted:
		return true
	case <-giveUp:
		return false
	}
}

// Leave gives up the worker's core, or its place in the queue, for good.
func (w *Worker) Leave() {
	if w == nil {
		return
	}
	s := w.job.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.withdraw(w, now)
	s.waiting = without(s.waiting, w)
	s.dispatch(now)
}

func without(workers []*Worker, w *Worker) []*Worker {
	return slices.DeleteFunc(workers, func(other *Worker) bool { return other == w })
}

// withdraw ends a worker's turn, if it has one.
func (s *scheduler) withdraw(w *Worker, now time.Time) {
	if !w.since.IsZero() {
		w.job.computed.Add(int64(now.Sub(w.since)))
		w.since, s.holders = time.Time{}, without(s.holders, w)
	}
}

// dispatch gives the free cores to those that are due first.
func (s *scheduler) dispatch(now time.Time) {
	for len(s.waiting) > 0 && len(s.holders) < s.cores() {
		s.grant(s.waiting[0], now)
	}
	if s.full.Store(len(s.holders) >= s.cores()); len(s.waiting) == 0 || s.watching {
		return
	}
	if s.watching = true; s.watchdog == nil {
		s.watchdog = time.AfterFunc(2*turn, s.reclaim)
	} else {
		s.watchdog.Reset(2 * turn)
	}
}

func (s *scheduler) grant(w *Worker, now time.Time) {
	w.since, s.waiting, s.holders = now, without(s.waiting, w), append(s.holders, w)
	w.granted <- struct{}{}
}

// reclaim takes the core of a holder that has overrun its turn by more than a waiter's patience. The holder may be
// blocked, on a file, on its client or on that very waiter, so nobody may depend on it to come back.
func (s *scheduler) reclaim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for len(s.holders) > 0 {
		overrun := now.Sub(s.holders[0].since) - 2*turn
		next := slices.IndexFunc(s.waiting, func(w *Worker) bool { return w.patience <= overrun })
		if next < 0 {
			break
		}
		s.holders = slices.Delete(s.holders, 0, 1)
		s.grant(s.waiting[next], now)
	}
	s.watching = false
	s.dispatch(now)
}
