package codec

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A column of strings may start with the dictionary of an earlier one, so that the same values get the same codes in both.
// Each still stores all its entries. A reader who finds that one dictionary starts another can use the longer for both.

// Larger dictionaries are not handed on: they mostly hold values that will not come again.
const (
	heritableEntries = 256 << 10
	heritableBytes   = 4 << 20
)

// Heritable reports whether a dictionary is one that may be handed on.
func Heritable(entries *vector.Vector) bool {
	if entries.Type.Class() != types.StringClass || entries.Len > heritableEntries {
		return false
	}
	bytes := 0
	for _, s := range entries.Strings {
		bytes += len(s)
	}
	return bytes <= heritableBytes
}

// WorthInheriting reports whether so many rows could make good use of a dictionary.
func WorthInheriting(entries *vector.Vector, rows int) bool {
	return 4*entries.Len <= rows && Heritable(entries)
}

// Heritage returns the dictionary that the next rows of the column are likely to fit, or nil. No rows may be appended
// afterwards, but Finish leaves it alone.
func (e *Encoder) Heritage() *vector.Vector {
	e.finishBlock()
	if d := e.dict; d != nil && WorthInheriting(d.entries, d.rows) && !d.inheritedInVain() {
		return d.entries
	}
	return nil
}

// Inherit starts the dictionary with a copy of another, or nil, before any rows are appended. If the rows turn out
// not to fit it, the result is as if they had never had it.
func (e *Encoder) Inherit(heritage *vector.Vector) {
	if heritage != nil {
		e.dict.inherit(heritage)
	}
}

// AdoptNothing keeps the dictionary from starting with that of the first rows.
func (e *Encoder) AdoptNothing() {
	if e.dict != nil {
		e.dict.mayInherit = false
	}
}

func (d *dictionary) inherit(entries *vector.Vector) {
	d.fresh = vector.Resize(d.fresh, entries.Len)
	d.intern(d.fresh, entries)
	d.inherited, d.inheritedBytes, d.mayInherit = d.entries.Len, d.entries.Bytes(), false
}

// inheritedInVain reports whether the entries that no finished block uses are many, or make the codes wider.
func (d *dictionary) inheritedInVain() bool {
	used := max(1, d.everUsed.Count())
	return d.inherited > 0 && (4*d.entries.Len > 5*used || vector.WidthFor(uint64(d.entries.Len-1)) > vector.WidthFor(uint64(used-1)))
}

// disinherited returns an encoder with the same finished blocks, and only the entries that they use.
func (e *Encoder) disinherited() *Encoder {
	afresh := NewEncoder(e.typ)
	afresh.AdoptNothing()
	var v vector.Vector
	for _, encoded := range e.blocks {
		b := viewBlock(encoded)
		v.SetDict(int(b.Rows), b.codes(&v), e.dict.entries)
		afresh.Append(&v)
	}
	return afresh
}
