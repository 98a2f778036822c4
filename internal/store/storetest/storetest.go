// Package storetest holds the tests that every store.Store and every store.Head passes.
package storetest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/millrace-db/millrace/internal/store"
)

// An Opener opens one and the same store or head each time it is called, as a new process would.
type Opener[T any] func() (T, error)

// RunStore checks the contract of a Store. Each case calls fresh for one of its own, which starts empty.
func RunStore(t *testing.T, fresh func(t *testing.T) Opener[store.Store]) {
	for name, check := range map[string]func(*subject){
		"returns what was streamed":    returnsWhatWasStreamed,
		"shows only committed objects": showsOnlyCommitted,
		"lists by prefix, in order":    listsByPrefix,
		"deletes under an open reader": deletesUnderReader,
		"takes concurrent writers":     takesConcurrentWriters,
		"refuses bad names":            refusesBadNames,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, open: fresh(t)}
			s.reopen()
			check(s)
		})
	}
}

type subject struct {
	*testing.T
	open  Opener[store.Store]
	store store.Store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *subject) reopen() {
	var err error
	s.store, err = s.open()
	must(s.T, err)
}

// stream writes data in uneven pieces, through one buffer that the writer must not keep.
func (s *subject) stream(name string, data []byte) (store.Writer, error) {
	w, err := s.store.Create(s.Context(), name)
	var piece []byte
	for size := 1; err == nil && len(data) > 0; size *= 3 {
		piece = append(piece[:0], data[:min(size, len(data))]...)
		_, err = w.Write(piece)
		data = data[len(piece):]
	}
	return w, err
}

func (s *subject) put(name string, data []byte) {
	s.Helper()
	w, err := s.stream(name, data)
	if err == nil {
		err = w.Commit()
		w.Abort()
	}
	if err != nil {
		s.Errorf("writing %s: %v", name, err)
	}
}

func (s *subject) want(name string, want []byte) {
	s.Helper()
	data, release, err := s.store.Open(s.Context(), name)
	must(s.T, err)
	defer release()
	if !bytes.Equal(data, want) {
		s.Fatalf("%s holds %d bytes that are not the %d written", name, len(data), len(want))
	}
	if len(data) > 0 && uintptr(unsafe.Pointer(&data[0]))%8 != 0 {
		s.Fatalf("%s is not 8-byte aligned", name)
	}
}

func (s *subject) wantAbsent(name string) {
	s.Helper()
	if _, _, err := s.store.Open(s.Context(), name); !errors.Is(err, store.ErrNotFound) {
		s.Fatalf("opening %s gave %v, want ErrNotFound", name, err)
	}
	s.wantList(name)
}

func (s *subject) wantList(prefix string, want ...string) {
	s.Helper()
	if names, err := s.store.List(s.Context(), prefix); err != nil || !slices.Equal(names, want) {
		s.Fatalf("List(%q) gave %q, %v; want %q", prefix, names, err, want)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func returnsWhatWasStreamed(s *subject) {
	sizes := []int{0, 1, 7, 4096, 6<<20 + 3} // the last needs several parts or chunks in any store
	for _, size := range sizes {
		s.put(strconv.Itoa(size), noise(size))
	}
	for range 2 {
		for _, size := range sizes {
			s.want(strconv.Itoa(size), noise(size))
		}
		s.reopen()
	}
}

func showsOnlyCommitted(s *subject) {
	w, err := s.stream("a", noise(1<<20))
	must(s.T, err)
	s.wantAbsent("a")
	w.Abort()
	if w.Commit() == nil {
		s.Fatal("Commit succeeded after Abort")
	}
	s.wantAbsent("a")

	abandoned, err := s.stream("a", noise(1<<20))
	must(s.T, err)
	defer abandoned.Abort()
	s.reopen()
	s.wantAbsent("a")
	s.put("a", noise(5))
	s.want("a", noise(5))
}

func listsByPrefix(s *subject) {
	s.wantList("")
	for _, name := range []string{"b-2.seg", "a", "b-10.seg", "C_1", "b"} {
		s.put(name, nil)
	}
	s.wantList("", "C_1", "a", "b", "b-10.seg", "b-2.seg")
	s.wantList("b-", "b-10.seg", "b-2.seg")
	s.wantList("c")
}

func deletesUnderReader(s *subject) {
	s.put("a", noise(10_000))
	data, release, err := s.store.Open(s.Context(), "a")
	must(s.T, err)
	defer release()
	for range 2 {
		must(s.T, s.store.Delete(s.Context(), "a"))
		s.wantAbsent("a")
	}
	if !bytes.Equal(data, noise(10_000)) {
		s.Fatal("Delete changed the bytes of an open object")
	}
}

func takesConcurrentWriters(s *subject) {
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { s.put(strconv.Itoa(i), noise(50_000+i)) })
	}
	writers.Wait()
	for i := range 8 {
		s.want(strconv.Itoa(i), noise(50_000+i))
	}
}

func refusesBadNames(s *subject) {
	for _, name := range []string{"", "..", "../a", "a/b", "a b", "a\n", strings.Repeat("a", 201)} {
		_, createErr := s.store.Create(s.Context(), name)
		_, _, openErr := s.store.Open(s.Context(), name)
		if createErr == nil || openErr == nil || s.store.Delete(s.Context(), name) == nil {
			s.Errorf("the name %q was accepted", name)
		}
	}
}
