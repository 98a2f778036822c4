package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file blocks between two sizes, without writing them.
func allocate(f *os.File, from, to int64) error {
	return unix.Fallocate(int(f.Fd()), 0, from, to-from)
}
