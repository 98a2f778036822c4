package storetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"

	"github.com/millrace-db/millrace/internal/store"
)

type fetcher interface {
	store.Fetcher
	store.RangeFetcher
}

// RunBucket checks the contracts of a Bucket and of its stores.
func RunBucket(t *testing.T, bucket store.Bucket) {
	RunStore(t, func(*testing.T) Opener[store.Store] {
		name := rand.Text()
		return func() (store.Store, error) { return bucket.Store(name), nil }
	})
	t.Run("keeps stores apart", func(t *testing.T) {
		name := rand.Text()
		one, other := &subject{T: t, store: bucket.Store(name)}, &subject{T: t, store: bucket.Store(name + "0")}
		other.put("a", noise(9))
		one.wantAbsent("a")
		one.wantList("")
		must(t, one.store.Delete(t.Context(), "a"))
		other.want("a", noise(9))
	})
	t.Run("fetches", func(t *testing.T) { fetches(&subject{T: t, store: bucket.Store(rand.Text())}) })
}

func fetches(s *subject) {
	const size = 17 << 20 // more than two of any store's parts
	from, data := s.store.(fetcher), noise(size)
	s.put("a", data)
	s.want("a", data)
	for _, r := range [][2]int64{{0, 1}, {size - 1, 1}, {1<<20 - 3, 7}, {8<<20 - 1, 1<<20 + 2}} {
		if got, err := from.FetchRange(s.Context(), "a", r[0], r[1]); err != nil || !bytes.Equal(got, data[r[0]:][:r[1]]) {
			s.Errorf("FetchRange(%d, %d) gave %d other bytes, %v", r[0], r[1], len(got), err)
		}
	}
	if _, err := from.FetchRange(s.Context(), "a", size-1, 2); err == nil || errors.Is(err, store.ErrNotFound) {
		s.Errorf("a range past the end gave %v", err)
	}
	if _, err := from.FetchRange(s.Context(), "b", 0, 1); !errors.Is(err, store.ErrNotFound) {
		s.Errorf("a range of no object gave %v", err)
	}
	_, closed := io.Pipe()
	closed.Close()
	if err := from.Fetch(s.Context(), "a", closed); !errors.Is(err, io.ErrClosedPipe) {
		s.Errorf("a destination that fails gave %v", err)
	}
	must(s.T, s.store.Delete(s.Context(), "a"))
}
