package kernel

// The kernels here add row i to the entry ids[i] of a table, and panic if there is no such entry.

// A Total is a wrapping sum and the number of its terms.
type Total struct{ Sum, Count int64 }

// A FloatTotal is a sum and the number of its terms, which is a float so that one instruction adds to both.
type FloatTotal struct{ Sum, Count float64 }

// scatterHead returns how many rows the assembly is offered. It stops short of an id that is out of range.
func scatterHead[T any](table []T, ids []uint32) (n int, last uint32) {
	if len(table) == 0 {
		return 0, 0
	}
	return head(len(ids)), uint32(len(table) - 1)
}

// CountBy counts the rows of each entry.
func CountBy(counts []int64, ids []uint32) {
	n, last := scatterHead(counts, ids)
	if n > 0 {
		n -= countByAVX2(&counts[0], &ids[0], n, last)
	}
	for _, id := range ids[n:] {
		counts[id]++
	}
}

// SumBy adds base + codes[i]*step to each row's total.
func SumBy[T Code](totals []Total, ids []uint32, codes []T, base, step int64) {
	codes = fit(codes, len(ids))
	n, last := scatterHead(totals, ids)
	if n > 0 {
		n -= sumByAVX2(&totals[0].Sum, &ids[0], bytesOf(codes), n, widthOf(codes), base, step, last)
	}
	for i := n; i < len(ids); i++ {
		t := &totals[ids[i]]
		t.Sum += base + int64(codes[i])*step
		t.Count++
	}
}

// SumFloatBy adds xs[i] to each row's total, in the order of the rows.
func SumFloatBy(totals []FloatTotal, ids []uint32, xs []float64) {
	xs = fit(xs, len(ids))
	n, last := scatterHead(totals, ids)
	if n > 0 {
		n -= sumFloatByAVX2(&totals[0].Sum, &ids[0], &xs[0], n, last)
	}
	for i := n; i < len(ids); i++ {
		t := &totals[ids[i]]
		t.Sum += xs[i]
		t.Count++
	}
}

// MaxBy raises each row's entry to base + codes[i]*step, wrapping. It is quickest if few rows raise anything.
func MaxBy[T Code](best []uint64, ids []uint32, codes []T, base, step uint64) {
	codes = fit(codes, len(ids))
	n, last := scatterHead(best, ids)
	if n > 0 {
		n -= maxByAVX2(&best[0], &ids[0], bytesOf(codes), n, widthOf(codes), base, step, last)
	}
	for i := n; i < len(ids); i++ {
		if x := base + uint64(codes[i])*step; x > best[ids[i]] {
			best[ids[i]] = x
		}
	}
}

// Deal copies xs[i] to the place in dst that its entry of next gives, and moves that on. It is the last step of a
// counting sort.
func Deal(dst []uint32, next []int64, ids, xs []uint32) {
	xs = fit(xs, len(ids))
	n, last := scatterHead(next, ids)
	if n > 0 && len(dst) > 0 {
		n -= dealAVX2(&dst[0], &next[0], &ids[0], &xs[0], n, len(dst), last)
	} else {
		n = 0
	}
	for i := n; i < len(ids); i++ {
		at := &next[ids[i]]
		dst[*at], *at = xs[i], *at+1
	}
}
