package shard

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The format is described in docs/formats/record.md.
const recordVersion = 1

// A record is one entry of the log: changes that are applied together or not at all.
type record struct {
	sequence  uint64 // given by the log
	request   uint64 // lets the replica that logged it hand the outcome to its caller
	time      int64
	operation uint64 // its number, or 0
	changes   []Change
}

func (r *record) isSeal() bool { return len(r.changes) == 1 && r.changes[0].kind == seal }

// What things weigh, in bytes.
const perChange, perRow, perFile = 64, 24, 1 << 20

// weight estimates the memory that r's rows take in a memtable, or for bulk rows the work of applying them again.
func (r *record) weight() int64 {
	total := r.inlineWeight()
	for i := range r.changes {
		if c := &r.changes[i]; c.data.Batch == nil {
			total += perRow*c.rows + perFile*int64(len(c.data.Files))
		}
	}
	return total
}

// inlineWeight leaves out the rows that are in segments already.
func (r *record) inlineWeight() (total int64) {
	for i := range r.changes {
		c := &r.changes[i]
		if total += perChange; c.data.Batch != nil {
			total += perRow*c.rows + c.data.Batch.Bytes()
		}
	}
	return total
}

func (r *record) encode() ([]byte, error) {
	size := int64(32)
	for i := range r.changes {
		if batch := r.changes[i].data.Batch; batch != nil {
			size += 32 + encodedSize(batch)
		}
	}
	dst := append(make([]byte, 0, size), recordVersion)
	dst = binary.LittleEndian.AppendUint64(dst, r.request)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(r.time))
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, r.operation), uint64(len(r.changes)))
	for _, c := range r.changes {
		dst = binary.AppendUvarint(append(dst, byte(c.kind)), uint64(c.Table))
		switch c.kind {
		case editCatalog:
			edit, err := json.Marshal(c.ddl)
			if err != nil {
				return nil, err
			}
			dst = appendSized(dst, edit)
		case upsertRows, deleteKeys:
			dst = appendRows(dst, c)
		case retire:
			dst = appendSpan(dst, c.span)
		case addPin, extendPin, dropPin:
			dst = appendPin(dst, c)
		case advance:
			run := c.run
			for _, x := range []int64{int64(run.Subscription), int64(run.Partition), run.From, run.To, run.Rejected, run.Markers, run.Skipped} {
				dst = binary.AppendUvarint(dst, uint64(x))
			}
		case claim:
			for _, text := range []string{c.request.ID, c.request.Fingerprint, c.request.Answer} {
				dst = appendSized(dst, []byte(text))
			}
		default:
		}
	}
	return dst, nil
}

// The flags of a change that has rows.
const (
	unconditional = 1
	withDeletes   = 2
	withAbsent    = 4
	allFlags      = unconditional | withDeletes | withAbsent
)

func flagsOf(e table.Edit) (flags byte) {
	for i, set := range []bool{e.Unconditional, e.Deletes != nil, e.Absent != nil} {
		if set {
			flags |= 1 << i
		}
	}
	return flags
}

// encodedSize is seldom too small, as growing a large record's buffer costs as much as filling it.
func encodedSize(batch *vector.Batch) (size int64) {
	for _, col := range batch.Cols {
		size += 16 + int64(batch.Len)/8
		if col.Type.Class() != types.StringClass || col.Form != vector.Flat {
			size += int64(batch.Len) * int64(max(8, col.Type.Size()))
			continue
		}
		for _, s := range col.Strings {
			size += int64(len(s)) + 2
		}
	}
	return size
}

func appendRows(dst []byte, c Change) []byte {
	dst = append(dst, flagsOf(c.data))
	dst = binary.AppendUvarint(append(dst, byte(c.Expect.Kind)), c.Expect.Since)
	dst = binary.AppendUvarint(dst, uint64(c.strictness))
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(c.rows)), uint64(c.stale))
	dst = binary.AppendUvarint(dst, uint64(c.expired))
	dst = binary.AppendUvarint(dst, uint64(len(c.data.Columns)))
	for _, id := range c.data.Columns {
		dst = binary.AppendUvarint(dst, uint64(uint32(id)))
	}
	dst = binary.AppendUvarint(dst, uint64(len(c.data.Files)))
	for _, f := range c.data.Files {
		dst = binary.AppendUvarint(appendSized(dst, []byte(f.Name)), uint64(f.Rows))
	}
	if len(c.data.Files) == 0 {
		dst = vector.AppendBatch(dst, c.data.Batch)
	}
	if c.data.Deletes != nil {
		dst = appendSized(dst, vector.Cast[byte](c.data.Deletes))
	}
	for _, absent := range c.data.Absent {
		dst = appendSized(dst, vector.Cast[byte](absent))
	}
	return dst
}

func appendSized(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// decodeRecord borrows nothing. The Files in its changes are only names and row counts, to be opened.
func decodeRecord(sequence uint64, data []byte) (*record, error) {
	d := decoder{rest: data}
	if version := d.number(math.MaxUint8); version > recordVersion {
		return nil, sqlerr.NewerFormat(fmt.Sprintf("record %d of the log", sequence), int(version), recordVersion)
	}
	r := &record{sequence: sequence, request: d.fixed(), time: int64(d.fixed()), operation: d.number(math.MaxUint64)}
	for n := d.number(uint64(len(data))); n > 0 && !d.bad; n-- {
		r.changes = append(r.changes, d.change())
	}
	if isNewerField(d.unknown) {
		return nil, newerField(fmt.Sprintf("record %d of the log", sequence), d.unknown)
	}
	if d.bad || len(d.rest) > 0 {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "record %d of the log is malformed", sequence)
	}
	return r, nil
}

// A decoder reads fields until one is malformed, and zeros from then on.
type decoder struct {
	rest    []byte
	bad     bool
	unknown error // why a definition could not be read
}

func (d *decoder) number(limit uint64) uint64 {
	x, size := binary.Uvarint(d.rest)
	if d.bad = d.bad || size <= 0 || x > limit; d.bad {
		return 0
	}
	d.rest = d.rest[size:]
	return x
}

func (d *decoder) take(n uint64) []byte {
	if d.bad = d.bad || n > uint64(len(d.rest)); d.bad {
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) sized() []byte { return d.take(d.number(math.MaxInt32)) }

func (d *decoder) fixed() uint64 {
	if raw := d.take(8); raw != nil {
		return binary.LittleEndian.Uint64(raw)
	}
	return 0
}

func (d *decoder) change() Change {
	c := Change{kind: kind(d.number(uint64(dropPin))), Table: catalog.TableID(d.number(math.MaxUint32))}
	switch c.kind {
	case editCatalog:
		c.ddl = new(catalog.Edit)
		d.unknown = decodeJSON(d.sized(), c.ddl)
		d.bad = d.unknown != nil
	case upsertRows, deleteKeys:
		d.rows(&c)
	case retire:
		c.span = d.span()
	case addPin, extendPin, dropPin:
		c.pin = d.pin(c.kind)
	case advance:
		offset := func() int64 { return int64(d.number(math.MaxInt64)) }
		c.run = &Run{
			Subscription: catalog.SubscriptionID(d.number(math.MaxUint32)), Partition: int32(d.number(math.MaxInt32)),
			From: offset(), To: offset(), Rejected: offset(), Markers: offset(), Skipped: offset(),
		}
	case claim:
		c.request = &Request{ID: string(d.sized()), Fingerprint: string(d.sized()), Answer: string(d.sized())}
		d.bad = d.bad || c.Table != catalog.RequestsTable
	case truncate, seal:
	default:
		d.bad = true
	}
	return c
}

// bitmap reads one of n rows, or nil.
func (d *decoder) bitmap(n int) vector.Bitmap {
	raw := d.sized()
	if d.bad = d.bad || len(raw) > 0 && len(raw) != 8*vector.Words(n); d.bad || len(raw) == 0 {
		return nil
	}
	bits := vector.Bitmap(nil).Cleared(n)
	copy(vector.Cast[byte](bits), raw)
	return bits
}

func (d *decoder) rows(c *Change) {
	flags := d.number(allFlags)
	c.data.Unconditional = flags&unconditional != 0
	c.Expect = Expectation{Kind: table.ExpectationKind(d.number(uint64(table.Unchanged))), Since: d.number(math.MaxUint64)}
	c.strictness, c.rows = uint32(d.number(math.MaxUint32)), int64(d.number(math.MaxInt64))
	c.stale, c.expired = int64(d.number(math.MaxInt64)), int64(d.number(math.MaxInt64))
	for n := d.number(uint64(len(d.rest))); n > 0 && !d.bad; n-- {
		c.data.Columns = append(c.data.Columns, catalog.ColumnID(d.number(math.MaxUint32)))
	}
	for n := d.number(uint64(len(d.rest))); n > 0 && !d.bad; n-- {
		f := &table.File{Name: string(d.sized()), Rows: int(d.number(segment.MaxRows))}
		c.data.Files, d.bad = append(c.data.Files, f), d.bad || f.Rows == 0
	}
	if len(c.data.Files) == 0 && !d.bad {
		var err error
		c.data.Batch, d.rest, err = vector.ReadBatch(d.rest)
		d.bad = err != nil
	}
	if d.bad || c.data.Batch == nil {
		return
	}
	if flags&withDeletes != 0 {
		c.data.Deletes = d.bitmap(c.data.Batch.Len)
	}
	if flags&withAbsent != 0 {
		for range c.data.Columns {
			c.data.Absent = append(c.data.Absent, d.bitmap(c.data.Batch.Len))
		}
	}
}
