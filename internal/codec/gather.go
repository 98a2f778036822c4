package codec

import (
	"encoding/binary"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Scattered rows each miss the cache, and a loop that does much for each has few misses under way at once. So the
// bytes of some rows are all prefetched before any is decoded.

// gatherRows is how many rows are prefetched at a time.
const gatherRows = 128

// A Gatherer fetches scattered rows from the blocks of a column that lie in one file. It holds their headers, so that
// fetching a row touches only that row's bytes. Gather is safe for concurrent use, also while other blocks are added.
type Gatherer struct {
	*Decoder
	file   []byte
	views  []view
	places []place // apart from the views, so as to stay in the cache
}

type view struct {
	block
	hasCodes bool
	codeBits uint8 // if they are an array
}

// A place says in which words of the file a block's rows lie. It only guides prefetching.
type place struct {
	body, nulls uint32 // nulls is 0 if there is no bitmap
	rowBits     uint32 // 0 if rows have no place of their own
}

// NewGatherer returns a Gatherer for so many blocks, none of which it has yet.
func NewGatherer(d *Decoder, file []byte, blocks int) *Gatherer {
	return &Gatherer{d, file, make([]view, blocks), make([]place, blocks)}
}

// Add says where in the file a block is.
func (g *Gatherer) Add(block, offset, length int) {
	v, p, class := &g.views[block], &g.places[block], g.Type.Class()
	v.view(g.file[offset:][:length])
	if p.body = uint32((offset + length - len(v.body)) / 8); v.Nulls == someNulls {
		p.nulls = uint32((offset + headerBytes) / 8)
	}
	switch v.hasCodes = v.Encoding == framed || v.Encoding == coded || class == types.IntClass; {
	case v.Layout == bitmap:
		p.rowBits = 1
	case v.Layout != array:
	case v.hasCodes:
		v.codeBits = uint8(8 * v.width())
		p.rowBits = uint32(v.codeBits)
	default:
		p.rowBits = schemes[v.Encoding].rowBits(class)
	}
}

// Gather makes dst a Flat vector of some rows, which may come in any order and whose blocks have been added. It decodes
// no other rows and borrows strings.
func (g *Gatherer) Gather(rows []uint32, dst *vector.Vector) error {
	dst.Reset(g.Type, len(rows))
	var buffer [gatherRows]uint64
	for at := 0; at < len(rows); at += gatherRows {
		some := rows[at:min(at+gatherRows, len(rows))]
		if len(some) > 2 {
			g.prefetch(some)
		}
		codes := buffer[:len(some)]
		mayBeNull, allCoded := fetchCodes(g.views, some, codes)
		if allCoded {
			g.setEntries(codes, dst, at)
		} else if err := g.setValues(g.views, some, codes, dst, at); err != nil {
			return err
		}
		if mayBeNull {
			for i, row := range some {
				if g.views[row/vector.BlockRows].isNull(int(row % vector.BlockRows)) {
					setNull(dst, at+i)
				}
			}
		}
	}
	return nil
}

func (g *Gatherer) prefetch(rows []uint32) {
	var words [2 * gatherRows]uint32
	n := 0
	for _, number := range rows {
		p, row := g.places[number/vector.BlockRows], number%vector.BlockRows
		words[n], words[n+1] = p.body+row*p.rowBits/64, p.nulls+row/64
		n += 1 + int(min(p.nulls, 1))
	}
	kernel.Prefetch(vector.Cast[uint64](g.file), words[:n])
}

// fetchCodes also reports whether any of the rows' blocks marks NULLs, and whether all of them use the dictionary.
func fetchCodes(blocks []view, rows []uint32, codes []uint64) (mayBeNull, allCoded bool) {
	var nulls nullity
	var uncoded encoding
	for i, number := range rows {
		b, row := &blocks[number/vector.BlockRows], int(number%vector.BlockRows)
		switch nulls, uncoded = nulls|b.Nulls, uncoded|(b.Encoding^coded); {
		case !b.hasCodes:
		case b.codeBits == 8:
			codes[i] = uint64(b.body[row])
		case b.codeBits == 16:
			codes[i] = uint64(binary.LittleEndian.Uint16(b.body[2*row : 2*row+2]))
		case b.codeBits == 32:
			codes[i] = uint64(binary.LittleEndian.Uint32(b.body[4*row : 4*row+4]))
		default:
			codes[i] = b.code(row)
		}
	}
	return nulls != noNulls, uncoded == 0
}

// setEntries writes the dictionary's entries for some codes to dst, from row at.
func (d *Decoder) setEntries(codes []uint64, dst *vector.Vector, at int) {
	switch d.Type.Class() {
	case types.StringClass:
		pick(dst.Strings[at:], d.dict.Strings, codes)
	case types.PairClass:
		pick(dst.Pairs[at:], d.dict.Pairs, codes)
	default:
		pick(dst.Floats[at:], d.dict.Floats, codes)
	}
	if d.dict.Nulls != nil {
		for i, code := range codes {
			if d.dict.Nulls.Get(int(code)) {
				setNull(dst, at+i)
			}
		}
	}
}

func pick[T any](dst, entries []T, codes []uint64) {
	for i, code := range codes {
		dst[i] = entries[code]
	}
}

func (d *Decoder) setValues(blocks []view, rows []uint32, codes []uint64, dst *vector.Vector, at int) error {
	class := d.Type.Class()
	if class == types.IntClass {
		for i, number := range rows {
			b := &blocks[number/vector.BlockRows]
			dst.Ints[at+i] = b.Base + int64(codes[i])*b.Step
		}
		return nil
	}
	for i, number := range rows {
		switch b, code := &blocks[number/vector.BlockRows], codes[i]; {
		case b.Encoding == coded:
			d.setEntries(codes[i:i+1], dst, at+i)
		case b.Encoding == framed && class == types.FloatClass:
			dst.Floats[at+i] = floatOf(b.Base+int64(code)*b.Step, powerOfTen(b.Exp), d.Type.Kind)
		case b.Encoding == framed:
			dst.Decimals[at+i] = numeric.New(b.Base+int64(code)*b.Step, int(b.Exp))
		default:
			if err := schemes[b.Encoding].fetch(&b.block, int(number%vector.BlockRows), class, dst, at+i); err != nil {
				return err
			}
		}
	}
	return nil
}

// setNull also drops the string that lay there, which may point into a file that is no longer mapped.
func setNull(dst *vector.Vector, at int) {
	if dst.SetNull(at); dst.Type.Class() == types.StringClass {
		dst.Strings[at] = ""
	}
}
