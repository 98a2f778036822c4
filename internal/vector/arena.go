package vector

const (
	firstChunkBytes = 256
	lastChunkBytes  = 256 << 10
)

// An arena holds strings in chunks. A full chunk is left to the strings that point into it.
type arena struct {
	chunk []byte
	size  int // of all chunks since the last reset
}

func (a *arena) reset() { a.chunk, a.size = a.chunk[:0], cap(a.chunk) }

func (a *arena) copy(s string) string {
	if len(s) > cap(a.chunk)-len(a.chunk) {
		a.chunk = make([]byte, 0, max(len(s), firstChunkBytes, min(2*cap(a.chunk), lastChunkBytes)))
		a.size += cap(a.chunk)
	}
	start := len(a.chunk)
	a.chunk = append(a.chunk, s...)
	return AsString(a.chunk[start:])
}
