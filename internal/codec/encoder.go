package codec

import (
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Encoder encodes one column, a block at a time. It is for one goroutine at a time.
type Encoder struct {
	typ        types.Type
	blocks     [][]byte
	blockBytes int64
	bounds     bounds
	dict       *dictionary // nil if the type has none, or it was given up

	// The rows of the unfinished block are in one of these two.
	waitingCodes  []uint32
	waitingValues *vector.Vector

	// Scratch.
	piece, flat, filled vector.Vector
	digits              []int64
}

// A Column is an encoded column.
type Column struct {
	Blocks     [][]byte      // all but the last have vector.BlockRows rows
	Dictionary []byte        // empty if no block needs one
	Bounds     *vector.Batch // a row for each block: no value is below its first column or above its second
}

// NewEncoder returns an encoder for values of the given type.
func NewEncoder(t types.Type) *Encoder {
	return &Encoder{
		typ:           t,
		bounds:        bounds{vector.New(t), vector.New(t)},
		dict:          newDictionary(t),
		waitingValues: vector.New(t),
	}
}

// Bytes returns roughly how much memory the values take, apart from an inherited dictionary.
func (e *Encoder) Bytes() int64 {
	total := e.blockBytes + e.waitingValues.Bytes()
	if e.dict != nil {
		total += e.dict.entries.Bytes() - e.dict.inheritedBytes
	}
	return total
}

// Append adds the rows of v, which may have any length and form. It keeps nothing that v borrows.
func (e *Encoder) Append(v *vector.Vector) {
	for from := 0; from < v.Len; from += e.piece.Len {
		waiting := len(e.waitingCodes) + e.waitingValues.Len
		e.piece.Slice(v, from, min(v.Len, from+vector.BlockRows-waiting))
		switch {
		case e.dict != nil && e.typ.Class() != types.FloatClass: // floats try a frame first
			e.appendCodes(&e.piece)
		case e.piece.Len == vector.BlockRows:
			e.encodeValues(e.piece.Flat(&e.flat))
		default:
			e.waitingValues.Append(&e.piece)
		}
		if waiting+e.piece.Len == vector.BlockRows {
			if e.finishBlock(); e.dict != nil && e.dict.hopeless() {
				e.dropDictionary()
			}
		}
	}
}

// Finish returns the encoded column. No rows may be appended afterwards.
func (e *Encoder) Finish() Column {
	e.finishBlock()
	var dictionary []byte
	switch {
	case e.dict == nil || e.dict.rows == 0:
	case e.dict.inheritedInVain():
		return e.disinherited().Finish()
	case e.dict.pays():
		dictionary = e.dict.stored()
	default:
		e.dropDictionary()
	}
	bounds := &vector.Batch{Len: len(e.blocks), Cols: []*vector.Vector{e.bounds.lowest, e.bounds.highest}}
	return Column{e.blocks, dictionary, bounds}
}

func (e *Encoder) finishBlock() {
	if e.waitingValues.Len > 0 {
		e.encodeValues(e.waitingValues)
		e.waitingValues.Reset(e.typ, 0)
	}
	if len(e.waitingCodes) > 0 {
		e.encodeCodes(e.waitingCodes)
		e.waitingCodes = e.waitingCodes[:0]
	}
}

func (e *Encoder) addBlock(encoded []byte) {
	e.blocks = append(e.blocks, encoded)
	e.blockBytes += int64(len(encoded))
}

func (e *Encoder) appendCodes(v *vector.Vector) {
	waiting := len(e.waitingCodes)
	e.waitingCodes = append(e.waitingCodes, make([]uint32, v.Len)...)
	e.dict.encode(e.waitingCodes[waiting:], v)
}

func (e *Encoder) encodeCodes(codes []uint32) {
	_, highest := kernel.MinMax(codes)
	e.digits = vector.Resize(e.digits, len(codes))
	kernel.Unpack(e.digits, codes, 0, 1)
	e.addBlock(layOut(header{Encoding: coded, Step: 1, MaxCode: uint64(highest)}, e.digits, nil))
	e.bounds.addValues(e.dict.outermost(codes, int(highest)+1))
}

// encodeValues encodes a block from a Flat vector, or leaves its codes waiting.
func (e *Encoder) encodeValues(v *vector.Vector) {
	switch class := e.typ.Class(); {
	case class == types.IntClass:
		e.encodeInts(withoutNulls[int64](v, &e.filled), v.Nulls)
	case class == types.FloatClass && e.frameFloats(v), class == types.DecimalClass && e.frameDecimals(v):
	case e.dict != nil:
		e.appendCodes(v)
	default:
		e.addBlock(encodeUncoded(v))
		e.bounds.addValues(v)
	}
}

func (e *Encoder) encodeInts(xs []int64, nulls vector.Bitmap) {
	lowest, highest := kernel.MinMaxInt(xs)
	h, ok := frameOf(xs, lowest, highest)
	if !ok || h.width() == 8 {
		e.addBlock(layOut(unframed, xs, nulls))
		vector.Push(e.bounds.lowest, lowest)
		vector.Push(e.bounds.highest, highest)
		return
	}
	if e.typ.Kind == types.Bool && h.MaxCode == 1 {
		h.Layout = bitmap
	}
	e.addFramed(h, xs, nulls)
}

func (e *Encoder) frameFloats(v *vector.Vector) bool {
	e.digits = vector.Resize(e.digits, v.Len)
	exp, ok := floatDigits(e.digits, withoutNulls[float64](v, &e.filled), e.typ.Kind)
	return ok && e.frameDigits(exp, 4, v.Nulls)
}

func (e *Encoder) frameDecimals(v *vector.Vector) bool {
	e.digits = vector.Resize(e.digits, v.Len)
	scale, ok := decimalDigits(e.digits, withoutNulls[numeric.Decimal](v, &e.filled))
	return ok && e.frameDigits(scale, 8, v.Nulls)
}

// frameDigits encodes e.digits as a block, if codes of at most maxWidth bytes can hold them.
func (e *Encoder) frameDigits(exp uint8, maxWidth int, nulls vector.Bitmap) bool {
	lowest, highest := kernel.MinMaxInt(e.digits)
	h, ok := frameOf(e.digits, lowest, highest)
	if !ok || h.width() > maxWidth {
		return false
	}
	h.Exp = exp
	e.addFramed(h, e.digits, nulls)
	return true
}

func (e *Encoder) addFramed(h header, xs []int64, nulls vector.Bitmap) {
	e.addBlock(layOut(h, xs, nulls))
	if nulls.Count() == len(xs) {
		e.bounds.addUnknown()
	} else {
		e.bounds.addFrame(&h)
	}
}

// dropDictionary rewrites the blocks that use the dictionary so that they hold their values.
func (e *Encoder) dropDictionary() {
	for i, old := range e.blocks {
		if b := viewBlock(old); b.Encoding == coded {
			var v vector.Vector
			v.SetDict(int(b.Rows), b.codes(&v), e.dict.entries)
			e.blocks[i] = encodeUncoded(v.Flat(&e.flat))
			e.blockBytes += int64(len(e.blocks[i]) - len(old))
		}
	}
	e.dict = nil
}
