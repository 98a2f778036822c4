// Package scan reads a split of a table in chunks, each of which brings a token for the next.
//
// A token holds all that the next chunk depends on, and nothing else remembers a reader. It names a place in the
// order of digests and keys, never in a file. It grants nothing: what it names is checked like any query.
package scan

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/split"
)

// The format is described in docs/formats/token.md.
const (
	tokenTag     = 'C'
	tokenVersion = 1
	maxToken     = 1 << 19 // characters; more than the longest filter, the most columns and the largest split need

	// MaxFilter is the length of the longest filter, in bytes. Every token carries it, and should fit in a URL.
	MaxFilter = 32 << 10
)

var (
	tokenText  = base64.RawURLEncoding.Strict()
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = sqlerr.New(sqlerr.InvalidParameterValue, "the token is damaged, or is not that of a scan").
			WithHint("Give a token exactly as the start of the scan, or a chunk, gave it.")
)

// A Definition says what a scan reads. Its names are those that the snapshot has.
type Definition struct {
	Snapshot uint64
	Own      bool  // the scan took the snapshot, and its end drops it
	Rows     int64 // about how many the table has

	Schema, Table string
	Filter        string   // SQL, or ""
	Zone          string   // in which the filter is read
	Columns       []string // nil for all
}

// An ID is a Definition in a form that can be compared. All of a scan's tokens have the same.
type ID string

// ID encodes the definition.
func (d Definition) ID() ID {
	var own int64
	if d.Own {
		own = 1
	}
	data := appendNumbers(nil, int64(d.Snapshot), own, d.Rows)
	return ID(appendTexts(appendTexts(data, d.Schema, d.Table, d.Filter, d.Zone), d.Columns...))
}

// Definition decodes an ID.
func (id ID) Definition() (Definition, error) {
	r := fields{rest: []byte(id)}
	d := Definition{
		Snapshot: r.upTo(math.MaxUint64), Own: r.upTo(1) == 1, Rows: r.count(),
		Schema: r.text(), Table: r.text(), Filter: r.text(), Zone: r.text(),
	}
	for len(r.rest) > 0 {
		d.Columns = append(d.Columns, r.text())
	}
	if r.damaged || len(d.Filter) > MaxFilter {
		return Definition{}, errDamaged
	}
	return d, nil
}

// A Token is a place in one split of a scan. With only its Scan and Split set, it is the start of that split.
type Token struct {
	Scan  ID
	Split split.Split

	digest int64 // no row that is still to come has a lower one
	done   int64 // how many rows of that digest, in the order of their keys, have been read
	gap    int64 // the mean distance between the latest rows' digests, or 0; no answer depends on it
}

// Partition returns the one in which the token's next row would be looked for first.
func (t Token) Partition() int {
	if bands := bandsOf(t.Split, t.digest); len(bands) > 0 {
		return int(bands[0].digest(bands[0].first) / partitionWidth)
	}
	return int(t.digest / partitionWidth)
}

// String returns the token in characters that need no escaping in a URL, JSON or SQL.
func (t Token) String() string {
	data := append(make([]byte, 0, len(t.Scan)+80), tokenTag, tokenVersion)
	data = appendNumbers(appendTexts(data, string(t.Scan), t.Split.Token()), t.digest, t.done, t.gap)
	return tokenText.EncodeToString(binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)))
}

// Parse reads what String wrote.
func Parse(text string) (Token, error) {
	if len(text) > maxToken {
		return Token{}, errDamaged
	}
	data, err := tokenText.DecodeString(text)
	end := len(data) - crc32.Size
	if err != nil || end < 2 || data[0] != tokenTag || binary.LittleEndian.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli) {
		return Token{}, errDamaged
	}
	if data[1] != tokenVersion {
		return Token{}, sqlerr.New(sqlerr.InvalidParameterValue, "the token has format version %d, and this build reads %d", data[1], tokenVersion).
			WithHint("Use the release that started the scan, or start another scan.")
	}
	r := fields{rest: data[2:end]}
	t := Token{Scan: ID(r.text())}
	t.Split, err = split.Parse(r.text())
	if t.digest, t.done, t.gap = r.count(), r.count(), r.count(); err != nil || r.damaged || len(r.rest) > 0 {
		return Token{}, errDamaged
	}
	return t, nil
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, x := range numbers {
		dst = binary.AppendUvarint(dst, uint64(x))
	}
	return dst
}

func appendTexts(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	return dst
}

// fields reads what appendNumbers and appendTexts wrote. Once it is damaged, it gives zeros.
type fields struct {
	rest    []byte
	damaged bool
}

func (f *fields) upTo(limit uint64) uint64 {
	x, size := binary.Uvarint(f.rest)
	if size <= 0 || x > limit {
		*f = fields{damaged: true}
		return 0
	}
	f.rest = f.rest[size:]
	return x
}

func (f *fields) count() int64 { return int64(f.upTo(math.MaxInt64)) }

func (f *fields) text() string {
	length := f.count()
	if length > int64(len(f.rest)) {
		*f = fields{damaged: true}
		return ""
	}
	text := string(f.rest[:length])
	f.rest = f.rest[length:]
	return text
}
