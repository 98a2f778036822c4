package table

import (
	"cmp"
	"sync"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// inParallel runs work once for each of so many workers, the first on this goroutine, and waits for all.
func inParallel(workers int, work func(worker int) error) error {
	if workers <= 1 {
		return work(0)
	}
	errs := make([]error, workers)
	guarded := func(worker int) { errs[worker] = sqlerr.Guard(func() error { return work(worker) }) }
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { guarded(worker) })
	}
	guarded(0)
	others.Wait()
	return cmp.Or(errs...)
}
