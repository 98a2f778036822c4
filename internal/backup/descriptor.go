// Package backup copies a database to a store, makes a new one of such a copy, and checks the files of both.
//
// A backup is one pin's manifest of each shard, the segments that those name, and a descriptor that is written last. So
// a backup exists whole or not at all, and one that is interrupted harms no other. Backups in one store share their
// segments. Nothing is copied without being checked against its checksums. The format is described in
// docs/formats/backup.md.
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs"
)

const (
	// markerName is the first object in a store of backups, which keeps a mistyped path from getting any.
	markerName       = "BACKUPS"
	descriptorSuffix = ".backup"
	nameLayout       = "20060102T150405.000000Z"
)

var (
	markerFormat     = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'P'}, Version: 1}
	descriptorFormat = vfs.Envelope{Magic: [4]byte{'M', 'L', 'R', 'B'}, Version: 1}
)

// A Point is a pin that every shard has saved. A backup's descriptor holds just that.
type Point struct {
	Snapshot  uint64   `json:"snapshot"`  // its id, which is at least its time in microseconds
	Manifests []string `json:"manifests"` // by shard
}

// Name returns that of the point's backup. Names sort by time.
func (p Point) Name() string { return time.UnixMicro(int64(p.Snapshot)).UTC().Format(nameLayout) }

// A Place is a store with what goes before an object's name in messages, so that a person can find it.
type Place struct {
	store.Store
	Prefix string
}

// List returns the names of the backups in a place, oldest first. It fails if there is none.
func List(ctx context.Context, in Place) ([]string, error) {
	objects, err := in.List(ctx, "")
	names := backupsAmong(objects)
	if err == nil && len(names) == 0 {
		err = sqlerr.New(sqlerr.UndefinedFile, "there is no backup in %s", in.Prefix).
			WithHint("Check the path. A backup that was interrupted is finished by running it again.")
	}
	return names, err
}

// backupsAmong goes by the whole name, since other programs use the suffix too.
func backupsAmong(objects []string) (names []string) {
	for _, object := range objects {
		name, ok := strings.CutSuffix(object, descriptorSuffix)
		if _, err := time.Parse(nameLayout, name); ok && err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Find returns the backup of a name, or for "" the newest.
func Find(ctx context.Context, in Place, name string) (Point, error) {
	names, err := List(ctx, in)
	if err != nil {
		return Point{}, err
	}
	if newest := names[len(names)-1]; name == "" {
		name = newest
	} else if !slices.Contains(names, name) {
		return Point{}, sqlerr.New(sqlerr.UndefinedObject, "there is no backup %q in %s", name, in.Prefix).
			WithHint("The newest is %s, and millrace restore --list shows them all.", newest)
	}
	return readDescriptor(ctx, in, name)
}

func readDescriptor(ctx context.Context, from Place, name string) (p Point, err error) {
	err = from.Read(ctx, name+descriptorSuffix, func(path string, data []byte) (err error) {
		p, err = decodeDescriptor(path, data)
		return err
	})
	return p, err
}

// decodeDescriptor returns an empty Point if it fails.
func decodeDescriptor(path string, data []byte) (p Point, _ error) {
	contents, err := descriptorFormat.Unwrap(path, data)
	if err != nil {
		return p, err
	}
	if err := errors.Join(json.Unmarshal(contents, &p), CheckShardCount(len(p.Manifests))); err != nil {
		return Point{}, sqlerr.Corrupt(path, "%v", err)
	}
	if _, err := time.Parse(nameLayout, p.Name()); err != nil {
		return Point{}, sqlerr.Corrupt(path, "the id of its snapshot is no time")
	}
	if err := checkNames(path, p.Manifests); err != nil {
		return Point{}, err
	}
	return p, nil
}

func writeDescriptor(ctx context.Context, to store.Store, p Point) error {
	contents, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return putBytes(ctx, to, p.Name()+descriptorSuffix, descriptorFormat.Wrap(contents))
}
