package table

import (
	"runtime"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Part is an unchanging run of rows: a segment, or a memtable as one Version sees it. It is read in blocks
// of vector.BlockRows rows, hidden columns like any other, and in the shape of its Version's definition, whatever
// shape it was written in. It is safe for concurrent use.
type Part struct {
	*layout
	file     *File
	memtable *memtable // if file is nil
	rows     int
	stamp    *Stamp // of every row, if the file was built before its record and so has no stamp columns
	deleted  deletions
	indexes  indexFiles

	slot    int   // its number in the Table's locations
	master  *Part // the Table's own Part, of which this is a state; readers only compare the pointer
	frozen  *Part // in a master: its present state, once somebody has asked for it
	waiting *Part // and that state for a PatientVersion

	indexed  bool  // in a master: its live rows are in the key index
	searched int64 // and, until they are, what looking for keys in it has cost
}

func (p *Part) freeze() *Part {
	if p.frozen == nil {
		p.waiting = nil
		state := *p
		state.layout, state.deleted = p.readers, p.deleted.share()
		p.frozen = &state
	}
	return p.frozen
}

// hide deletes a row of a Part that no reader has, and reports whether it was live.
func (p *Part) hide(row uint32) bool {
	p.frozen = nil
	return p.deleted.add(row)
}

// File returns the segment that holds the rows, or nil if a memtable does.
func (p *Part) File() *File { return p.file }

// Rows counts deleted rows too.
func (p *Part) Rows() int { return p.rows }

// LiveRows returns the number of rows that are not deleted.
func (p *Part) LiveRows() int { return p.rows - p.deleted.count }

func (p *Part) blocks() int { return (p.rows + vector.BlockRows - 1) / vector.BlockRows }

func (p *Part) blockRows(block int) int { return min(vector.BlockRows, p.rows-block*vector.BlockRows) }

// Deleted returns the deleted rows of a block, or nil.
func (p *Part) Deleted(block int) vector.Bitmap {
	bits := p.deleted.block(block)
	if bits == nil {
		return nil
	}
	return bits[:vector.Words(p.blockRows(block))]
}

// Read makes dst one block of one column, in its stored form. It may use dst's own memory.
func (p *Part) Read(column catalog.ColumnID, block int, dst *vector.Vector) error {
	if p.file == nil && p.blockRows(block) == vector.BlockRows {
		p.memtable.code(column, p.rows)
	}
	return p.read(column, block, dst)
}

// read is Read for a block that is read once, which is not worth coding in a memtable.
func (p *Part) read(column catalog.ColumnID, block int, dst *vector.Vector) error {
	n := p.blockRows(block)
	if t, value, ok := p.stampValue(column); ok {
		dst.SetPacked(t, n, vector.Codes{}, vector.Frame{Base: value, Step: 1}, nil)
		return nil
	}
	if p.derives(column) {
		return p.derive(column, n, dst, func(id catalog.ColumnID, key *vector.Vector) error {
			return p.read(id, block, key)
		})
	}
	present, absent, err := p.outdated(column)
	switch {
	case err != nil:
		return err
	case absent:
		dst.SetConstant(n, p.fill(present))
		return nil
	case p.file == nil:
		err = p.memtable.read(column, block, n, dst)
	default:
		err = p.file.read(p.access(), column, block, dst)
	}
	if err == nil {
		p.adapt(column, present, dst)
	}
	return err
}

// adapt turns a block as it was written into what readers get. The column's definition is nil unless it was widened.
func (p *Part) adapt(column catalog.ColumnID, present *catalog.Column, dst *vector.Vector) {
	switch {
	case present == nil:
		if dst.Form == vector.Dict && p.file != nil {
			dst.Dict = p.sharedDictionary(column, dst.Dict)
		}
	case dst.Form == vector.Dict && p.file != nil:
		dst.SetDict(dst.Len, dst.Codes, p.file.widenedDictionary(dst.Dict, present))
	default:
		widen(dst, present)
	}
}

// Gather makes dst a Flat vector of the given rows of one column. It borrows their strings.
func (p *Part) Gather(column catalog.ColumnID, rows []uint32, dst *vector.Vector) error {
	if t, value, ok := p.stampValue(column); ok {
		dst.Reset(t, len(rows))
		fill(dst.Ints, value)
		return nil
	}
	if p.derives(column) {
		return p.derive(column, len(rows), dst, func(id catalog.ColumnID, key *vector.Vector) error {
			return p.Gather(id, rows, key)
		})
	}
	present, absent, err := p.outdated(column)
	switch {
	case err != nil:
		return err
	case absent:
		p.filled(present, len(rows)).Flat(dst)
		return nil
	case p.file == nil:
		p.memtable.gather(column, rows, dst)
	default:
		err = p.file.gather(p.access(), column, rows, dst)
	}
	if err == nil && present != nil {
		widen(dst, present)
	}
	return err
}

// Bounds returns two Flat vectors with a row for each block: no value in the block is below the first or
// above the second. A NULL bound is unknown, and so are all of them if the vectors are nil.
func (p *Part) Bounds(column catalog.ColumnID) (lowest, highest *vector.Vector, err error) {
	if t, value, ok := p.stampValue(column); ok {
		both := new(vector.Vector)
		both.Reset(t, p.blocks())
		fill(both.Ints, value)
		return both, both, nil
	}
	if p.derives(column) {
		return nil, nil, nil
	}
	present, absent, err := p.outdated(column)
	switch {
	case absent:
		both := p.filled(present, p.blocks()).Flat(new(vector.Vector))
		return both, both, nil
	case err != nil:
		return nil, nil, err
	case p.file == nil:
		lowest, highest = p.memtable.bounds(column, p.rows)
	default:
		lowest, highest, err = p.file.bounds(p.access(), column)
	}
	if err != nil || lowest == nil || present == nil {
		return lowest, highest, err
	}
	return widened(lowest, present), widened(highest, present), nil
}

// ColumnBytes returns what each column takes in the part's segment. It is empty for a memtable.
func (p *Part) ColumnBytes() (map[catalog.ColumnID]int64, error) {
	if p.file == nil {
		return nil, nil
	}
	outline, err := p.file.outline(p.access())
	if err != nil {
		return nil, err
	}
	return outline.ColumnBytes(), nil
}

// stampValue answers for a column of the stamp that all rows share.
func (p *Part) stampValue(column catalog.ColumnID) (t types.Type, value int64, ok bool) {
	switch {
	case p.stamp != nil && column == catalog.WrittenAtColumn:
		return types.TimestampTZ.Type(), p.stamp.Time, true
	case p.stamp != nil && column == catalog.SequenceColumn:
		return types.Int8.Type(), int64(p.stamp.Sequence), true
	}
	return t, 0, false
}

// derives reports whether a column is computed from the key.
func (p *Part) derives(column catalog.ColumnID) bool {
	return column == catalog.PartitionColumn || column == catalog.DigestColumn && p.file != nil
}

type keyScratch struct {
	keys     vector.Batch
	digester vector.Digester
	stored   vector.Vector // digests that a memtable has
	numbers  []uint32
	searcher segment.Searcher
}

var keyScratches = sync.Pool{New: func() any { return new(keyScratch) }}

func (p *Part) derive(column catalog.ColumnID, n int, dst *vector.Vector, read columnReader) error {
	scratch := keyScratches.Get().(*keyScratch)
	defer keyScratches.Put(scratch)
	if err := readColumns(&scratch.keys, n, p.key, read); err != nil {
		return err
	}
	t, shift := types.Int8.Type(), 0
	if column == catalog.PartitionColumn {
		t, shift = types.Int4.Type(), vector.PartitionShift
	}
	dst.Reset(t, n)
	for i, digest := range scratch.digester.Digests(&scratch.keys) {
		dst.Ints[i] = digest >> shift
	}
	return nil
}

type columnReader func(catalog.ColumnID, *vector.Vector) error

// readColumns makes dst n rows of the given columns, reusing its vectors.
func readColumns(dst *vector.Batch, n int, columns []catalog.Column, read columnReader) error {
	for len(dst.Cols) < len(columns) {
		dst.Cols = append(dst.Cols, new(vector.Vector))
	}
	dst.Len, dst.Cols = n, dst.Cols[:len(columns)]
	for i, c := range columns {
		if err := read(c.ID, dst.Cols[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *Part) readKeys(block int, dst *vector.Batch) error {
	return readColumns(dst, p.blockRows(block), p.key, func(id catalog.ColumnID, v *vector.Vector) error {
		return p.read(id, block, v)
	})
}

// liveDigests returns each row's digest, or skipRow for a deleted one, in the memory of buffer if they fit.
func (p *Part) liveDigests(buffer []int64) ([]int64, error) {
	digests := vector.Resize(buffer, p.rows)
	workers := min(p.blocks(), runtime.GOMAXPROCS(0))
	err := inParallel(workers, func(worker int) error {
		var v vector.Vector
		for b := worker; b < p.blocks(); b += workers {
			if err := p.read(catalog.DigestColumn, b, &v); err != nil {
				return err
			}
			block := digests[b*vector.BlockRows:]
			copy(block, v.Ints)
			for row := range p.Deleted(b).Ones() {
				block[row] = skipRow
			}
		}
		return nil
	})
	if err == nil && p.file != nil {
		p.file.keysRead.Store(true)
	}
	return digests, err
}
