package shard

import (
	"context"
	"strings"

	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
)

// This file is for those who read or make a shard's objects without opening it: backups and checks.

// EncodeManifest returns the bytes of a manifest, and a new name for it.
func EncodeManifest(m *Manifest) (name string, data []byte, err error) {
	data, err = m.encode()
	return newCheckpoint(&state{sequence: m.Sequence}).name, data, err
}

// NewestManifest returns the name in a head, or "" before the first checkpoint. Found is false if there is no head.
func NewestManifest(ctx context.Context, head store.Head) (name string, found bool, err error) {
	if name, err = head.Load(ctx); !isManifest(name) {
		return "", name != "", err
	}
	return name, true, err
}

// FilesOfRecord returns the segments that a record of the log names. They have only their Name and Rows.
func FilesOfRecord(sequence uint64, data []byte) ([]*table.File, error) {
	r, err := decodeRecord(sequence, data)
	if err != nil {
		return nil, err
	}
	return filesOf(r.changes), nil
}

// An ObjectKind is the end of an object's name, which tells its format.
type ObjectKind string

// The kinds of object.
const (
	SegmentObject  ObjectKind = segmentSuffix
	IndexObject    ObjectKind = indexSuffix
	ManifestObject ObjectKind = manifestSuffix
)

// NewName returns a name that no other object has.
func (k ObjectKind) NewName() string { return store.UniqueName(string(k)) }

// Names reports whether an object of that name is of this kind.
func (k ObjectKind) Names(name string) bool { return strings.HasSuffix(name, string(k)) }
