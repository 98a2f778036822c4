package codec

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// An encoding says what a block's body means. The numbers are stored, as are those of layouts and nullity.
type encoding uint8

const (
	framed  encoding = 0 // codes, which the header's frame turns into values
	coded   encoding = 1 // codes of dictionary entries
	plain   encoding = 2 // int64s, which are laid out as codes are; or an array of float64s or pairs
	singles encoding = 3 // an array of float32s
	text    encoding = 4 // an offset for each row and one for the end, then the bytes of strings or numerics
)

// A scheme is an encoding that stores values, for the blocks that neither a frame nor a dictionary can give codes.
type scheme struct {
	// encode takes a Flat vector of any class but int, and of any length. It returns nil if that does not suit it.
	encode func(v *vector.Vector) []byte
	// decode gives dst all the values. It takes a copy of the block, as a pointer would move that to the heap.
	decode func(b block, t types.Type, dst *vector.Vector) error
	// fetch sets one row of dst, which is Flat and of that class.
	fetch func(b *block, row int, class types.Class, dst *vector.Vector, at int) error
	// rowBits is the size of a row's own place in the body, or 0 if it has none. It only guides prefetching.
	rowBits func(types.Class) uint32
}

var schemes = [...]*scheme{plain: &plainScheme, singles: &singlesScheme, text: &textScheme}

// encodeUncoded uses the newest scheme that suits the values.
func encodeUncoded(v *vector.Vector) []byte {
	for e := len(schemes) - 1; ; e-- { // plain takes what the others leave
		if encoded := schemes[e].encode(v); encoded != nil {
			return encoded
		}
	}
}

func (b *block) decodeUncoded(t types.Type, dst *vector.Vector) error {
	err := schemes[b.Encoding].decode(*b, t, dst)
	dst.Nulls = b.nullRows(dst)
	return err
}
