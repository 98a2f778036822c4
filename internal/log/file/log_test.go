package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const dir = "/db/log"

// tiny limits make a few records roll files, fill ahead and fall out of memory.
var tiny = limits{file: 500, recent: 200, ahead: 1024}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, fsys vfs.FS) *Log {
	t.Helper()
	l, err := open(fsys, dir, tiny)
	must(t, err)
	return l
}

func recordFor(seq uint64) []byte { return bytes.Repeat([]byte{byte(seq)}, int(seq*37%90)) }

func appendThrough(t testing.TB, l *Log, last uint64) {
	t.Helper()
	for l.last < last {
		_, err := l.Append(t.Context(), recordFor(l.last+1))
		must(t, err)
	}
}

// verify reads the whole log and compares it with recordFor.
func verify(t testing.TB, l *Log) error {
	r := l.Read(l.files[0])
	defer r.Close()
	for want := l.files[0]; want <= l.last; want++ {
		seq, record, err := r.Next(t.Context())
		if err != nil {
			return err
		}
		if seq != want || !bytes.Equal(record, recordFor(want)) {
			return fmt.Errorf("record %d came as %d, %x", want, seq, record)
		}
	}
	return nil
}

func contents(t testing.TB, fsys vfs.FS, path string) []byte {
	t.Helper()
	data, release, err := fsys.Map(path)
	must(t, err)
	defer release()
	return bytes.Clone(data)
}

func diskUse(t testing.TB, fsys vfs.FS) (size int) {
	names, err := fsys.List(dir)
	must(t, err)
	for _, name := range names {
		size += len(contents(t, fsys, filepath.Join(dir, name)))
	}
	return size
}

func TestConformance(t *testing.T) {
	t.Run("real disk", func(t *testing.T) {
		logtest.Run(t, func(t *testing.T) logtest.Opener {
			dir := filepath.Join(t.TempDir(), "new", "log")
			return func() (log.Log, error) { return Open(vfs.OS, dir) }
		})
	})
	t.Run("tiny files, rebooted at each opening", func(t *testing.T) {
		logtest.Run(t, func(t *testing.T) logtest.Opener {
			disk := faultfs.New(1)
			t.Cleanup(func() {
				if n := disk.Handles(); n != 0 {
					t.Errorf("%d files or mappings were left open", n)
				}
			})
			return func() (log.Log, error) {
				disk = disk.Reboot()
				return open(disk, dir, tiny)
			}
		})
	})
}

// watchedFS counts mappings, and calls beforeSync at each sync of a reopened file.
type watchedFS struct {
	vfs.FS
	maps       int
	beforeSync func()
}

type watchedFile struct {
	vfs.File
	fs *watchedFS
}

func (w *watchedFS) Map(path string) ([]byte, func(), error) {
	w.maps++
	return w.FS.Map(path)
}

func (w *watchedFS) Reopen(path string) (vfs.File, error) {
	f, err := w.FS.Reopen(path)
	return watchedFile{f, w}, err
}

func (f watchedFile) Sync() error {
	f.fs.beforeSync()
	return f.File.Sync()
}

func openWatched(t *testing.T) (*Log, *watchedFS) {
	disk := &watchedFS{FS: faultfs.New(1), beforeSync: func() {}}
	must(t, mustOpen(t, disk).Close())
	l, err := Open(disk, dir)
	must(t, err)
	return l, disk
}

func TestAppendersShareASyncAndReadersWaitForIt(t *testing.T) {
	const followers = 20
	l, disk := openWatched(t)
	var syncs atomic.Int32
	var all sync.WaitGroup
	appendOne := func() {
		if _, err := l.Append(t.Context(), []byte("x")); err != nil {
			t.Error(err)
		}
	}
	queued := func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.queued == nil {
			return 0
		}
		return len(l.queued.frames)
	}
	disk.beforeSync = func() {
		if syncs.Add(1) > 1 {
			return
		}
		for range followers {
			all.Go(appendOne)
		}
		for queued() < followers {
			runtime.Gosched()
		}
		done, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := l.Read(1).Next(done); !errors.Is(err, context.Canceled) {
			t.Errorf("before the first sync a reader got %v, want to wait", err)
		}
	}
	appendOne()
	all.Wait()
	if l.last != followers+1 || syncs.Load() != 2 {
		t.Fatalf("%d records took %d syncs, want %d and 2", l.last, syncs.Load(), followers+1)
	}
}

func TestRecentRecordsComeFromBoundedMemory(t *testing.T) {
	l, disk := openWatched(t)
	l.limits.recent = 2000
	disk.maps = 0
	appendThrough(t, l, 10)
	must(t, verify(t, l))
	if disk.maps != 0 {
		t.Fatal("a reader that kept up went to the disk")
	}
	appendThrough(t, l, 500)
	must(t, verify(t, l))
	if disk.maps != 1 || l.recentBytes > 2200 {
		t.Fatalf("a lagging reader mapped %d files, and %d bytes are held", disk.maps, l.recentBytes)
	}
}

func TestTruncatingEverythingFreesTheDisk(t *testing.T) {
	disk := faultfs.New(1)
	l := mustOpen(t, disk)
	appendThrough(t, l, 50)
	must(t, l.Truncate(t.Context(), 51))
	must(t, l.Close())
	if size := diskUse(t, disk); size > 24+headerSize {
		t.Fatalf("the directory still holds %d bytes", size)
	}
}

func TestFullDiskRefusesAppendsUntilThereIsRoom(t *testing.T) {
	for room := range 1200 { // the disk fills at every byte of a record, of a roll and of the zeros ahead
		disk := faultfs.New(uint64(room))
		l := mustOpen(t, disk)
		disk.SetCapacity(diskUse(t, disk) + room)
		var err error
		for err == nil {
			_, err = l.Append(t.Context(), recordFor(l.last+1))
		}
		if !sqlerr.Is(err, sqlerr.DiskFull) || errors.Is(err, log.ErrUnknownOutcome) {
			t.Fatalf("room for %d bytes: got %v, want a plain refusal with SQLSTATE 53100", room, err)
		}
		if room%2 == 0 {
			disk.SetCapacity(1 << 20)
			appendThrough(t, l, l.last+3)
		} else {
			must(t, l.Close())
		}
		after := mustOpen(t, disk.Reboot())
		if err := verify(t, after); err != nil || after.last != l.last {
			t.Fatalf("room for %d bytes: %d records acknowledged, %d recovered, %v", room, l.last, after.last, err)
		}
	}
}

func TestRefusedGroupNeverTurnsUp(t *testing.T) {
	for seed := range uint64(50) {
		disk := faultfs.New(seed)
		l := mustOpen(t, disk)
		disk.SetCapacity(diskUse(t, disk) + 100) // the first record fits
		if err := appendGroup(l, 3); !sqlerr.Is(err, sqlerr.DiskFull) {
			t.Fatalf("got %v, want a full disk", err)
		}
		if after := mustOpen(t, disk.Reboot()); after.last != 0 {
			t.Fatalf("seed %d: %d refused records came back", seed, after.last)
		}
	}
}

// BenchmarkHandOver times a small record from Append, through the real disk, to a waiting reader.
func BenchmarkHandOver(b *testing.B) {
	for _, writers := range []int{1, 32} {
		b.Run(fmt.Sprint(writers, " writers"), func(b *testing.B) {
			l, err := Open(vfs.OS, b.TempDir())
			must(b, err)
			b.Cleanup(func() { must(b, l.Close()) })
			record := make([]byte, 200)
			var started atomic.Int64
			var all sync.WaitGroup
			defer all.Wait()
			b.ResetTimer()
			for range writers {
				all.Go(func() {
					for started.Add(1) <= int64(b.N) {
						if _, err := l.Append(b.Context(), record); err != nil {
							b.Error(err)
						}
					}
				})
			}
			r := l.Read(1)
			defer r.Close()
			for range b.N {
				_, _, err := r.Next(b.Context())
				must(b, err)
			}
		})
	}
}
