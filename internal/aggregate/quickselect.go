package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
)

// selectPlaces is a quicksort that leaves out the parts in which no place is wanted. xs begins at place first, and
// wanted is in order. Pivots are random, so no input is slow.
func selectPlaces(xs []int64, first uint32, wanted []uint32) {
	for len(wanted) > 0 {
		if len(xs) <= 12 {
			slices.Sort(xs)
			return
		}
		a, b, c := xs[rand.N(len(xs))], xs[rand.N(len(xs))], xs[rand.N(len(xs))]
		pivot := max(min(a, b), min(max(a, b), c))
		n := partitionBelow(xs, pivot)
		below, _ := slices.BinarySearch(wanted, first+uint32(n))
		if n > 0 {
			selectPlaces(xs[:n], first, wanted[:below])
		} else if pivot == math.MaxInt64 {
			return
		} else { // the pivot is the least, so its copies are in place once they are in front
			n = partitionBelow(xs, pivot+1)
			below, _ = slices.BinarySearch(wanted, first+uint32(n))
		}
		xs, first, wanted = xs[n:], first+uint32(n), wanted[below:]
	}
}

// partitionBelow moves the values below pivot to the front, without a branch, and counts them.
func partitionBelow(xs []int64, pivot int64) (n int) {
	for i, x := range xs {
		xs[i], xs[n] = xs[n], x
		var below int
		if x < pivot {
			below = 1
		}
		n += below
	}
	return n
}
