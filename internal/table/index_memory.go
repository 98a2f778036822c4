package table

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/millrace-db/millrace/internal/vector"
)

// A large index lies outside the Go heap. Inside, it would let the collector pile up garbage in proportion to it, and
// each bucket that grew would leave its old words behind, so that a key would cost several times its own bytes.
const mappedWords = 8 << 10

// A mapping is memory from the operating system. It goes back there once it is freed or unreachable.
type mapping struct {
	bytes   []byte
	cleanup runtime.Cleanup
}

// allocate gives b so many zeroed words, and forgets those that it had.
func (b *bucket) allocate(words int) {
	if words >= mappedWords {
		if bytes, err := unix.Mmap(-1, 0, 8*words, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|mapEagerly); err == nil {
			b.words, b.mapping = vector.Cast[uint64](bytes), &mapping{bytes: bytes}
			b.mapping.cleanup = runtime.AddCleanup(b.mapping, unmap, bytes)
			return
		}
	}
	b.words, b.mapping = make([]uint64, words), nil
}

// free does nothing to a nil mapping.
func (m *mapping) free() {
	if m != nil {
		m.cleanup.Stop()
		unmap(m.bytes)
		runtime.KeepAlive(m)
	}
}

func unmap(bytes []byte) { _ = unix.Munmap(bytes) }
