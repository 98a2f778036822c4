package function

import (
	"iter"
	"unsafe"

	"github.com/millrace-db/millrace/internal/kernel"
)

// The strings of a stored block or dictionary lie back to back. So they are searched as one text, 64 bytes at a time,
// and only those in which something is found are looked at one by one.

// probeFor returns a probe that any text with the given part holds, or nil.
func probeFor(part string, mask byte) *kernel.Probe {
	if part == "" {
		return nil
	}
	middle, last := len(part)/2, len(part)-1
	return &kernel.Probe{Second: middle, Third: last, Bytes: [3]byte{part[0], part[middle], part[last]}, Mask: mask}
}

// Masks for probes.
const (
	everyBit   = 0xFF
	eitherCase = 0xDF // of an ASCII letter
)

var beyondASCII = probeFor("\x80", 0x80)

// candidates yields the rows that may hold the probe, which are all if it is nil.
func candidates(xs []string, probe *kernel.Probe) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := 0; row < len(xs); {
			text, count := "", 1
			if probe != nil {
				text, count = adjoining(xs[row:])
			}
			end := row + count
			for ; row < end; row++ {
				if count > 1 {
					at := probe.Find(text)
					if at < 0 {
						break
					}
					passed := len(xs[row])
					for ; passed <= at; passed += len(xs[row]) {
						row++
					}
					text = text[passed:]
				}
				if !yield(row) {
					return
				}
			}
			row = end
		}
	}
}

// adjoining returns the first strings as one, for as long as each begins where the last ends. They may be separate
// objects that happen to touch, which xs keeps alive.
//
//go:nocheckptr
func adjoining(xs []string) (text string, count int) {
	start, size := unsafe.StringData(xs[0]), len(xs[0])
	for count = 1; count < len(xs); count++ {
		s := xs[count]
		if uintptr(unsafe.Pointer(unsafe.StringData(s))) != uintptr(unsafe.Pointer(start))+uintptr(size) && s != "" {
			break
		}
		size += len(s)
	}
	return unsafe.String(start, size), count
}
