package vector

import (
	"unsafe"
)

// Cast views the memory of xs, up to its capacity, as values of another pointer-free type.
func Cast[To, From any](xs []From) []To {
	from, to := int(unsafe.Sizeof(*new(From))), int(unsafe.Sizeof(*new(To)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(xs))), cap(xs)*from/to)[:len(xs)*from/to]
}

// AsString views b as a string, which changes if b does.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Resize returns a slice of n values with arbitrary contents, in the memory of xs if they fit.
func Resize[T any](xs []T, n int) []T {
	if cap(xs) < n {
		return make([]T, n, max(n, 2*cap(xs)))
	}
	return xs[:n]
}

// AsBytes views s as bytes, which must not be written to.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
