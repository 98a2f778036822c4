package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// A layout says how a block's codes are arranged.
type layout uint8

const (
	array     layout = 0 // one per row, at the narrowest width that holds MaxCode
	bitmap    layout = 1 // one bit per row
	repeats   layout = 2 // runs of equal codes
	sequences layout = 3 // runs of codes that rise by one
)

const (
	runBytes = 8 + 2 // a run is stored as its first code and the row after its last

	// Runs must be expanded before use, so they have to be this many times smaller than the alternative.
	runAdvantage = 8
)

// layOut encodes xs as codes in the header's frame. A layout that the header already names is the alternative
// to runs.
func layOut(h header, xs []int64, nulls vector.Bitmap) []byte {
	size := len(xs) * h.width()
	if h.Layout == bitmap {
		size = 8 * vector.Words(len(xs))
	}
	limit := size / (runBytes * runAdvantage)
	if runs := countRuns(xs, 0, limit); runs <= limit {
		h.Layout = repeats
		return layOutRuns(h, xs, nulls, runs, 0)
	}
	if runs := countRuns(xs, h.Step, limit); runs <= limit {
		h.Layout = sequences
		return layOutRuns(h, xs, nulls, runs, h.Step)
	}
	encoded, body := newBlock(h, len(xs), nulls, size)
	switch width := h.width(); {
	case h.Layout == bitmap:
		packBits(vector.Cast[uint64](body), xs)
	case width == 1:
		pack(body, xs, &h)
	case width == 2:
		pack(vector.Cast[uint16](body), xs, &h)
	case width == 4:
		pack(vector.Cast[uint32](body), xs, &h)
	case width == 8:
		pack(vector.Cast[uint64](body), xs, &h)
	}
	return encoded
}

func packBits(words []uint64, xs []int64) {
	for w := range words {
		var word uint64
		for i, x := range xs[64*w : min(64*w+64, len(xs))] {
			word |= uint64(x) << (i & 63)
		}
		words[w] = word
	}
}

// countRuns counts the runs in which each value is stride above the last. It stops once past the limit.
func countRuns(xs []int64, stride int64, limit int) int {
	runs := 1
	for i := 1; i < len(xs) && runs <= limit; i++ {
		if xs[i]-xs[i-1] != stride {
			runs++
		}
	}
	return runs
}

func layOutRuns(h header, xs []int64, nulls vector.Bitmap, runs int, stride int64) []byte {
	encoded, body := newBlock(h, len(xs), nulls, runs*runBytes)
	firsts, ends := viewRuns(body)
	d, run := newDivider(uint64(h.Step)), -1
	for i, x := range xs {
		if i == 0 || x-xs[i-1] != stride {
			run++
			firsts[run] = d.divide(uint64(x - h.Base))
		}
		ends[run] = uint16(i + 1)
	}
	return encoded
}

func viewRuns(body []byte) (firsts []uint64, ends []uint16) {
	runs := len(body) / runBytes
	return vector.Cast[uint64](body)[:runs], vector.Cast[uint16](body[8*runs:])
}

// counting is the codes of a block that is one sequence, as serial keys are, so that it needs no expanding.
var counting = func() (codes [vector.BlockRows]uint16) {
	for i := range codes {
		codes[i] = uint16(i)
	}
	return codes
}()

// codes returns the block's codes as an array, which lies in dst's own memory if the block has another layout.
func (b *block) codes(dst *vector.Vector) vector.Codes {
	width, rows := b.width(), int(b.Rows)
	switch {
	case b.Layout == array:
		return vector.Codes{Width: width, Raw: b.body}
	case b.Layout == sequences && b.Encoding == framed && width == 2 && len(b.body) == runBytes:
		return vector.CodesOf(counting[:rows])
	}
	codes := dst.OwnCodes(width, rows)
	switch {
	case b.Layout == bitmap:
		kernel.ExpandBits(codes.Raw, vector.Cast[uint64](b.body))
	case width == 1:
		expandRuns(codes.Raw, b)
	case width == 2:
		expandRuns(vector.Cast[uint16](codes.Raw), b)
	case width == 4:
		expandRuns(vector.Cast[uint32](codes.Raw), b)
	default:
		expandRuns(vector.Cast[uint64](codes.Raw), b)
	}
	return codes
}

func expandRuns[C kernel.Code](codes []C, b *block) {
	firsts, ends := viewRuns(b.body)
	var start uint16
	for i, end := range ends {
		run, first := codes[start:end], C(firsts[i])
		start = end
		if b.Layout == sequences {
			for j := range run {
				run[j] = first + C(j)
			}
			continue
		}
		// Whole stretches of 32 bytes, of which the last runs over into the next run or the slack of OwnCodes.
		pattern := uint64(first) * (math.MaxUint64 / uint64(^C(0)))
		for rest, left := vector.Cast[byte](run[:cap(run)]), len(vector.Cast[byte](run)); left > 0; rest, left = rest[32:], left-32 {
			stretch := (*[32]byte)(rest)
			binary.LittleEndian.PutUint64(stretch[0:], pattern)
			binary.LittleEndian.PutUint64(stretch[8:], pattern)
			binary.LittleEndian.PutUint64(stretch[16:], pattern)
			binary.LittleEndian.PutUint64(stretch[24:], pattern)
		}
	}
}

// code returns one row's code, in any layout.
func (b *block) code(row int) uint64 {
	switch b.Layout {
	case array:
		return vector.Codes{Width: b.width(), Raw: b.body}.At(row)
	case bitmap:
		return uint64(b.body[row/8] >> (row % 8) & 1)
	}
	firsts, ends := viewRuns(b.body)
	run, _ := slices.BinarySearch(ends, uint16(row+1))
	switch {
	case b.Layout == repeats:
		return firsts[run]
	case run > 0:
		row -= int(ends[run-1])
	}
	return firsts[run] + uint64(row)
}
