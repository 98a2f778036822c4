package shard

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A directory is a shard's files on the real disk, where tests can get at them.
type directory struct {
	t    testing.TB
	root string
}

func newDirectory(t testing.TB) directory { return directory{t, t.TempDir()} }

func (d directory) tryOpen() (*node, error) {
	return tryOpen(d.t, vfs.OS, d.root, Config{BulkRows: 500, FlushInterval: time.Hour})
}

func (d directory) open() *node {
	d.t.Helper()
	n, err := d.tryOpen()
	must(d.t, err)
	return n
}

// change replaces an object, or removes it if edit returns nil. It returns a function that puts it back.
func (d directory) change(name string, edit func([]byte) []byte) (restore func()) {
	path := filepath.Join(d.root, "objects", name)
	original, err := os.ReadFile(path)
	must(d.t, err)
	must(d.t, os.Remove(path))
	if data := edit(slices.Clone(original)); data != nil {
		must(d.t, os.WriteFile(path, data, 0o600))
	}
	return func() { must(d.t, os.WriteFile(path, original, 0o600)) }
}

var damages = map[string]func([]byte) []byte{
	"missing":   func([]byte) []byte { return nil },
	"cut short": func(data []byte) []byte { return data[:len(data)/2] },
	"flipped":   func(data []byte) []byte { data[10] ^= 1; return data }, // in a segment, within the key column
}

func TestDamagedSegmentFailsOnlyWhatNeedsIt(t *testing.T) {
	for how, damage := range damages {
		t.Run(how, func(t *testing.T) {
			d := newDirectory(t)
			n := d.open()
			hurt, sound := n.create(intKey), n.create(intKey)
			n.do(write{def: hurt, rows: span(0, 2000, 1)}, write{def: sound, rows: span(0, 5, 1)})
			name := n.parts(hurt)[0].File().Name
			n.close()
			d.change(name, damage)

			for range 2 {
				n = d.open()
				_, err := n.read(hurt)
				wantCode(t, err, sqlerr.DataCorrupted, name)
				before := n.newest().sequence
				for _, rows := range [][]pair{span(7, 8, 2), span(0, 400, 2), span(0, 900, 2)} {
					_, err = n.try(write{def: sound, rows: span(9, 10, 9)}, write{def: hurt, rows: rows})
					wantCode(t, err, sqlerr.DataCorrupted, name)
				}
				if n.newest().sequence != before {
					t.Error("a write that could not be applied was logged")
				}
				n.do(write{def: sound, rows: span(0, 5, 2)})
				must(t, n.Vacuum(ctx, sound.ID))
				n.expect(sound, span(0, 5, 2))
				n.close()
			}
			n = d.open()
			n.commit(Truncate(hurt.ID))
			n.do(write{def: hurt, rows: span(0, 5, 3)})
			n.close()
			d.open().expect(hurt, span(0, 5, 3))
		})
	}
}

func TestDamageMetInRecoveryFailsTheTablesInDoubtAndLosesNothing(t *testing.T) {
	for how, damage := range damages {
		t.Run(how, func(t *testing.T) {
			d := newDirectory(t)
			n := d.open()
			hurt, linked, sound := n.create(intKey), n.create(intKey), n.create(intKey)
			loaded := n.do(write{def: hurt, rows: span(0, 2000, 1)})
			n.do(write{def: hurt, delete: true, rows: span(-1, 0, 0)}) // so that the expectation below needs the rows
			n.flush()
			n.do(write{def: hurt, rows: span(0, 5, 2), expect: UnchangedSince(loaded.Sequence)}, write{def: linked, rows: span(0, 5, 2)})
			n.do(write{def: hurt, rows: span(5, 9, 3)}, write{def: sound, rows: span(0, 5, 3)})
			name := n.parts(hurt)[0].File().Name
			n.crash()
			restore := d.change(name, damage)

			n = d.open()
			_, err := n.read(hurt)
			wantCode(t, err, sqlerr.DataCorrupted, name)
			_, err = n.read(linked) // whether its write was accepted depends on the damaged rows
			wantCode(t, err, sqlerr.DataCorrupted, name)
			wantCode(t, n.Explain(err), sqlerr.DataCorrupted, `table "`+hurt.Name+`" and table "`+linked.Name+`": `)
			n.do(write{def: sound, rows: span(5, 9, 4)})
			wantCode(t, n.Checkpoint(ctx), sqlerr.DataCorrupted, name)
			if !n.isFlushed(sound) {
				t.Error("a failed table kept another in memory")
			}
			n.close()

			restore()
			n = d.open()
			n.expect(hurt, span(0, 2000, 1), span(0, 5, 2), span(5, 9, 3))
			n.expect(linked, span(0, 5, 2))
			n.crash()

			d.change(name, damage)
			n = d.open()
			n.commit(n.drop(hurt), Truncate(linked.ID))
			n.flush()
			n.crash()
			n = d.open()
			n.expect(linked)
			n.expect(sound, span(0, 5, 3), span(5, 9, 4))
		})
	}
}

func TestDamageAnywhereInASegmentStopsAWriteBeforeTheLog(t *testing.T) {
	disk := faultfs.New(1)
	n := open(t, disk, Config{})
	def := n.create(intKey)
	since := n.do(write{def: def, rows: span(0, 20, 1)}).Sequence
	n.do(write{def: def, rows: span(20, 40, 2)})
	n.flush()
	file := n.parts(def)[0].File()
	mapped, release, err := n.config.Store.Open(ctx, file.Name)
	must(t, err)
	sound := slices.Clone(mapped)
	release()
	n.close()

	refused := 0
	for offset := 0; offset < len(sound); offset += 32 {
		damaged := slices.Clone(sound)
		damaged[offset] ^= 1
		must(t, n.config.Store.Delete(ctx, file.Name))
		w, err := n.config.Store.Create(ctx, file.Name)
		must(t, err)
		_, err = w.Write(damaged)
		must(t, errors.Join(err, w.Commit()))

		n = open(t, disk, Config{})
		before := n.newest().sequence
		// Key 99 is absent, so a write that gets as far as the log is rejected and changes nothing.
		_, err = n.try(write{def: def, rows: []pair{{7, 3}, {99, 3}}, expect: UnchangedSince(since)})
		if !errors.Is(err, ErrConflict) {
			wantCode(t, err, sqlerr.DataCorrupted, file.Name)
			if refused++; n.newest().sequence != before {
				t.Fatalf("damage at byte %d was met only after logging", offset)
			}
		}
		n.close()
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestDamagedManifestIsNamedAndNothingIsSwept(t *testing.T) {
	d := newDirectory(t)
	n := d.open()
	def := n.create(intKey)
	n.do(write{def: def, rows: span(0, 5, 1)})
	n.close()
	name := n.objectNames(manifestSuffix)[0]
	for _, damage := range damages {
		restore := d.change(name, damage)
		_, err := d.tryOpen()
		wantCode(t, err, sqlerr.DataCorrupted, name)
		restore()
	}

	restore := d.change(name, func(data []byte) []byte {
		data[8]++
		binary.LittleEndian.PutUint32(data[4:], crc32.Checksum(data[8:], castagnoli))
		return data
	})
	_, err := d.tryOpen()
	wantCode(t, err, sqlerr.FeatureNotSupported, "format version 2")
	restore()

	for lost, mention := range map[string]string{"head": "HEAD", "head log": "HEAD", "log": "the log ends before"} {
		for _, name := range strings.Fields(lost) {
			must(t, os.Rename(filepath.Join(d.root, name), filepath.Join(d.root, name+".away")))
		}
		_, err = d.tryOpen()
		wantCode(t, err, sqlerr.DataCorrupted, mention)
		for _, name := range strings.Fields(lost) {
			path := filepath.Join(d.root, name)
			must(t, errors.Join(os.RemoveAll(path), os.Rename(path+".away", path)))
		}
	}
	d.open().expect(def, span(0, 5, 1))
}

func TestMalformedRecordsAreRefused(t *testing.T) {
	n := newDirectory(t).open()
	def := define(1, sortedCompositeKey)
	changes := []Change{n.put(def), Truncate(1)}
	for _, w := range []write{{def: def, rows: span(0, 3, 0)}, {def: def, delete: true, rows: span(0, 600, 0), expect: Absent()}} {
		changes = append(changes, n.prepare(w))
	}
	data, err := (&record{request: 1, time: 2, changes: changes}).encode()
	must(t, err)
	decoded, err := decodeRecord(1, data)
	must(t, err)
	if again, _ := decoded.encode(); !slices.Equal(again, data) {
		t.Error("a record changed on its way through the decoder")
	}
	for i := range data {
		_, err := decodeRecord(1, data[:i])
		wantCode(t, err, sqlerr.DataCorrupted, "record 1")
		flipped := slices.Clone(data)
		flipped[i] ^= 0x55
		_, _ = decodeRecord(1, flipped) // may be well formed, but must not panic
	}
	data[0]++
	_, err = decodeRecord(1, data)
	wantCode(t, err, sqlerr.FeatureNotSupported, "format version 2")
}
