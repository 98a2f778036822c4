package codec

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Decoder reads the blocks of one column. It is safe for concurrent use.
type Decoder struct {
	Type types.Type
	dict *vector.Vector
}

// NewDecoder returns a decoder for a column with the given type and Column.Dictionary, which it borrows: the
// caller keeps that alive for as long as it uses the decoder or its vectors.
func NewDecoder(t types.Type, dictionary []byte) Decoder {
	return newDecoder(t, dictionary, make([]types.Pair, textEntries(t, dictionary)))
}

// NewOwningDecoder is NewDecoder with a copy of the dictionary, which its vectors keep alive. It also returns the size of that.
func NewOwningDecoder(t types.Type, dictionary []byte) (_ Decoder, bytes int) {
	const pairBytes = 16
	if len(dictionary) == 0 {
		return Decoder{Type: t}, 0
	}
	// The entries are not traced, so they share one allocation with what they point to.
	entries := textEntries(t, dictionary)
	memory := make([]types.Pair, entries+len(dictionary)/pairBytes+2)
	own := vector.Cast[byte](memory[entries:])[:len(dictionary)]
	copy(own, dictionary)
	return newDecoder(t, own, memory[:entries:entries]), pairBytes * len(memory)
}

func textEntries(t types.Type, dictionary []byte) int {
	if len(dictionary) == 0 || t.Class() != types.StringClass {
		return 0
	}
	return int(viewBlock(dictionary).Rows)
}

func newDecoder(t types.Type, dictionary []byte, room []types.Pair) Decoder {
	d := Decoder{Type: t}
	if len(dictionary) == 0 {
		return d
	}
	d.dict = new(vector.Vector)
	b := viewBlock(dictionary)
	if t.Class() != types.StringClass {
		_ = b.decodeUncoded(t, d.dict) // only a numeric can fail, and those have no dictionary
		return d
	}
	// The strings only borrow, so they lie in memory that the garbage collector need not trace in every cycle.
	entries := vector.Cast[string](room)
	for i := range entries {
		entries[i] = b.textAt(i)
	}
	vector.SetValues(d.dict, t, entries, b.nullRows(d.dict))
	d.dict.Distinct = true
	return d
}

// Decode makes dst the rows of a block. It borrows from the block, and may use dst's own memory.
func (d *Decoder) Decode(encoded []byte, dst *vector.Vector) error {
	switch b := viewBlock(encoded); b.Encoding {
	case framed:
		dst.SetPacked(d.Type, int(b.Rows), b.codes(dst), b.frame(), b.nullRows(dst))
	case coded:
		dst.SetDict(int(b.Rows), b.codes(dst), d.dict)
	default:
		return b.decodeUncoded(d.Type, dst)
	}
	return nil
}

// nullRows returns the block's bitmap, which lies in dst's own memory if the block leaves it out.
func (b *block) nullRows(dst *vector.Vector) vector.Bitmap {
	if b.Nulls != allNulls {
		return b.nulls
	}
	nulls := dst.OwnNulls(int(b.Rows))
	nulls.Invert(int(b.Rows))
	return nulls
}
