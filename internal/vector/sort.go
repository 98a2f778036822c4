package vector

import (
	"encoding/binary"
	"math/bits"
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
func SortedRows(b *Batch, keys []SortKey) []uint32 { return SortedRowsUntil(nil, b, keys) }

// SortedRowsUntil is SortedRows, but leaves the rows in any order once done is closed.
func SortedRowsUntil(done <-chan struct{}, b *Batch, keys []SortKey) []uint32 {
	return (&Sorter{done: done}).Sort(b, keys)
}

const (
	smallSort = 40 // rows that are quicker to insert than to count
	maxWords  = 16 // of a string that are ranked before comparisons take over, which bounds the recursion
)

// A Sorter keeps its memory from one sort to the next. Its zero value is ready.
type Sorter struct {
	batch             *Batch
	rows, spareRows   []uint32
	ranks, spareRanks []uint64
	done              <-chan struct{}
}

// Sort is SortedRows, whose result is valid until the next call.
//
// It sorts by 64 bits of the first key, with a radix sort, and then each run of ties by what follows.
func (s *Sorter) Sort(b *Batch, keys []SortKey) []uint32 {
	s.batch, s.rows, s.spareRows = withKeys(b, keys), Sequence(s.rows, b.Len), Resize(s.spareRows, b.Len)
	s.ranks, s.spareRanks = Resize(s.ranks, b.Len), Resize(s.spareRanks, b.Len)
	s.sort(0, b.Len, keys)
	return s.rows
}

func (s *Sorter) stopped() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *Sorter) sort(from, to int, keys []SortKey) {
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
func (s *Sorter) splitNulls(from, to int, nulls Bitmap, nullsFirst bool) int {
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
func (s *Sorter) sortValues(from, to int, keys []SortKey, word int) {
	v := s.batch.Cols[keys[0].Column]
	if word == maxWords || word > 0 && v.Type.Class() == types.DecimalClass {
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
			rest := v.Strings[row][min(7*word, len(v.Strings[row])):]
			ranks[i], more = stringRank(rest), more || len(rest) > 7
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

// radixSort orders rows by their ranks. It counts by only so many leading bytes that few rows are likely to tie in
// them, and then sorts those that do.
func (s *Sorter) radixSort(from, to int) {
	ranks, rows := s.ranks[from:to], s.rows[from:to]
	if len(ranks) <= smallSort {
		insertionSort(ranks, rows)
		return
	}
	if slices.IsSorted(ranks) {
		return
	}
	least, greatest := ranks[0], ranks[0]
	for _, r := range ranks {
		least, greatest = min(least, r), max(greatest, r)
	}
	width := bits.Len64(greatest - least)
	ignored := max(width-(bits.Len(uint(len(ranks)))+9)&^7, 0)
	nextRanks, nextRows := s.spareRanks[from:to], s.spareRows[from:to]
	for shift := ignored; shift < width && !s.stopped(); shift += 8 {
		if distribute(nextRanks, nextRows, ranks, rows, least, uint(shift)) {
			ranks, rows, nextRanks, nextRows = nextRanks, nextRows, ranks, rows
		}
	}
	copy(s.ranks[from:], ranks)
	copy(s.rows[from:], rows)
	if ignored == 0 || s.stopped() {
		return
	}
	for start := from; start < to; {
		end, leading := start+1, (s.ranks[start]-least)>>(ignored&63)
		for end < to && (s.ranks[end]-least)>>(ignored&63) == leading {
			end++
		}
		if end-start > 1 {
			s.radixSort(start, end)
		}
		start = end
	}
}

// distribute copies rows in the order of one byte of their ranks, unless all have the same.
func distribute(toRanks []uint64, toRows []uint32, ranks []uint64, rows []uint32, least uint64, shift uint) (copied bool) {
	var starts [256]uint32
	for _, r := range ranks {
		starts[byte((r-least)>>(shift&63))]++
	}
	total := uint32(0)
	for digit, n := range &starts {
		if int(n) == len(ranks) {
			return false
		}
		starts[digit], total = total, total+n
	}
	rows, toRows = rows[:len(ranks)], toRows[:len(toRanks)]
	for i, r := range ranks {
		digit := byte((r - least) >> (shift & 63))
		at := starts[digit]
		toRanks[at], toRows[at], starts[digit] = r, rows[i], at+1
	}
	return true
}

func insertionSort(ranks []uint64, rows []uint32) {
	rows = rows[:len(ranks)]
	for i := 1; i < len(ranks); i++ {
		r, row, at := ranks[i], rows[i], i
		for ; at > 0 && ranks[at-1] > r; at-- {
			ranks[at], rows[at] = ranks[at-1], rows[at-1]
		}
		ranks[at], rows[at] = r, row
	}
}

// stringRank is seven bytes and how many of them there are, so that a prefix sorts first.
func stringRank(s string) (rank uint64) {
	if len(s) > 7 {
		return binary.BigEndian.Uint64([]byte(s[:8]))&^0xFF | 7
	}
	for i, c := range []byte(s) {
		rank |= uint64(c) << ((56 - 8*i) & 63)
	}
	return rank | uint64(len(s))
}
