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
	piles     []pile // one for each core
	displaced []location
}

// A pile is the words of some consecutive rows, sorted by bucket and otherwise in their order.
type pile struct {
	words  []uint64
	starts [bucketCount + 1]int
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
	workers := min(len(digests)/sortedRows, runtime.GOMAXPROCS(0))
	for len(in.piles) < workers {
		in.piles = append(in.piles, pile{})
	}
	err := inParallel(workers, func(worker int) error {
		from, to := worker*len(digests)/workers, (worker+1)*len(digests)/workers
		in.piles[worker].sort(x, digests[from:to], first+location(from))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return in.displaced, inParallel(workers, func(worker int) error {
		for n := worker * bucketCount / workers; n < (worker+1)*bucketCount/workers; n++ {
			for i := range workers { // in order, so that a key's last row wins
				p := &in.piles[i]
				in.fill(&x.buckets[n], p.words[p.starts[n]:p.starts[n+1]], first, displace)
			}
		}
		return nil
	})
}

func (p *pile) sort(x *index, digests []int64, first location) {
	var next [bucketCount]int
	for _, digest := range digests {
		if digest != skipRow {
			next[x.bucketOf(digest)]++
		}
	}
	for n, count := range next {
		next[n], p.starts[n+1] = p.starts[n], p.starts[n]+count
	}
	words := vector.Resize(p.words, len(digests))
	for i, digest := range digests {
		if n := x.bucketOf(digest); digest != skipRow {
			words[next[n]] = x.tagOf(digest) | uint64(first+location(i))
			next[n]++
		}
	}
	p.words = words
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
