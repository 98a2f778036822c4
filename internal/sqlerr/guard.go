package sqlerr

import (
	"log/slog"
	"runtime/debug"
	"sync"
	"unsafe"
)

// Guard runs work and turns a panic into an error, so that one bad file or one bug fails a statement and
// not the server. Every goroutine that may touch mapped memory runs under it: the setting is per goroutine.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fromPanic(cause)
		}
	}()
	return work()
}

func fromPanic(cause any) error {
	if fault, ok := cause.(interface{ Addr() uintptr }); ok {
		if file, found := mappedFileAt(fault.Addr()); found {
			return Corrupt(file, "it was cut short or cannot be read")
		}
	}
	slog.Error("internal error", "cause", cause, "stack", string(debug.Stack()))
	return New(InternalError, "internal error: %v", cause)
}

type mapping struct {
	file       string
	start, end uintptr
}

var mappings sync.Map // set of *mapping

// NameMapping lets Guard name the file behind a fault in data. Call forget before unmapping.
func NameMapping(file string, data []byte) (forget func()) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(data)))
	m := &mapping{file, start, start + uintptr(len(data))}
	mappings.Store(m, nil)
	return func() { mappings.Delete(m) }
}

func mappedFileAt(address uintptr) (string, bool) {
	for key := range mappings.Range {
		if m := key.(*mapping); m.start <= address && address < m.end {
			return m.file, true
		}
	}
	return "", false
}
