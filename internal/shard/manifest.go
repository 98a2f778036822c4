package shard

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
)

// The format is described in docs/formats/manifest.md.
const (
	manifestMagic   = "MLRM"
	manifestVersion = 1
	manifestHeader  = 12 // magic, checksum and version
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Manifest is a shard's whole state after one record.
type Manifest struct {
	Sequence uint64                           `json:"sequence"`
	Time     int64                            `json:"time"`
	Catalog  *catalog.Catalog                 `json:"catalog"`
	Rows     map[catalog.TableID]table.Stored `json:"rows"`
	Progress progress                         `json:"progress,omitempty"`

	Operation uint64 `json:"operation,omitempty"`

	Pins      []storedPin `json:"pins,omitempty"` // in that of a checkpoint
	LastPinID uint64      `json:"last_pin_id,omitempty"`

	Failed []catalog.TableID `json:"failed,omitempty"` // in that of a pin

	size int // in bytes, once it has been encoded or decoded
}

func (m *Manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data := append(make([]byte, manifestHeader, manifestHeader+len(body)), body...)
	copy(data, manifestMagic)
	binary.LittleEndian.PutUint32(data[8:], manifestVersion)
	binary.LittleEndian.PutUint32(data[4:], crc32.Checksum(data[8:], castagnoli))
	m.size = len(data)
	return data, nil
}

// DecodeManifest checks and reads the bytes of a manifest. The name is for error messages.
func DecodeManifest(name string, data []byte) (*Manifest, error) {
	if len(data) < manifestHeader || string(data[:4]) != manifestMagic {
		return nil, sqlerr.Corrupt(name, "it is not a manifest")
	}
	if binary.LittleEndian.Uint32(data[4:]) != crc32.Checksum(data[8:], castagnoli) {
		return nil, sqlerr.Corrupt(name, "its checksum is wrong")
	}
	if version := binary.LittleEndian.Uint32(data[8:]); version > manifestVersion {
		return nil, sqlerr.NewerFormat("file "+name, int(version), manifestVersion)
	}
	m := &Manifest{size: len(data)}
	if err := decodeJSON(data[manifestHeader:], m); isNewerField(err) {
		return nil, newerField("file "+name, err)
	} else if err != nil {
		return nil, sqlerr.Corrupt(name, "%v", err)
	}
	if m.Catalog == nil {
		return nil, sqlerr.Corrupt(name, "it has no catalog")
	}
	if err := m.Catalog.Validate(); err != nil {
		return nil, sqlerr.Corrupt(name, "%v", err)
	}
	return m, nil
}

// decodeJSON refuses a field that this build does not know, as it would ignore it and drop it at the next checkpoint.
func decodeJSON(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

const unknownField = "json: unknown field " // that error has no type

func isNewerField(err error) bool { return err != nil && strings.HasPrefix(err.Error(), unknownField) }

func newerField(what string, err error) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "%s has the field %s, which this build does not know", what, strings.TrimPrefix(err.Error(), unknownField)).
		WithHint(sqlerr.UseLaterRelease)
}

// noManifest is what the head says until the first checkpoint. An owner writes it before anything else, so that a
// head that is empty beside other data has been lost. Only a follower that starts before its owner sees neither.
const noManifest = "none"

func isManifest(head string) bool { return head != "" && head != noManifest }

// readManifest returns that of a new shard if the head names none.
func readManifest(ctx context.Context, from store.Store, name string) (m *Manifest, err error) {
	if !isManifest(name) {
		return &Manifest{Catalog: catalog.New()}, nil
	}
	data, release, err := from.Open(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, sqlerr.Corrupt(name, "it is missing")
	} else if err != nil {
		return nil, err
	}
	defer release()
	err = sqlerr.Guard(func() (err error) {
		m, err = DecodeManifest(name, data)
		return err
	})
	return m, err
}
