package backup

import (
	"context"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A Source is a database that can be backed up. Its Read is called from several goroutines.
type Source interface {
	// Pin keeps the database as it is now, for as long as the point is being read.
	Pin(ctx context.Context) (Point, error)
	// Read lends the bytes of one of a point's objects to use, under sqlerr.Guard, with a path for messages.
	Read(ctx context.Context, p Point, shard int, name string, use func(path string, data []byte) error) error
	// Unpin lets go of a point. If it cannot, the point expires.
	Unpin(p Point)
}

// Taken describes a backup that has been taken.
type Taken struct {
	Point
	Files, Copied int   // that it consists of, and that its place lacked
	Bytes         int64 // of those copied
}

// A wanted object is one that a backup needs.
type wanted struct {
	shard int
	name  string
	rows  int
}

// Take adds a backup to a place, which must be empty or hold backups. Progress is told how many of the files that
// the place lacks have been copied, by one goroutine at a time.
func Take(ctx context.Context, from Source, to Place, progress func(done, total int)) (taken Taken, err error) {
	present, err := claim(ctx, to)
	if err != nil {
		return taken, err
	}
	if taken.Point, err = from.Pin(ctx); err != nil {
		return taken, err
	}
	defer from.Unpin(taken.Point)
	needed, err := objectsOf(ctx, from, taken.Point)
	if err != nil {
		return taken, err
	}
	lacking := without(needed, present)
	taken.Files = len(needed)
	var counting sync.Mutex
	err = inParallel(ctx, len(lacking), func(ctx context.Context, i int) error {
		w := lacking[i]
		return from.Read(ctx, taken.Point, w.shard, w.name, func(path string, data []byte) error {
			if err := verify(path, w.rows, data); err != nil {
				return err
			}
			if err := putBytes(ctx, to, w.name, data); err != nil {
				return err
			}
			counting.Lock()
			defer counting.Unlock()
			taken.Copied, taken.Bytes = taken.Copied+1, taken.Bytes+int64(len(data))
			progress(taken.Copied, len(lacking))
			return nil
		})
	})
	if err != nil {
		return taken, err
	}
	if present, err = to.List(ctx, ""); err != nil {
		return taken, err
	}
	if gone := without(needed, present); len(gone) > 0 { // S3 has no lock to keep a pruner out
		return taken, sqlerr.New(sqlerr.ObjectInUse, "file %s was deleted during the backup", to.Prefix+gone[0].name).
			WithHint("Run it again, while no other backup to that place does.")
	}
	return taken, writeDescriptor(ctx, to, taken.Point)
}

func without(objects []wanted, sorted []string) []wanted {
	return slices.DeleteFunc(slices.Clone(objects), func(w wanted) bool { return holds(sorted, w.name) })
}

func holds(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}

// claim makes sure that a place is one for backups, and returns the names of its objects.
func claim(ctx context.Context, to Place) ([]string, error) {
	present, err := to.List(ctx, "")
	present = slices.DeleteFunc(present, func(name string) bool { return name == vfs.LockFile })
	switch {
	case err != nil:
		return nil, err
	case holds(present, markerName): // a later release may keep files here that pruning would take for garbage
		return present, to.Read(ctx, markerName, verifyMarker)
	case len(present) > 0 && len(backupsAmong(present)) == 0:
		return nil, errForeign(to.Prefix, present[0])
	}
	return present, putBytes(ctx, to, markerName, markerFormat.Wrap(nil))
}

func verifyMarker(path string, data []byte) error {
	_, err := markerFormat.Unwrap(path, data)
	return err
}

func errForeign(place, file string) error {
	return sqlerr.New(sqlerr.WrongObjectType, "%s is no place for backups: it holds other files, such as %q", place, file).
		WithHint("Check the path, or name an empty or new one.")
}

// objectsOf returns what the backup of a point consists of, but for its descriptor.
func objectsOf(ctx context.Context, from Source, p Point) ([]wanted, error) {
	byShard := make([][]wanted, len(p.Manifests))
	err := inParallel(ctx, len(byShard), func(ctx context.Context, i int) error {
		return from.Read(ctx, p, i, p.Manifests[i], func(path string, data []byte) error {
			m, err := decodeManifest(path, data)
			if err != nil {
				return err
			}
			if len(m.Failed) > 0 {
				return sqlerr.New(sqlerr.DataCorrupted, "a table of shard %d is damaged, so a backup would lack its rows", i).
					WithHint("Find the damage with millrace check.")
			}
			segments, err := keptSegments(m)
			for _, s := range segments {
				byShard[i] = append(byShard[i], wanted{i, s.Name, s.Rows})
			}
			byShard[i] = append(byShard[i], wanted{shard: i, name: p.Manifests[i]})
			return err
		})
	})
	return slices.Concat(byShard...), err
}

// Saved returns the name of the manifest that keeps a pin in a shard's newest checkpoint.
func Saved(ctx context.Context, in Place, head store.Head, pin uint64) (string, error) {
	var tried string
	for failure := error(shard.ErrUnpinned); ; {
		name, _, err := shard.NewestManifest(ctx, head)
		if err != nil {
			return "", err
		}
		if name == tried {
			return "", failure
		}
		var m *shard.Manifest
		if m, failure = in.readManifest(ctx, name); failure != nil { // a newer checkpoint may have deleted it
			tried = name
			continue
		}
		for _, p := range m.Pins {
			if p.ID == pin {
				return p.Manifest, nil
			}
		}
		return "", shard.ErrUnpinned
	}
}
