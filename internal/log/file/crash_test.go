package file

import (
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// appendGroup commits n records as concurrent appenders would, but in a fixed order.
func appendGroup(l *Log, n uint64) error {
	var g *group
	for i := range n {
		record := recordFor(l.last + 1 + i)
		g, _ = l.enqueue(frame{record: record, sum: crc32.Checksum(record, castagnoli)})
	}
	l.lead(g)
	return g.err
}

// An outcome is what a workload's callers were promised.
type outcome struct {
	acked, inDoubt uint64 // the newest record that must be there, and that may be
	truncated      uint64 // records before this one may be gone
	err            error
}

// workload appends, rolls, truncates and reopens until the disk fails.
func workload(t *testing.T, disk vfs.FS) (o outcome) {
	o.truncated = 1
	for range 2 {
		var l *Log
		if l, o.err = open(disk, dir, tiny); o.err != nil {
			return o
		}
		for step := uint64(1); step <= 9; step++ {
			n := step%4 + 1
			if o.err = appendGroup(l, n); o.err != nil {
				if errors.Is(o.err, log.ErrUnknownOutcome) {
					o.inDoubt += n
				}
				return o
			}
			o.acked, o.inDoubt = l.last, l.last
			if step%4 == 0 {
				o.truncated = max(o.truncated, l.last+1-step%8)
				if o.err = l.Truncate(t.Context(), o.truncated); o.err != nil {
					return o
				}
			}
		}
		if o.err = l.Close(); o.err != nil {
			return o
		}
	}
	return o
}

// check opens the log after a failure, and again after more writes and power loss.
func (o outcome) check(t *testing.T, disk *faultfs.FS) error {
	for range 2 {
		l, err := open(disk, dir, tiny)
		if err != nil {
			return err
		}
		if l.last < o.acked || l.last > o.inDoubt || l.files[0] > o.truncated {
			return fmt.Errorf("the log holds %d to %d after %+v", l.files[0], l.last, o)
		}
		if err := verify(t, l); err != nil {
			return err
		}
		if names, _ := disk.List(dir); len(names) != len(l.files)+2 {
			return fmt.Errorf("the directory holds %q for the files %v", names, l.files)
		}
		appendThrough(t, l, l.last+l.last%2) // what Open showed must last, with or without another write
		o.acked, o.inDoubt, disk = l.last, l.last, disk.Reboot()
	}
	return nil
}

func TestAcknowledgedRecordsSurviveAFailureAtEveryOperation(t *testing.T) {
	healthy := faultfs.New(0)
	must(t, workload(t, healthy).err)
	for name, failure := range map[string]struct {
		inject func(*faultfs.FS, int) *faultfs.FS
		after  func(*faultfs.FS) *faultfs.FS
	}{
		"power loss":                {(*faultfs.FS).LosePowerAt, (*faultfs.FS).Reboot},
		"kill":                      {(*faultfs.FS).LosePowerAt, (*faultfs.FS).Restart},
		"failed sync, then reboot":  {(*faultfs.FS).FailSyncAt, (*faultfs.FS).Reboot},
		"failed sync, then restart": {(*faultfs.FS).FailSyncAt, (*faultfs.FS).Restart},
		"power loss during recovery": {(*faultfs.FS).LosePowerAt, func(disk *faultfs.FS) *faultfs.FS {
			disk = disk.Restart().LosePowerAt(disk.Ops() % 6)
			_, _ = open(disk, dir, tiny)
			return disk.Reboot()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for op := range healthy.Ops() {
				for seed := range uint64(4) {
					disk := failure.inject(faultfs.New(seed), op)
					o := workload(t, disk)
					if err := o.check(t, failure.after(disk)); err != nil {
						t.Fatalf("seed %d, operation %d: %v", seed, op, err)
					}
				}
			}
		})
	}
}

func TestFailedSyncClosesTheLogForGood(t *testing.T) {
	disk := faultfs.New(1)
	l := mustOpen(t, disk)
	appendThrough(t, l, 2)
	disk.FailSyncAt(0)
	if _, err := l.Append(t.Context(), nil); !errors.Is(err, log.ErrUnknownOutcome) || !sqlerr.Is(err, sqlerr.StatementCompletionUnknown) {
		t.Fatalf("the failed append gave %v", err)
	}
	if _, err := l.Append(t.Context(), nil); !errors.Is(err, log.ErrClosed) || errors.Is(err, log.ErrUnknownOutcome) {
		t.Fatalf("the next append gave %v", err)
	}
	must(t, verify(t, l))
	if _, _, err := l.Read(3).Next(t.Context()); !errors.Is(err, log.ErrClosed) {
		t.Fatalf("a reader at the end got %v", err)
	}
}

// damageable returns a closed log of three files.
func damageable(t *testing.T) (*faultfs.FS, *Log) {
	disk := faultfs.New(1)
	l := mustOpen(t, disk)
	for len(l.files) < 3 || l.end < 200 {
		must(t, appendGroup(l, 2))
	}
	must(t, l.Close())
	return disk, l
}

func flip(t *testing.T, disk vfs.FS, path string, offset int) {
	f, err := disk.Reopen(path)
	must(t, err)
	_, err = f.WriteAt([]byte{contents(t, disk, path)[offset] ^ 1<<(offset%8)}, int64(offset))
	must(t, errors.Join(err, f.Close()))
}

func wantDamage(t *testing.T, disk vfs.FS, path, what string) {
	t.Helper()
	l, err := open(disk, dir, tiny)
	if err == nil {
		err = verify(t, l)
	}
	if !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), path) {
		t.Fatalf("%s in %s gave %v, want SQLSTATE XX001 and the file's name", what, path, err)
	}
}

func TestEveryDamagedByteIsReported(t *testing.T) {
	disk, l := damageable(t)
	sizes := map[string]int{l.indexPath(): len(contents(t, disk, l.indexPath()))}
	for seq := uint64(1); seq <= l.last; seq++ {
		sizes[l.path(l.files[l.files.fileOf(seq)])] += headerSize + len(recordFor(seq))
	}
	for path, size := range sizes {
		for offset := range size {
			damaged := disk.Reboot()
			flip(t, damaged, path, offset)
			wantDamage(t, damaged, path, fmt.Sprint("a flipped bit at byte ", offset))
		}
	}
}

func TestDamageBeforeTheLastWriteIsReportedAfterACrash(t *testing.T) {
	disk := faultfs.New(1)
	l := mustOpen(t, disk)
	must(t, appendGroup(l, 3))
	vouched := int(l.end)
	must(t, appendGroup(l, 1))
	for offset := range vouched {
		damaged := disk.Reboot()
		_ = damaged.Remove(l.witnessPath()) // if it has survived
		flip(t, damaged, l.path(1), offset)
		wantDamage(t, damaged, l.path(1), fmt.Sprint("a flipped bit at byte ", offset))
	}
}

func TestLossOfTheEndIsReportedAfterAKillOrAClose(t *testing.T) {
	for _, closed := range []bool{false, true} {
		for offset, end := 0, 1; offset < end; offset++ {
			for _, cut := range []bool{false, true} {
				disk := faultfs.New(1)
				l := mustOpen(t, disk)
				appendThrough(t, l, 2)
				if end = int(l.end); closed {
					must(t, l.Close())
				}
				if disk = disk.Restart(); cut {
					f, err := disk.Reopen(l.path(1))
					must(t, err)
					must(t, f.Truncate(int64(offset)))
				} else {
					flip(t, disk, l.path(1), offset)
				}
				wantDamage(t, disk, l.path(1), fmt.Sprint("damage at byte ", offset))
			}
		}
	}
}

func TestMissingOrShortFileIsReported(t *testing.T) {
	disk, l := damageable(t)
	names, err := disk.List(dir)
	must(t, err)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == witnessName }) {
		damaged, path := disk.Reboot(), filepath.Join(dir, name)
		must(t, damaged.Remove(path))
		wantDamage(t, damaged, path, "removal")
	}
	damaged := disk.Reboot()
	f, err := damaged.Reopen(l.path(1))
	must(t, err)
	must(t, f.Truncate(int64(headerSize+len(recordFor(1)))))
	wantDamage(t, damaged, l.path(1), "a cut between two records")
}

func TestAnotherLogsFramesInATornRecordAreNotDamage(t *testing.T) {
	disk := faultfs.New(1)
	l := mustOpen(t, disk)
	_, err := l.Append(t.Context(), frame{seq: 3, synced: 2}.appendHeader(nil, l.salt+1))
	must(t, err)
	torn := disk.Reboot()
	_ = torn.Remove(l.witnessPath()) // if it has survived
	flip(t, torn, l.path(1), 0)
	if l := mustOpen(t, torn); l.last != 0 {
		t.Fatalf("%d records were recovered", l.last)
	}
}
