package vector

import (
	"encoding/binary"
	"slices"

	"github.com/millrace-db/millrace/internal/types"
)

// A SortKey is one term of an ORDER BY over a batch.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// Compare orders row i of a and row j of b, NULLs included.
func (k SortKey) Compare(a *Vector, i int, b *Vector, j int) int {
	aNull, bNull := a.IsNull(i), b.IsNull(j)
	switch {
	case aNull && bNull:
		return 0
	case aNull != bNull && aNull == k.NullsFirst:
		return -1
	case aNull != bNull:
		return 1
	case k.Descending:
		return Compare(b, j, a, i)
	}
	return Compare(a, i, b, j)
}

// CompareRows orders row i of a and row j of b by the keys.
func CompareRows(keys []SortKey, a *Batch, i int, b *Batch, j int) int {
	for _, k := range keys {
		if c := k.Compare(a.Cols[k.Column], i, b.Cols[k.Column], j); c != 0 {
			return c
		}
	}
	return 0
}

// Sequence returns 0, 1, ... n-1, in the memory of rows if it fits.
func Sequence(rows []uint32, n int) []uint32 {
	rows = Resize(rows, n)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

// SortedRows returns the row numbers of a Flat batch in the order of the keys. Ties keep their order.
//
// It sorts by 64 bits of the first key, with a radix sort, and then each run of ties by what follows.
func SortedRows(b *Batch, keys []SortKey) []uint32 { return SortedRowsUntil(nil, b, keys) }

// SortedRowsUntil is SortedRows, but leaves the rows in any order once done is closed.
func SortedRowsUntil(done <-chan struct{}, b *Batch, keys []SortKey) []uint32 {
	s := &sorter{done: done, batch: withKeys(b, keys), rows: Sequence(nil, b.Len), spareRows: make([]uint32, b.Len)}
	if b.Len > smallSort {
		s.ranks, s.spareRanks = make([]uint64, b.Len), make([]uint64, b.Len)
	}
	s.sort(0, b.Len, keys)
	return s.rows
}

const (
	smallSort = 48 // rows that are quicker to compare than to count
	maxWords  = 16 // of a string that are ranked before comparisons take over, which bounds the recursion
)

type sorter struct {
	batch             *Batch
	rows, spareRows   []uint32
	ranks, spareRanks []uint64
	done              <-chan struct{}
}

func (s *sorter) stopped() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *sorter) sort(from, to int, keys []SortKey) {
	if len(keys) == 0 || to-from < 2 {
		return
	}
	if v := s.batch.Cols[keys[0].Column]; v.Nulls != nil {
		middle := s.splitNulls(from, to, v.Nulls, keys[0].NullsFirst)
		if keys[0].NullsFirst {
			s.sort(from, middle, keys[1:])
			from = middle
		} else {
			s.sort(middle, to, keys[1:])
			to = middle
		}
	}
	s.sortValues(from, to, keys, 0)
}

// splitNulls moves the NULLs to one end and returns the boundary.
func (s *sorter) splitNulls(from, to int, nulls Bitmap, nullsFirst bool) int {
	middle, later := from, s.spareRows[:0]
	for _, row := range s.rows[from:to] {
		if nulls.Get(int(row)) == nullsFirst {
			s.rows[middle] = row
			middle++
		} else {
			later = append(later, row)
		}
	}
	copy(s.rows[middle:], later)
	return middle
}

// sortValues sorts rows whose first key is not NULL and agrees in all words before the given one.
func (s *sorter) sortValues(from, to int, keys []SortKey, word int) {
	v := s.batch.Cols[keys[0].Column]
	if to-from <= smallSort || word == maxWords || word > 0 && v.Type.Class() == types.DecimalClass {
		slices.SortStableFunc(s.rows[from:to], func(i, j uint32) int {
			return CompareRows(keys, s.batch, int(i), s.batch, int(j))
		})
		return
	}
	ranks := s.ranks[from:to]
	more := rank(ranks, v, s.rows[from:to], word)
	if keys[0].Descending {
		for i := range ranks {
			ranks[i] = ^ranks[i]
		}
	}
	s.radixSort(from, to)
	for start := from; start < to && (more || len(keys) > 1) && (s.done == nil || !s.stopped()); {
		end := start + 1
		for end < to && s.ranks[end] == s.ranks[start] {
			end++
		}
		if more && end-start > 1 {
			s.sortValues(start, end, keys, word+1)
		} else {
			s.sort(start, end, keys[1:])
		}
		start = end
	}
}

// rank writes one word of each row's value, as a number that sorts like it, and reports whether rows with
// equal ranks may still differ.
func rank(ranks []uint64, v *Vector, rows []uint32, word int) (more bool) {
	switch v.Type.Class() {
	case types.IntClass:
		for i, row := range rows {
			ranks[i] = uint64(v.Ints[row]) ^ 1<<63
		}
	case types.FloatClass:
		for i, row := range rows {
			ranks[i] = FloatRank(v.Floats[row])
		}
	case types.StringClass:
		for i, row := range rows {
			// Seven bytes and how many of them there are, so that a prefix sorts first.
			var bytes [8]byte
			rest := v.Strings[row][min(7*word, len(v.Strings[row])):]
			bytes[7] = byte(copy(bytes[:7], rest))
			ranks[i], more = binary.BigEndian.Uint64(bytes[:]), more || len(rest) > 7
		}
	case types.PairClass:
		for i, row := range rows {
			p := pairRank(v.Type, v.Pairs[row])
			ranks[i] = [2]uint64{p.Hi, p.Lo}[word]
		}
		return word == 0
	case types.DecimalClass:
		for i, row := range rows {
			ranks[i] = FloatRank(v.Decimals[row].Float64())
		}
		return true
	}
	return more
}

// radixSort orders rows by their ranks, a byte at a time, passing over bytes that all ranks share.
func (s *sorter) radixSort(from, to int) {
	ranks, rows := s.ranks[from:to], s.rows[from:to]
	if slices.IsSorted(ranks) {
		return
	}
	nextRanks, nextRows := s.spareRanks[from:to], s.spareRows[from:to]
	var differing uint64
	for _, r := range ranks {
		differing |= r ^ ranks[0]
	}
	for shift := 0; shift < 64 && !s.stopped(); shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var starts [256]int
		for _, r := range ranks {
			starts[byte(r>>shift)]++
		}
		total := 0
		for digit, n := range starts {
			starts[digit], total = total, total+n
		}
		for i, r := range ranks {
			at := &starts[byte(r>>shift)]
			nextRanks[*at], nextRows[*at] = r, rows[i]
			*at++
		}
		ranks, rows, nextRanks, nextRows = nextRanks, nextRows, ranks, rows
	}
	copy(s.ranks[from:], ranks)
	copy(s.rows[from:], rows)
}
