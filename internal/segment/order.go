package segment

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// An Order lists the row numbers by ascending digest. The digests themselves are not stored: equal slices
// of their range are buckets, and a directory gives the position at which each bucket starts.
type Order struct {
	lowest, highest int64
	shift           int      // a digest is in bucket (digest-lowest)>>shift
	starts          []uint32 // one per bucket, then the number of rows
	width           int      // bits per row number
	packed          []byte   // the flags follow, so that any row number is one 8-byte load
	distinct        bool     // no two rows have the same digest
}

const (
	orderHeadBytes = 16 // the lowest and highest digest
	orderFlagBytes = 8
	bucketRowsLog  = 5 // about 32 rows to a bucket: the directory costs a bit per row, a search about three probes
)

// shapeOrder derives the shape of an order from what the file records of it.
func shapeOrder(rows int, lowest, highest int64) (o *Order, buckets int) {
	o = &Order{lowest: lowest, highest: highest, width: bits.Len(uint(max(rows, 1) - 1))}
	o.shift = max(0, bits.Len64(uint64(highest-lowest))-max(0, o.width-bucketRowsLog))
	return o, o.bucket(highest) + 1
}

// bytes returns the length of an order's section.
func (o *Order) bytes(rows, buckets int) int {
	return orderHeadBytes + 4*(buckets+1) + (rows*o.width+7)/8 + orderFlagBytes
}

// attach points o at the arrays in its section.
func (o *Order) attach(encoded []byte, buckets int) {
	o.starts = vector.Cast[uint32](encoded[orderHeadBytes:])[:buckets+1]
	o.packed = encoded[orderHeadBytes+4*len(o.starts):]
	o.distinct = encoded[len(encoded)-orderFlagBytes] == 1
}

func (o *Order) bucket(digest int64) int { return int((digest - o.lowest) >> o.shift) }

// Row returns the number of the row at a position.
func (o *Order) Row(position int) uint32 {
	bit := position * o.width
	return uint32(binary.LittleEndian.Uint64(o.packed[bit/8:])>>(bit%8)) & (1<<o.width - 1)
}

// encodeOrder returns an order, and the section that it lies in.
func encodeOrder(digests []int64) (*Order, []byte) {
	var lowest, highest int64
	if len(digests) > 0 {
		lowest, highest = slices.Min(digests), slices.Max(digests)
	}
	o, buckets := shapeOrder(len(digests), lowest, highest)
	encoded := make([]byte, o.bytes(len(digests), buckets))
	binary.LittleEndian.PutUint64(encoded, uint64(lowest))
	binary.LittleEndian.PutUint64(encoded[8:], uint64(highest))
	o.attach(encoded, buckets)

	for _, digest := range digests {
		o.starts[o.bucket(digest)+1]++
	}
	for i := range buckets {
		o.starts[i+1] += o.starts[i]
	}
	var pending uint64 // the bits of the byte that the next row number starts in
	items := sortByDigest(digests, lowest, highest)
	for position, item := range items {
		bit := position * o.width
		pending |= item % MaxRows << (bit % 8)
		binary.LittleEndian.PutUint64(o.packed[bit/8:], pending)
		pending >>= (bit%8 + o.width) &^ 7
	}
	if o.distinct = allDiffer(items, digests); o.distinct {
		encoded[len(encoded)-orderFlagBytes] = 1
	}
	return o, encoded
}

// allDiffer reports whether sorted items all have different digests.
func allDiffer(items []uint64, digests []int64) bool {
	for i := 1; i < len(items); i++ {
		if a, b := items[i-1], items[i]; a>>rowBits == b>>rowBits && digests[a%MaxRows] == digests[b%MaxRows] {
			return false
		}
	}
	return true
}

// sortByDigest returns items whose low rowBits are the row numbers in digest order; ties keep their order.
// The bits above are the digest's first ones. Digests are uniform, so one radix pass cuts the items into parts
// that fit in cache, and a second pass over each leaves only short runs to sort.
func sortByDigest(digests []int64, lowest, highest int64) []uint64 {
	unused := bits.LeadingZeros64(uint64(highest - lowest))
	itemOf := func(row int) uint64 { return uint64(digests[row]-lowest)<<unused&^(MaxRows-1) | uint64(row) }
	const partBits = 8
	var next [1 << partBits]uint32
	for row := range digests {
		next[itemOf(row)>>(64-partBits)]++
	}
	countsToStarts(next[:])
	items := make([]uint64, len(digests))
	for row := range digests {
		item := itemOf(row)
		items[next[item>>(64-partBits)]] = item
		next[item>>(64-partBits)]++
	}

	var unsorted []uint64
	var starts []uint32
	from := uint32(0)
	for _, to := range next {
		part := items[from:to]
		from = to
		digitBits := bits.Len(uint(len(part)))
		digit := func(item uint64) uint64 { return item << partBits >> (64 - digitBits) }
		unsorted, starts = append(unsorted[:0], part...), append(starts[:0], make([]uint32, 1<<digitBits)...)
		for _, item := range unsorted {
			starts[digit(item)]++
		}
		countsToStarts(starts)
		for _, item := range unsorted {
			part[starts[digit(item)]] = item
			starts[digit(item)]++
		}
		finishSorting(part, digests)
	}
	return items
}

func countsToStarts(counts []uint32) {
	total := uint32(0)
	for i, count := range counts {
		counts[i], total = total, total+count
	}
}

// finishSorting sorts items that are nearly in order, by insertion until that proves slow.
func finishSorting(items []uint64, digests []int64) {
	compare := func(a, b uint64) int {
		return cmp.Or(cmp.Compare(digests[a%MaxRows], digests[b%MaxRows]), cmp.Compare(a, b))
	}
	moves := 0
	for i, item := range items {
		for ; i > 0; i-- {
			before := items[i-1]
			if before>>rowBits < item>>rowBits || before>>rowBits == item>>rowBits && compare(before, item) < 0 {
				break
			}
			items[i] = before
			moves++
		}
		if items[i] = item; moves > 8*len(items) {
			slices.SortFunc(items, compare)
			return
		}
	}
}

func (s *Segment) loadOrder(at section) (*Order, error) {
	encoded, err := s.checked(at)
	if err != nil || len(encoded) == 0 {
		return nil, err
	}
	if encoded = s.lasting(at); s.isEvictable() {
		s.charge(len(encoded))
	}
	if len(encoded) >= orderHeadBytes {
		ends := vector.Cast[int64](encoded)
		if o, buckets := shapeOrder(s.rows, ends[0], ends[1]); len(encoded) == o.bytes(s.rows, buckets) {
			o.attach(encoded, buckets)
			return o, nil
		}
	}
	return nil, sqlerr.Corrupt(s.name, "its digest order does not fit %d rows", s.rows)
}
