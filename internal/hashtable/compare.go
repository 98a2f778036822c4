package hashtable

import (
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A table with more keys than this has their strings prefetched.
const cachedStrings = 1 << 11

// keepSame splits rows by whether the column equals the stored key that ids names.
func keepSame(col, stored *vector.Vector, ids, rows, different []uint32) (_, _ []uint32) {
	if col.Nulls == nil && stored.Nulls == nil {
		return keepEqual(col, stored, ids, rows, different)
	}
	// The rows without NULLs move to the front, and those with two follow whatever remains of them.
	present, kept := 0, 0
	for _, row := range rows {
		switch null := col.IsNull(int(row)); {
		case null != stored.IsNull(int(ids[row])):
			different = append(different, row)
			continue
		case null:
			rows[kept] = row
		default:
			rows[kept] = rows[present]
			rows[present] = row
			present++
		}
		kept++
	}
	same, different := keepEqual(col, stored, ids, rows[:present], different)
	return append(same, rows[present:kept]...), different
}

// keepEqual is keepSame for rows without NULLs.
func keepEqual(col, stored *vector.Vector, ids, rows, different []uint32) (_, _ []uint32) {
	var order func(i, j int) int
	same, step, prefetching := rows[:0], vector.BlockRows, stored.Len > cachedStrings && stored.Type.Class() == types.StringClass
	if prefetching {
		step = prefetchedStrings
	}
	for some := range slices.Chunk(rows, step) {
		if prefetching {
			var candidates [prefetchedStrings]uint32
			gather(candidates[:], ids, some)
			kernel.PrefetchStrings(stored.Strings, candidates[:len(some)])
			kernel.PrefetchStrings(col.Strings, some)
		}
		for {
			n := identicalRows(col, stored, ids, some)
			if same = append(same, some[:n]...); n == len(some) {
				break
			}
			if order == nil {
				order = vector.Orderer(col, stored)
			}
			if row := some[n]; order(int(row), int(ids[row])) == 0 {
				same = append(same, row)
			} else {
				different = append(different, row)
			}
			some = some[n+1:]
		}
	}
	return same, different
}

// identicalRows returns how many rows, from the first, are held just as their stored keys are. That is usually all.
func identicalRows(col, stored *vector.Vector, ids, rows []uint32) int {
	switch col.Type.Class() {
	case types.IntClass:
		return countIdentical(col.Ints, stored.Ints, ids, rows)
	case types.FloatClass:
		return countIdentical(col.Floats, stored.Floats, ids, rows)
	case types.StringClass:
		return countIdenticalStrings(col.Strings, stored.Strings, ids, rows)
	case types.PairClass:
		return countIdentical(col.Pairs, stored.Pairs, ids, rows)
	}
	return countIdentical(col.Decimals, stored.Decimals, ids, rows)
}

func countIdentical[T comparable](values, stored []T, ids, rows []uint32) int {
	for i, row := range rows {
		if values[row] != stored[ids[row]] {
			return i
		}
	}
	return len(rows)
}
