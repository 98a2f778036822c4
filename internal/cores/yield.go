package cores

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// A doorbell is a pipe that a goroutine rings and then waits on.
type doorbell struct{ bell, button *os.File }

var doorbells sync.Pool // the collector closes those that it drops

// yieldToNetwork lets goroutines run whose requests have arrived. While all of its threads compute, Go looks at the
// network only every 10 ms, and runtime.Gosched does not make it look. Waiting for a descriptor does.
func yieldToNetwork() {
	d, _ := doorbells.Get().(*doorbell)
	if d == nil {
		bell, button, err := os.Pipe()
		if err != nil {
			return // requests are then only noticed later
		}
		d = &doorbell{bell, button}
	}
	if d.ringAndWait() == nil {
		doorbells.Put(d)
	}
	runtime.Gosched() // to those that were woken along with this one
}

func (d *doorbell) ringAndWait() error {
	bell, err := d.bell.SyscallConn()
	if err != nil {
		return err
	}
	var ring [1]byte
	rung := false
	return bell.Read(func(fd uintptr) (done bool) {
		if rung {
			_, _ = syscall.Read(int(fd), ring[:])
			return true
		}
		_, err := d.button.Write(ring[:])
		rung = true
		return err != nil
	})
}
