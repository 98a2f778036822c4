package dir

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const objectsDir, headPath = "/db/objects", "/db/HEAD"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	for name, disks := range map[string]func() func() vfs.FS{
		"real disk": func() func() vfs.FS { return func() vfs.FS { return vfs.OS } },
		"rebooted at each opening": func() func() vfs.FS {
			disk := faultfs.New(1)
			return func() vfs.FS {
				disk = disk.Reboot()
				return disk
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.RunStore(t, func(t *testing.T) storetest.Opener[store.Store] {
				boot, dir := disks(), filepath.Join(t.TempDir(), "new", "objects")
				return func() (store.Store, error) { return OpenStore(boot(), dir) }
			})
			storetest.RunHead(t, func(t *testing.T) storetest.Opener[store.Head] {
				boot, path := disks(), filepath.Join(t.TempDir(), "new", "HEAD")
				return func() (store.Head, error) { return OpenHead(boot(), path) }
			})
		})
	}
}

func openBoth(disk vfs.FS) (*Store, *Head, error) {
	objects, storeErr := OpenStore(disk, objectsDir)
	head, headErr := OpenHead(disk, headPath)
	return objects, head, errors.Join(storeErr, headErr)
}

func contentsOf(name string) []byte { return bytes.Repeat([]byte(name), 300) }

func put(t *testing.T, objects *Store, name string, contents []byte) error {
	w, err := objects.Create(t.Context(), name)
	if err != nil {
		return err
	}
	defer w.Abort()
	_, _ = w.Write(contents) // Commit must notice
	return w.Commit()
}

// checkpoints writes an object, points the head at it and deletes the one before, until the disk fails.
func checkpoints(t *testing.T, disk vfs.FS) (acked, inDoubt string) {
	objects, head, err := openBoth(disk)
	for i := 1; err == nil && i <= 3; i++ {
		name := strconv.Itoa(i)
		if put(t, objects, name, contentsOf(name)) != nil {
			break
		}
		if head.Swap(t.Context(), acked, name) != nil {
			if seen, err := head.Load(t.Context()); err == nil {
				return seen, seen // what Load shows must last
			}
			return acked, name
		}
		acked = name
		err = objects.Delete(t.Context(), strconv.Itoa(i-1))
	}
	return acked, acked
}

// checkRecovery returns the head's value, having checked that its object is there and every object is whole.
func checkRecovery(t *testing.T, disk *faultfs.FS, acked, inDoubt string) string {
	objects, head, err := openBoth(disk)
	must(t, err)
	value, err := head.Load(t.Context())
	if err != nil || value != acked && value != inDoubt {
		t.Fatalf("the head is %q, %v; want %q or %q", value, err, acked, inDoubt)
	}
	names, err := disk.List(objectsDir) // not the store's list, which would hide leftovers
	must(t, err)
	if value != "" {
		names = append(names, value)
	}
	for _, name := range names {
		data, release, err := objects.Open(t.Context(), name)
		if err != nil || !bytes.Equal(data, contentsOf(name)) {
			t.Fatalf("object %s has %d bytes, %v", name, len(data), err)
		}
		release()
	}
	return value
}

func TestCheckpointsSurviveAFailureAtEveryOperation(t *testing.T) {
	healthy := faultfs.New(0)
	if acked, _ := checkpoints(t, healthy); acked != "3" || healthy.Handles() != 0 {
		t.Fatalf("a healthy disk got to %q and has %d open handles", acked, healthy.Handles())
	}
	for op := range healthy.Ops() {
		t.Run(fmt.Sprint("operation ", op), func(t *testing.T) {
			for seed := range uint64(6) {
				for _, inject := range []func(*faultfs.FS, int) *faultfs.FS{(*faultfs.FS).LosePowerAt, (*faultfs.FS).FailSyncAt} {
					for _, after := range []func(*faultfs.FS) *faultfs.FS{(*faultfs.FS).Reboot, (*faultfs.FS).Restart} {
						disk := inject(faultfs.New(seed), op)
						acked, inDoubt := checkpoints(t, disk)
						disk = after(disk)
						seen := checkRecovery(t, disk, acked, inDoubt)
						checkRecovery(t, disk.Reboot(), seen, seen)
					}
				}
			}
		})
	}
}

func TestFullDiskLeavesNothingBehind(t *testing.T) {
	disk := faultfs.New(1).SetCapacity(10)
	objects, head, err := openBoth(disk)
	must(t, err)
	for _, err := range []error{
		put(t, objects, "a", make([]byte, 100)), put(t, objects, "a", make([]byte, 1<<20)), head.Swap(t.Context(), "", "a"),
	} {
		if !sqlerr.Is(err, sqlerr.DiskFull) {
			t.Fatalf("got %v, want a full disk", err)
		}
	}
	if names, _ := disk.List(objectsDir); len(names) > 0 || disk.Handles() > 0 {
		t.Fatalf("%q and %d handles are left", names, disk.Handles())
	}
	disk.SetCapacity(1000)
	must(t, put(t, objects, "a", make([]byte, 100)))
	must(t, head.Swap(t.Context(), "", "a"))
}

func loadFrom(t *testing.T, contents []byte) (string, error) {
	disk := faultfs.New(1)
	head, err := OpenHead(disk, headPath)
	must(t, err)
	draft, err := vfs.DraftOf(disk, headPath, contents)
	must(t, err)
	must(t, draft.Commit())
	return head.Load(t.Context())
}

func TestHeadFileIsChecked(t *testing.T) {
	good := headFormat.Wrap([]byte("manifest-7"))
	if value, err := loadFrom(t, good); value != "manifest-7" {
		t.Fatalf("got %q, %v", value, err)
	}
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 4
		for _, bad := range [][]byte{flipped, good[:i]} {
			if _, err := loadFrom(t, bad); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), headPath) {
				t.Fatalf("%q gave %v, want SQLSTATE XX001 and the file's name", bad, err)
			}
		}
	}
	_, err := loadFrom(t, vfs.Envelope{Magic: headFormat.Magic, Version: 2}.Wrap(nil))
	if want := "file /db/HEAD has format version 2, and this build reads up to 1"; err == nil || err.Error() != want {
		t.Fatalf("a newer file gave %v", err)
	}
}
