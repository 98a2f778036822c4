package faultfs

import (
	"errors"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(disk *FS, path, text string, offset int64, sync bool) error {
	f, err := disk.Reopen(path)
	if err != nil {
		if f, err = disk.Create(path); err != nil {
			return err
		}
	}
	defer f.Close()
	if _, err := f.WriteAt([]byte(text), offset); err != nil || !sync {
		return err
	}
	return f.Sync()
}

// describe prints the root directory as name=contents pairs.
func describe(t *testing.T, disk *FS) string {
	names, err := disk.List("/")
	must(t, err)
	for i, name := range names {
		data, release, err := disk.Map("/" + name)
		must(t, err)
		names[i] += "=" + strings.ReplaceAll(string(data), "\x00", "_")
		release()
	}
	return strings.Join(names, " ")
}

// wantOutcomes checks that power loss after the steps leaves each of the wanted disks for some seed, and no other.
func wantOutcomes(t *testing.T, steps func(*FS) error, want ...string) {
	t.Helper()
	outcome := func(seed uint64) string {
		disk := New(seed)
		must(t, errors.Join(write(disk, "/a", "ab", 0, true), disk.SyncDir("/"), steps(disk)))
		return describe(t, disk.Reboot())
	}
	seen := map[string]bool{}
	for seed := range uint64(500) {
		seen[outcome(seed)] = true
		if first, second := outcome(seed), outcome(seed); first != second {
			t.Fatalf("seed %d gave %q, then %q", seed, first, second)
		}
	}
	for _, disk := range want {
		if !seen[disk] {
			t.Errorf("no seed left %q", disk)
		}
		delete(seen, disk)
	}
	for disk := range seen {
		t.Errorf("a seed left %q", disk)
	}
}

func TestUnsyncedWritesTear(t *testing.T) {
	torn := []string{"a=ab", "a=abc", "a=abcd", "a=ab_d", "a=abc_", "a=ab__"}
	wantOutcomes(t, func(disk *FS) error { return write(disk, "/a", "cd", 2, false) }, torn...)
	wantOutcomes(t, func(disk *FS) error { return write(disk, "/a", "cd", 2, true) }, "a=abcd")
	wantOutcomes(t, func(disk *FS) error {
		if err := write(disk.FailSyncAt(0), "/a", "cd", 2, true); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the sync gave %v", err)
		}
		return write(disk, "/a", "", 0, true) // a second sync saves nothing
	}, torn...)
}

func TestUnsyncedNamesAreLostInAnyOrder(t *testing.T) {
	wantOutcomes(t, func(disk *FS) error {
		return errors.Join(write(disk, "/b", "x", 0, true), disk.Remove("/a"))
	}, "a=ab", "a=ab b=x", "b=x", "")
	wantOutcomes(t, func(disk *FS) error {
		return errors.Join(write(disk, "/b", "x", 0, true), disk.Rename("/b", "/a"))
	}, "a=ab", "a=ab b=x", "a=x")
}

func TestStoppingAndFillingUp(t *testing.T) {
	disk := New(1).SetCapacity(3).LosePowerAt(2)
	if err := write(disk, "/a", "abcd", 0, false); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("a write past the capacity gave %v", err)
	}
	if err := disk.Remove("/a"); !errors.Is(err, syscall.EIO) || disk.Ops() != 2 {
		t.Fatalf("operation %d gave %v", disk.Ops(), err)
	}
	disk = disk.Restart()
	if got := describe(t, disk); got != "a=abc" {
		t.Fatalf("a restart left %q", got)
	}
	disk.LosePower()
	if _, err := disk.List("/"); !errors.Is(err, syscall.EIO) {
		t.Fatalf("a stopped disk gave %v", err)
	}
}

func TestCopiesKeepTheirMoments(t *testing.T) {
	var copies []*FS
	disk := New(1)
	must(t, errors.Join(write(disk, "/a", "ab", 0, true), disk.SyncDir("/")))
	disk.Watch(func(m Moment) { copies = append(copies, m.Copy(1)) })
	must(t, errors.Join(write(disk, "/a", "c", 0, true), write(disk, "/a", "d", 1, true), disk.Rename("/a", "/b")))
	var got []string
	for _, stopped := range copies {
		restarted := stopped.Restart()
		got = append(got, describe(t, restarted))
		must(t, write(restarted, "/a", "xx", 0, true))
	}
	if got, want := strings.Join(append(got, describe(t, disk.Restart())), ", "), "a=ab, a=cb, a=cb, a=cd, a=cd, b=cd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnyOneOperationCanFail(t *testing.T) {
	steps := func(disk *FS) error {
		return errors.Join(write(disk, "/a", "ab", 0, true), disk.SyncDir("/"), disk.MakeDir("/d"), write(disk, "/b", "", 0, false), disk.Remove("/b"))
	}
	sound := New(1)
	must(t, steps(sound))
	for op := range sound.Ops() {
		left := op
		disk := New(1).Watch(func(m Moment) {
			if left--; left == -1 {
				m.Fail()
			}
		})
		if err := steps(disk); !errors.Is(err, syscall.EIO) {
			t.Errorf("with operation %d failing: %v", op, err)
		}
		must(t, write(disk, "/c", "c", 0, true))
	}
}
