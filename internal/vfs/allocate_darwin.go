package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate gives a file blocks between two sizes, without writing them.
func allocate(f *os.File, from, to int64) error {
	return unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: to - from})
}
