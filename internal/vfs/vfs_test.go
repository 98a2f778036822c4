package vfs_test

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onBoth keeps the disk in memory true to the real one.
func onBoth(t *testing.T, check func(t *testing.T, disk vfs.FS, dir string)) {
	for name, disk := range map[string]vfs.FS{"os": vfs.OS, "faultfs": faultfs.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			must(t, disk.MakeDir(dir))
			must(t, disk.MakeDir(dir))
			check(t, disk, dir)
		})
	}
}

func TestFiles(t *testing.T) {
	onBoth(t, func(t *testing.T, disk vfs.FS, dir string) {
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		f, err := disk.Create(a)
		must(t, err)
		_, err = f.WriteAt([]byte("hello"), 2)
		must(t, errors.Join(err, f.Truncate(5), f.Sync(), f.Close()))
		if _, err := disk.Create(a); !errors.Is(err, fs.ErrExist) {
			t.Errorf("creating it again gave %v", err)
		}
		f, err = disk.Reopen(a)
		must(t, err)
		_, err = f.WriteAt([]byte("p"), 5)
		must(t, errors.Join(err, f.Close(), disk.Rename(a, b), disk.MakeDir(filepath.Join(dir, "sub")), disk.SyncDir(dir)))
		if names, err := disk.List(dir); !slices.Equal(names, []string{"b", "sub"}) {
			t.Errorf("List gave %q, %v", names, err)
		}

		data, release, err := disk.Map(b)
		must(t, err)
		defer release()
		if must(t, disk.Remove(b)); string(data) != "\x00\x00help" {
			t.Errorf("the file holds %q", data)
		}
		_, _, mapErr := disk.Map(b)
		_, reopenErr := disk.Reopen(b)
		_, listErr := disk.List(b)
		_, createErr := disk.Create(filepath.Join(b, "c"))
		for i, err := range []error{mapErr, reopenErr, listErr, createErr, disk.Remove(b), disk.Rename(b, a)} {
			if !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("call %d on a missing path gave %v", i, err)
			}
		}
	})
}

func wantLocked(t *testing.T, disk vfs.FS, dir, note string) {
	t.Helper()
	_, err := disk.Lock(dir)
	if locked, ok := errors.AsType[*vfs.LockedError](err); !ok || locked.Dir != dir || locked.Note != note {
		t.Fatalf("got %#v, want the directory locked with the note %q", err, note)
	}
}

func TestLock(t *testing.T) {
	onBoth(t, func(t *testing.T, disk vfs.FS, dir string) {
		for range 2 {
			lock, err := disk.Lock(dir)
			must(t, err)
			wantLocked(t, disk, dir, "")
			must(t, errors.Join(lock.SetNote("a long note"), lock.SetNote("short")))
			wantLocked(t, disk, dir, "short")
			must(t, lock.Close())
		}
	})
}

func TestLockDiesWithItsProcess(t *testing.T) {
	const variable = "MILLRACE_TEST_HOLD_LOCK"
	if dir := os.Getenv(variable); dir != "" {
		lock, err := vfs.OS.Lock(dir)
		must(t, err)
		defer lock.Close()
		must(t, lock.SetNote("child"))
		fmt.Println("locked")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	_, stdinErr := child.StdinPipe()
	stdout, stdoutErr := child.StdoutPipe()
	must(t, errors.Join(stdinErr, stdoutErr, child.Start()))
	_, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	wantLocked(t, vfs.OS, dir, "child")
	must(t, child.Process.Kill())
	_ = child.Wait()
	lock, err := vfs.OS.Lock(dir)
	must(t, err)
	must(t, lock.Close())
}

func TestFileCutShortUnderAMappingIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut")
	must(t, os.WriteFile(path, make([]byte, 1<<17), 0o600))
	data, release, err := vfs.OS.Map(path)
	must(t, err)
	defer release()
	must(t, os.Truncate(path, 0))
	err = sqlerr.Guard(func() error { return fmt.Errorf("read it all: %x", crc32.ChecksumIEEE(data)) })
	if !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v, want SQLSTATE XX001 and the file's name", err)
	}
}
