package cores

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const piece = turn / 4

// work does pieces of work on a fake clock, and returns how long that took.
func work(w *Worker, pieces int, each func()) time.Duration {
	defer w.Leave()
	start := time.Now()
	for range pieces {
		w.Proceed(nil)
		each()
	}
	return time.Since(start)
}

func compute() { time.Sleep(piece) }

func withCores(n int) func() *Job {
	s := &scheduler{cores: func() int { return n }, yield: func() {}}
	return func() *Job { return &Job{scheduler: s} }
}

func TestNoMoreWorkersComputeThanThereAreCores(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newJob, start := withCores(3), time.Now()
		var all sync.WaitGroup
		for range 30 {
			all.Go(func() { work(newJob().Worker(false), 40, compute) })
		}
		all.Wait()
		if took, ideal := time.Since(start), 30*40*piece/3; took < ideal || took > ideal+2*turn {
			t.Errorf("the work took %v, and three busy cores need %v", took, ideal)
		}
	})
}

func TestShortJobPassesLongOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newJob := withCores(2)
		var long sync.WaitGroup
		for range 16 {
			long.Go(func() { work(newJob().Worker(false), 1000, compute) })
		}
		time.Sleep(time.Second)
		if took := work(newJob().Worker(false), 12, compute); took > 12*piece+3*turn {
			t.Errorf("%v of work took %v", 12*piece, took)
		}
		long.Wait()
	})
}

func TestLongJobOutlastsAFloodOfShortOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newJob, done := withCores(1), make(chan struct{})
		var clients sync.WaitGroup
		for range 8 {
			clients.Go(func() {
				for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
					select {
					case <-done:
						return
					default:
						work(newJob().Worker(false), 4, compute)
					}
				}
			})
		}
		if took := work(newJob().Worker(false), 800, compute); took > 200*(longestPatience+10*turn) {
			t.Errorf("200 turns took %v", took)
		}
		close(done)
		clients.Wait()
	})
}

func TestHelperWaitsForOtherJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newJob := withCores(1)
		job, other := newJob(), newJob()
		first := job.Worker(false)
		first.Proceed(nil)
		var order []string
		var all sync.WaitGroup
		all.Go(func() { work(job.Worker(true), 1, func() { order = append(order, "helper") }) })
		synctest.Wait()
		all.Go(func() { work(other.Worker(false), 1, func() { order = append(order, "other") }) })
		synctest.Wait()
		first.Leave()
		all.Wait()
		if !slices.Equal(order, []string{"other", "helper"}) {
			t.Errorf("they ran in the order %v", order)
		}
	})
}

func TestBlockedHolderLosesItsCore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		newJob := withCores(1)
		work(newJob().Worker(false), 2, func() {
			if took := work(newJob().Worker(false), 1, compute); took > 5*turn {
				t.Errorf("a job within a job took %v", took)
			}
		})
	})
}

func TestWorkerThatGivesUpLeavesTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, giveUp := withCores(1)(), make(chan struct{})
		holder, waiter := job.Worker(false), job.Worker(true)
		holder.Proceed(nil)
		close(giveUp)
		if waiter.Proceed(giveUp) {
			t.Error("it got a core that was taken")
		}
		waiter.Leave()
		holder.Leave()
		if s := job.scheduler; len(s.holders)+len(s.waiting) > 0 {
			t.Errorf("%d still hold a core and %d wait", len(s.holders), len(s.waiting))
		}
	})
}
