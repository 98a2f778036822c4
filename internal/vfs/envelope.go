package vfs

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// An Envelope is the format of a small file that is read whole: magic, version, contents, CRC-32C.
type Envelope struct {
	Magic   [4]byte
	Version uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Wrap returns the bytes of the file that holds contents.
func (e Envelope) Wrap(contents []byte) []byte {
	data := append(binary.LittleEndian.AppendUint32(e.Magic[:], e.Version), contents...)
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Read checks a file and returns a copy of its contents.
func (e Envelope) Read(fsys FS, path string) (contents []byte, err error) {
	data, release, err := fsys.Map(path)
	if err != nil {
		return nil, err
	}
	defer release()
	return e.Unwrap(path, data)
}

// Unwrap is Read for the bytes of a file.
func (e Envelope) Unwrap(path string, data []byte) (contents []byte, err error) {
	err = sqlerr.Guard(func() error {
		end := len(data) - 4
		if end < 8 || [4]byte(data) != e.Magic {
			return sqlerr.Corrupt(path, "it is cut short or does not start with %q", e.Magic[:])
		}
		if crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
			return sqlerr.Corrupt(path, "its checksum does not match")
		}
		if version := binary.LittleEndian.Uint32(data[4:]); version > e.Version {
			return sqlerr.NewerFormat("file "+path, int(version), int(e.Version))
		}
		contents = bytes.Clone(data[8:end])
		return nil
	})
	return contents, err
}
