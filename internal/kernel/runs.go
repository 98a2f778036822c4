package kernel

// RunEnds marks the last row of each run of equal values, where xs[i] is a value plus offsets[i%8].
func RunEnds(mask []uint64, xs []uint32, offsets *[8]uint32) {
	mask = maskFor(mask, len(xs))
	var steps [8]uint32
	for i := range steps {
		steps[i] = offsets[(i+1)%8] - offsets[i]
	}
	n := head(max(len(xs)-1, 0))
	if n > 0 {
		runEndsAVX2(&mask[0], &xs[0], n, &steps)
	}
	clear(mask[n/64:])
	for i := n; i < len(xs); i++ {
		mask[i>>6] |= bit(i+1 == len(xs) || xs[i+1]-xs[i] != steps[i&7]) << (i & 63)
	}
}

// SumRuns sets sums[i] to the wrapping sum of the values after row lasts[i-1], up to and including row lasts[i].
func SumRuns[T Code](sums []uint64, xs []T, lasts []uint32) {
	sums = fit(sums, len(lasts))
	from := 0
	for i := 0; i < len(lasts); i++ {
		if accelerated && from >= 8 { // the assembly may read back so far, and stops at a run that is out of range
			i += sumRunsAVX2(&sums[i], bytesOf(xs), &lasts[i], len(lasts)-i, widthOf(xs), from, len(xs))
			if from = int(lasts[i-1]) + 1; i == len(lasts) {
				return
			}
		}
		var sum uint64
		for _, x := range fit(xs, int(lasts[i])+1)[from:] {
			sum += uint64(x)
		}
		sums[i], from = sum, int(lasts[i])+1
	}
}
