package table

import (
	"runtime"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// sortedRows is the fewest that are worth sorting by bucket, and enough work for one core.
const sortedRows = 1 << 15

// An inserter enters runs of rows into an index, and keeps its memory from one run to the next.
type inserter struct {
	words     []uint64
	displaced []location
}

// insert adds the consecutive rows from first on. With displace, a row takes the place of one that probably
// has its key, and the result has for each row the location that it pushed out, or nowhere.
func (in *inserter) insert(x *index, digests []int64, first location, displace bool) ([]location, error) {
	if displace {
		in.displaced = vector.Resize(in.displaced, len(digests))
		clear(in.displaced)
	}
	if len(digests) < sortedRows {
		x.each(digests, func(i int, b *bucket, tag uint64) {
			if digests[i] == skipRow {
				return
			}
			if old := b.insert(tag|uint64(first+location(i)), displace); old != nowhere {
				in.displaced[i] = old
			}
		})
		return in.displaced, nil
	}
	// One bucket at a time stays within the processor's page translations, and needs no lock.
	starts := in.sortByBucket(x, digests, first)
	workers := min(len(digests)/sortedRows, runtime.GOMAXPROCS(0))
	return in.displaced, inParallel(workers, func(worker int) error {
		for n := worker * bucketCount / workers; n < (worker+1)*bucketCount/workers; n++ {
			in.fill(&x.buckets[n], in.words[starts[n]:starts[n+1]], first, displace)
		}
		return nil
	})
}

// sortByBucket makes the rows' words, keeping their order within a bucket, and returns where each bucket's start.
func (in *inserter) sortByBucket(x *index, digests []int64, first location) (starts [bucketCount + 1]int) {
	var next [bucketCount]int
	for _, digest := range digests {
		if digest != skipRow {
			next[x.bucketOf(digest)]++
		}
	}
	for n, count := range next {
		next[n], starts[n+1] = starts[n], starts[n]+count
	}
	words := vector.Resize(in.words, len(digests))
	for i, digest := range digests {
		if n := x.bucketOf(digest); digest != skipRow {
			words[next[n]] = x.tagOf(digest) | uint64(first+location(i))
			next[n]++
		}
	}
	in.words = words
	return starts
}

func (in *inserter) fill(b *bucket, words []uint64, first location, displace bool) {
	var homes [prefetchRows]uint32
	for len(words) > 0 {
		some := words[:min(len(words), prefetchRows)]
		if words = words[len(some):]; len(b.words) > 0 {
			for i, word := range some {
				homes[i] = uint32(b.home(word))
			}
			kernel.Prefetch(b.words, homes[:len(some)])
		}
		for _, word := range some {
			if old := b.insert(word, displace); old != nowhere {
				in.displaced[locationIn(word)-first] = old
			}
		}
	}
}
