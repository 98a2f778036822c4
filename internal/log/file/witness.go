package file

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// The witness is a file that names the newest durable record, so that the loss of the log's end is not taken for a write
// that a crash tore. No append waits for it to be synced, so after power loss it may be behind or unreadable, but never ahead.
const witnessName = "SYNCED"

func (l *Log) witnessPath() string { return filepath.Join(l.dir, witnessName) }

func (l *Log) openWitness() {
	file, err := l.fs.Reopen(l.witnessPath())
	if errors.Is(err, fs.ErrNotExist) {
		file, err = l.fs.Create(l.witnessPath())
	}
	if err == nil { // the log is right without one
		l.witness = file
		l.testify()
	}
}

// testify notes that all records are durable. The caller holds l.writing.
func (l *Log) testify() {
	if l.witness != nil {
		_, _ = l.witness.WriteAt(frame{synced: l.last}.appendHeader(l.buffer.AvailableBuffer(), l.salt), 0)
	}
}

func (l *Log) closeWitness() {
	if l.witness != nil {
		if l.end > 0 { // or there is nothing to lose
			_ = l.witness.Sync()
		}
		_ = l.witness.Close()
	}
}

// A testimony is what the witness held. Only a log's salt can tell whether it is sound.
type testimony [headerSize]byte

func (l *Log) hearWitness() (t testimony) {
	if data, release, err := l.fs.Map(l.witnessPath()); err == nil {
		defer release()
		_ = sqlerr.Guard(func() error { copy(t[:], data); return nil })
	}
	return t
}

// vouchesFor reports whether record seq is known to have been durable.
func (t testimony) vouchesFor(salt uint32, seq uint64) bool { return vouchedFor(t[:], salt, seq) }
