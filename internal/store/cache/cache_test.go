package cache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A flaky store sends half of an object, and then the rest unless its hitch says otherwise.
type flaky struct {
	store.Store
	hitch atomic.Pointer[func(context.Context) error]
}

func (f *flaky) Fetch(ctx context.Context, name string, to io.Writer) error {
	data, release, err := f.Open(ctx, name)
	if err != nil {
		return err
	}
	defer release()
	_, err = to.Write(data[:len(data)/2])
	if hitch := f.hitch.Load(); err == nil && hitch != nil {
		err = (*hitch)(ctx)
	}
	if err == nil {
		_, err = to.Write(data[len(data)/2:])
	}
	return err
}

func (f *flaky) goDown() {
	f.hitch.Store(new(func(context.Context) error { return errors.New("connection reset") }))
}

// hang makes fetches wait until the result is called.
func (f *flaky) hang() (resume func()) {
	resumed := make(chan struct{})
	f.hitch.Store(new(func(ctx context.Context) error {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	return func() { close(resumed) }
}

const objectBytes = 10_000

type fixture struct {
	*testing.T
	dir    string
	remote *flaky
	cache  *Cache
	store  *Store
}

// start returns a cache with room for so many objects.
func start(t *testing.T, room int64) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), remote: &flaky{Store: storetest.NewMemory()}}
	f.reopen(room)
	t.Cleanup(func() { must(t, f.cache.Close()) })
	return f
}

func (f *fixture) reopen(room int64) {
	if f.cache != nil {
		must(f.T, f.cache.Close())
	}
	var err error
	f.cache, err = Open(f.dir, room*objectBytes+objectBytes/2)
	must(f.T, err)
	f.store = f.cache.Wrap("shard", f.remote)
}

func contents(n int) []byte {
	data := make([]byte, objectBytes)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

func (f *fixture) put(to store.Store, numbers ...int) {
	for _, n := range numbers {
		w, err := to.Create(f.Context(), strconv.Itoa(n))
		must(f.T, err)
		_, err = w.Write(contents(n))
		must(f.T, errors.Join(err, w.Commit()))
	}
}

func (f *fixture) read(n int) error {
	data, release, err := f.store.Open(f.Context(), strconv.Itoa(n))
	if err != nil {
		return err
	}
	defer release()
	if !bytes.Equal(data, contents(n)) {
		f.Errorf("object %d has the wrong bytes", n)
	}
	return nil
}

func (f *fixture) file(n int) string {
	paths, err := filepath.Glob(filepath.Join(f.dir, "shard", strconv.Itoa(n)+"~*"))
	if err != nil || len(paths) != 1 {
		f.Fatalf("object %d has the files %q: %v", n, paths, err)
	}
	return paths[0]
}

func (f *fixture) wantCached(want string) {
	f.Helper()
	var got string
	for n := range 10 {
		if f.store.Has(strconv.Itoa(n)) {
			got += strconv.Itoa(n)
		}
	}
	var onDisk int64
	must(f.T, filepath.Walk(f.dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			onDisk += info.Size()
		}
		return err
	}))
	if counted := f.cache.Usage().Bytes; got != want || onDisk != counted || onDisk != int64(len(want))*objectBytes {
		f.Fatalf("objects %q are cached, want %q; %d bytes are on disk and %d counted", got, want, onDisk, counted)
	}
}

func (f *fixture) await(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *fixture) awaitWaiters(n int32) {
	f.await("the readers wait", func() bool {
		f.cache.mu.Lock()
		defer f.cache.mu.Unlock()
		fetch := f.cache.fetches[key{"shard", "1"}]
		return fetch != nil && fetch.waiters == n
	})
}

func TestStoreContract(t *testing.T) {
	for name, c := range map[string]struct {
		limit int64
		wrap  func(store.Store) store.Store
	}{
		"roomy":                   {1 << 30, func(s store.Store) store.Store { return s }},
		"tiny, without a Fetcher": {1, func(s store.Store) store.Store { return struct{ store.Store }{s} }},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.RunStore(t, func(t *testing.T) storetest.Opener[store.Store] {
				dir, remote := t.TempDir(), c.wrap(storetest.NewMemory())
				var cache *Cache
				t.Cleanup(func() { must(t, cache.Close()) })
				return func() (_ store.Store, err error) {
					if cache != nil {
						must(t, cache.Close())
					}
					cache, err = Open(dir, c.limit)
					return cache.Wrap("shard", remote), err
				}
			})
		})
	}
}

func TestEvictsTheLeastRecentlyUsed(t *testing.T) {
	f := start(t, 3)
	f.put(f.store, 1, 2, 3)
	must(t, f.read(1))
	f.put(f.store, 4)
	f.wantCached("134")
	must(t, f.read(2))
	f.wantCached("124")
	if usage := f.cache.Usage(); usage.Fetches != 1 || usage.FetchedBytes != objectBytes || usage.Evictions != 2 || usage.Files != 3 {
		t.Fatalf("the usage is %+v", usage)
	}
}

func TestTheLimitGivesWayOnlyWhileCopiesAreHeld(t *testing.T) {
	f := start(t, 1)
	f.put(f.remote, 1, 2, 3)
	var held []*Copy
	for _, name := range []string{"1", "2", "3"} {
		p, err := f.store.Hold(t.Context(), name)
		must(t, err)
		held = append(held, p)
	}
	f.wantCached("123")
	for _, p := range held {
		p.Release()
	}
	f.await("the cache is within its limit", func() bool { return f.cache.Usage().Files == 1 })
	if f.wantCached("3"); held[0].Hold() {
		t.Fatal("an evicted copy can be held")
	}
}

func TestChargedMemoryIsBounded(t *testing.T) {
	f := start(t, 9)
	f.cache.memoryLimit = 250
	f.put(f.store, 1, 2, 3, 4)
	var unmapped string
	for _, name := range []string{"1", "2", "3", "4"} {
		p, err := f.store.Hold(t.Context(), name)
		must(t, err)
		p.OnUnmap(func() { unmapped += name })
		p.Charge(100)
		p.Release()
	}
	if f.wantCached("1234"); unmapped != "12" || f.cache.Usage().Memory != 200 {
		t.Fatalf("%q were unmapped, which leaves %+v", unmapped, f.cache.Usage())
	}
}

func TestKeepsWholeFilesAcrossRestarts(t *testing.T) {
	f := start(t, 9)
	f.put(f.store, 1, 2, 3)
	if _, err := Open(f.dir, 1); err == nil {
		t.Fatal("the directory was opened twice")
	}
	foreign := filepath.Join(f.dir, "shard", "notes.txt")
	must(t, errors.Join(os.Truncate(f.file(2), 5), os.WriteFile(foreign, nil, 0o600),
		os.WriteFile(filepath.Join(f.dir, "shard", draftPrefix+"7"), []byte("half"), 0o600)))
	f.remote.goDown()
	f.reopen(9)
	f.wantCached("13")
	_, err := os.Stat(foreign)
	must(t, errors.Join(err, f.read(1), f.read(3)))
	if f.reopen(1); f.cache.Usage().Files != 1 {
		t.Fatalf("a lower limit leaves %+v", f.cache.Usage())
	}
}

func TestFetchesDamagedCopiesAgain(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"zeroed":    func(path string) error { return os.WriteFile(path, make([]byte, objectBytes), 0o600) },
		"cut short": func(path string) error { return os.Truncate(path, 1) },
		"wiped":     func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, 9)
			f.put(f.store, 1, 2)
			must(t, f.read(1)) // so that one is mapped and one is not
			first, second := f.file(1), f.file(2)
			must(t, errors.Join(damage(first), damage(second), f.read(1), f.read(2)))
			if usage := f.cache.Usage(); usage.Damaged == 0 || usage.Fetches != usage.Damaged {
				t.Fatalf("the usage is %+v", usage)
			}
		})
	}
}

func TestAnOutageFailsOnlyWhatIsNotCached(t *testing.T) {
	f := start(t, 9)
	f.put(f.store, 1)
	f.put(f.remote, 2)
	f.remote.goDown()
	must(t, f.read(1))
	if err := f.read(2); !errors.Is(err, ErrUnavailable) || !sqlerr.Is(err, sqlerr.IOError) || !strings.Contains(err.Error(), "connection reset") {
		t.Fatalf("got %v", err)
	}
	f.remote.hitch.Store(nil)
	must(t, f.read(2))
	f.await("the failed draft is gone", func() bool { return f.cache.Usage().Bytes == 2*objectBytes })
	f.wantCached("12")
}

// A logged write would wait for ever for an object that counts as unavailable.
func TestDamageInTheStoreIsNoOutage(t *testing.T) {
	f := start(t, 2)
	f.put(f.remote, 1)
	f.remote.hitch.Store(new(func(context.Context) error { return sqlerr.Corrupt("1", "a chunk is missing") }))
	if err := f.read(1); !sqlerr.Is(err, sqlerr.DataCorrupted) || errors.Is(err, ErrUnavailable) || f.store.Ailing() {
		t.Errorf("got %v, want XX001 from a store that is up", err)
	}
}

func TestGivesUpOnAStalledFetch(t *testing.T) {
	f := start(t, 9)
	f.cache.patience = 10 * time.Millisecond
	f.put(f.remote, 1)
	f.remote.hang()
	if err := f.read(1); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "sent nothing") {
		t.Fatalf("got %v", err)
	}
}

func TestReadersShareOneFetch(t *testing.T) {
	f := start(t, 9)
	f.put(f.remote, 1)
	resume := f.remote.hang()
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			if err := f.read(1); err != nil {
				t.Error(err)
			}
		})
	}
	f.awaitWaiters(3)
	hasty, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := f.store.Hold(hasty, "1"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a reader that left got %v", err)
	}
	resume()
	readers.Wait()
	if f.store.Unmap("1"); f.cache.Usage().Fetches != 1 || f.cache.mapped.Len() != 0 {
		t.Fatalf("the usage is %+v, and %d copies are held", f.cache.Usage(), f.cache.mapped.Len())
	}
}

func TestDeleteOvertakesAFetch(t *testing.T) {
	f := start(t, 9)
	f.put(f.remote, 1)
	resume, result := f.remote.hang(), make(chan error)
	go func() { result <- f.read(1) }()
	f.awaitWaiters(1)
	must(t, f.store.Delete(t.Context(), "1"))
	resume()
	if err := <-result; !errors.Is(err, store.ErrNotFound) || f.store.Has("1") {
		t.Fatalf("got %v", err)
	}
}

func TestReadersRaceWithEviction(t *testing.T) {
	f := start(t, 2)
	f.put(f.store, 0, 1, 2, 3, 4, 5)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 200 {
				if err := f.read(rand.IntN(6)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	readers.Wait()
	f.await("the cache is within its limit", func() bool { return f.cache.Usage().Bytes <= 2*objectBytes })
}
