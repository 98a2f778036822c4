package store

import (
	"cmp"
	"errors"
	"slices"
)

// An object beyond this size gets room for a whole part at once, since growing by steps would copy it five times over.
const smallObjectBytes = 256 << 10

var errFinished = errors.New("the object was committed or aborted")

// An Upload sends one object to a service in parts. It may keep their bytes.
type Upload interface {
	// Send takes a part of the full size, after which more follows.
	Send(part []byte) error
	// Finish takes the last part, which is empty only if the object is, and commits. Nothing is called after it.
	Finish(part []byte) error
	// Discard removes what was sent, as far as it can. Nothing is called after it.
	Discard()
}

// NewPartWriter returns a Writer that holds one part at a time.
func NewPartWriter(partBytes int, to Upload) Writer { return &partWriter{partBytes: partBytes, to: to} }

type partWriter struct {
	partBytes int
	to        Upload // nil once it is finished
	part      []byte
	err       error
}

func (w *partWriter) Write(p []byte) (written int, _ error) {
	for w.err == nil && written < len(p) {
		if len(w.part) == w.partBytes {
			w.err, w.part = w.to.Send(w.part), make([]byte, 0, w.partBytes)
			continue
		}
		n := min(len(p)-written, w.partBytes-len(w.part))
		if len(w.part)+n > smallObjectBytes {
			w.part = slices.Grow(w.part, w.partBytes-len(w.part))
		}
		w.part = append(w.part, p[written:written+n]...)
		written += n
	}
	return written, w.err
}

func (w *partWriter) Commit() error {
	if w.err != nil {
		w.Abort()
		return w.err
	}
	err := w.to.Finish(w.part)
	w.to, w.part, w.err = nil, nil, errFinished
	return err
}

func (w *partWriter) Abort() {
	if w.to != nil {
		w.to.Discard()
	}
	w.to, w.part, w.err = nil, nil, cmp.Or(w.err, errFinished)
}
