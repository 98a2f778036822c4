package files

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"
	"unicode"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	maxZipEntries = 100_000
	// maxZipListBytes ends the reading of a list of members, which the library keeps whole before they can be counted.
	maxZipListBytes = 32 << 20
)

var zipMethods = map[uint16]decompressor{
	zip.Store:            func(packed io.Reader) (io.ReadCloser, error) { return io.NopCloser(packed), nil },
	zip.Deflate:          func(packed io.Reader) (io.ReadCloser, error) { return flate.NewReader(packed), nil },
	zstd.ZipMethodWinZip: unzstd,
}

// zippedDocuments are the zips that are no folders of data, by an entry that each has.
var zippedDocuments = map[string]string{
	"xl/workbook.xml":       "an Excel workbook",
	"xl/workbook.bin":       "an Excel workbook",
	"META-INF/manifest.xml": "an OpenDocument file",
	"Index/Document.iwa":    "a Numbers document",
	"word/document.xml":     "a Word document",
}

// addZip treats a zip as a folder.
func (u *unpacker) addZip(ctx context.Context, in *ingest.Input, layers int) error {
	content, err := in.OpenAt(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	list := &cappedReader{ReaderAt: content, left: maxZipListBytes}
	archive, err := zip.NewReader(list, content.Size())
	if list.left < 0 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "zip file %q lists its members in more than %d MiB", in.Name, maxZipListBytes>>20).WithHint(extract)
	} else if errors.Is(err, zip.ErrFormat) { // the list of members comes last
		return sqlerr.New(sqlerr.BadCopyFileFormat, "zip file %q is cut short or damaged: its list of members cannot be read", in.Name).
			WithHint("Copy or download it again.")
	} else if err != nil {
		return damage(in.Name, "zip", err)
	}
	if u.zipEntries += len(archive.File); u.zipEntries > maxZipEntries {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "zip file %q has more than %d members", u.budget.Stored.Name, maxZipEntries).WithHint(extract)
	}
	list.left = math.MaxInt // for the header of each member
	members, err := u.membersOf(in, archive)
	for i := 0; err == nil && i < len(members); i++ {
		err = u.add(ctx, members[i], layers)
	}
	return err
}

// A cappedReader ends once it has been asked for more than so many bytes. It is for one goroutine.
type cappedReader struct {
	io.ReaderAt
	left int
}

func (r *cappedReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= len(p); r.left < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// membersOf picks the entries that hold data. Their stated sizes, which reading enforces, give a bomb away at once.
func (u *unpacker) membersOf(in *ingest.Input, archive *zip.Reader) ([]*ingest.Input, error) {
	s, entries := &selection{prefix: in.Name + ":"}, map[*ingest.Input]*zip.File{}
	for _, entry := range archive.File {
		if what, found := zippedDocuments[entry.Name]; found {
			return nil, refusal(in.Name, what, saveAsCSV)
		}
		name := strings.ReplaceAll(entry.Name, `\`, "/") // as some Windows programs write it
		if strings.HasSuffix(name, "/") {
			continue
		}
		named := &ingest.Input{Name: s.prefix + printable(name)}
		entries[named] = entry
		if err := s.offer(name, named); err != nil {
			return nil, err
		}
	}
	members, err := s.finish(in.Name)
	if err != nil {
		return nil, err
	}
	u.skipped = append(u.skipped, s.skipped...)
	room := uint64(u.budget.Limit)
	for i, named := range members {
		entry := entries[named]
		size := max(entry.UncompressedSize64, entry.CompressedSize64)
		if size > room {
			return nil, u.budget.Exceeded()
		}
		room -= size
		if members[i], err = u.member(in, named.Name, entry); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// member returns an entry as an input that opens the archive for each pass, so that no zip stays open.
func (u *unpacker) member(archive *ingest.Input, name string, entry *zip.File) (*ingest.Input, error) {
	const encryptedFlag = 1
	unpack := zipMethods[entry.Method]
	if entry.Flags&encryptedFlag != 0 {
		return nil, refusal(name, "encrypted", extract)
	} else if unpack == nil {
		return nil, refusal(name, fmt.Sprintf("compressed with zip method %d", entry.Method), extract)
	}
	offset, err := entry.DataOffset()
	if err != nil {
		return nil, damage(name, "zip", err)
	}
	size, want := int64(entry.CompressedSize64), zipSum{entry.UncompressedSize64, entry.CRC32}
	packed := ingest.NewInput(name, size, func(ctx context.Context) (ingest.File, error) {
		content, err := archive.OpenAt(ctx)
		if err != nil {
			return nil, err
		}
		if offset+size > content.Size() {
			content.Close()
			return nil, damage(name, "zip", io.ErrUnexpectedEOF)
		}
		return zipSection{io.NewSectionReader(content, offset, size), content}, nil
	})
	return u.unpacked(packed, "zip", func(packed io.Reader) (io.ReadCloser, error) {
		content, err := unpack(packed)
		return &checkedMember{ReadCloser: content, want: want}, err
	}), nil
}

type zipSection struct {
	io.ReaderAt
	archive *ingest.Content
}

func (s zipSection) Close() error {
	s.archive.Close()
	return nil
}

type zipSum struct {
	size uint64
	crc  uint32
}

// A checkedMember holds a member to the size and checksum that the zip states.
type checkedMember struct {
	io.ReadCloser
	got, want zipSum
}

func (m *checkedMember) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.got = zipSum{m.got.size + uint64(n), crc32.Update(m.got.crc, crc32.IEEETable, p[:n])}
	if m.got.size > m.want.size || errors.Is(err, io.EOF) && m.got != m.want {
		return 0, zip.ErrChecksum
	}
	return n, err
}

// printable makes a name that came from outside fit for messages and for a text column. It keeps the end,
// where the extension is.
func printable(name string) string {
	const maxBytes = 1024
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.Clone(name[max(0, len(name)-maxBytes):]))
}
