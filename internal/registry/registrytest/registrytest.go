// Package registrytest holds the test that every registry.Registry passes, and a registry in memory.
package registrytest

import (
	"context"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
)

// Run checks the contract. Each case calls fresh for a registry of its own, which starts empty, and closes it.
func Run(t *testing.T, fresh func(t *testing.T) registry.Registry) {
	for name, check := range map[string]func(*subject){
		"tracks revisions":             tracksRevisions,
		"commits only as expected":     commitsOnlyAsExpected,
		"loses no concurrent change":   losesNoChange,
		"shows watchers whole changes": showsWholeChanges,
		"revokes a lease":              revokes,
		"renews a lease until told":    renewsUntilTold,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &subject{T: t, registry: fresh(t)}
			defer func() { s.must(s.registry.Close()) }()
			check(s)
		})
	}
}

type (
	values    = map[string]string
	revisions = map[string]int64
	entries   = map[string]registry.Entry
)

type subject struct {
	*testing.T
	registry registry.Registry
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) commit(t registry.Transaction) int64 {
	s.Helper()
	revision, err := s.registry.Commit(s.Context(), t)
	if err != nil || revision == 0 {
		s.Fatalf("Commit(%+v) gave %d, %v", t, revision, err)
	}
	return revision
}

func (s *subject) want(key string, want registry.Entry) {
	s.Helper()
	if got, err := s.registry.Get(s.Context(), key); err != nil || got != want {
		s.Fatalf("Get(%q) gave %+v, %v; want %+v", key, got, err, want)
	}
	if all, err := s.registry.List(s.Context()); err != nil || all[key] != want {
		s.Fatalf("List gave %+v for %q, %v; want %+v", all[key], key, err, want)
	}
}

// watchUntil calls done with each state, until it returns true.
func (s *subject) watchUntil(done func(entries) bool) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 20*time.Second)
	defer cancel()
	reached := false
	s.registry.Watch(ctx, func(all entries) {
		if reached = reached || done(all); reached {
			cancel()
		}
	})
	if !reached {
		s.Fatal("the watcher never saw the expected state")
	}
}

func tracksRevisions(s *subject) {
	s.want("a", registry.Entry{})
	first := s.commit(registry.Transaction{Put: values{"a": "1", "a/b": "", "c": "\x00\xff"}})
	second := s.commit(registry.Transaction{Put: values{"a": "2"}, Delete: []string{"c", "absent"}})
	s.want("a", registry.Entry{Value: "2", Created: first, Revised: second})
	s.want("a/b", registry.Entry{Created: first, Revised: first})
	s.want("c", registry.Entry{})
	third := s.commit(registry.Transaction{Put: values{"c": "3"}, Delete: []string{"c"}})
	s.want("c", registry.Entry{Value: "3", Created: third, Revised: third})
	if first >= second || second >= third {
		s.Fatalf("revisions went %d, %d, %d", first, second, third)
	}
}

func commitsOnlyAsExpected(s *subject) {
	created := s.commit(registry.Transaction{Revised: revisions{"a": 0}, Created: revisions{"a": 0}, Put: values{"a": "1"}})
	revised := s.commit(registry.Transaction{Put: values{"a": "2"}})
	for _, t := range []registry.Transaction{
		{Revised: revisions{"a": 0}},
		{Revised: revisions{"a": created}},
		{Created: revisions{"a": 0}},
		{Created: revisions{"a": revised}},
		{Revised: revisions{"a": revised}, Created: revisions{"b": created}},
	} {
		t.Put, t.Delete = values{"b": "1"}, []string{"a"}
		if revision, err := s.registry.Commit(s.Context(), t); revision != 0 || err != nil {
			s.Fatalf("Commit(%+v) gave %d, %v", t, revision, err)
		}
	}
	s.want("b", registry.Entry{})
	s.commit(registry.Transaction{Revised: revisions{"a": revised, "b": 0}, Created: revisions{"a": created}})
}

func losesNoChange(s *subject) {
	const writers, each = 4, 10
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for won := 0; won < each; {
				var revision int64
				old, err := s.registry.Get(s.Context(), "a")
				if err == nil {
					revision, err = s.registry.Commit(s.Context(),
						registry.Transaction{Revised: revisions{"a": old.Revised}, Put: values{"a": old.Value + "x"}})
				}
				if err != nil {
					s.Error(err)
					return
				}
				won += int(min(revision, 1))
			}
		})
	}
	all.Wait()
	if got, err := s.registry.Get(s.Context(), "a"); err != nil || len(got.Value) != writers*each {
		s.Fatalf("Get gave %+v, %v; want %d bytes", got, err, writers*each)
	}
}

// Each change replaces the only key with a longer one.
func showsWholeChanges(s *subject) {
	var kept []entries
	want := []entries{{}}
	s.watchUntil(func(all entries) bool {
		if kept = append(kept, all); len(kept) == 10 {
			return true
		}
		key := strings.Repeat("x", len(kept)+1)
		revision := s.commit(registry.Transaction{Put: values{key: "v"}, Delete: []string{key[1:]}})
		want = append(want, entries{key: {Value: "v", Created: revision, Revised: revision}})
		return false
	})
	for i := range kept {
		if !maps.Equal(kept[i], want[i]) {
			s.Fatalf("state %d is %+v, want %+v", i, kept[i], want[i])
		}
	}
}

func (s *subject) hold(ctx context.Context, key string, ttl time.Duration) (registry.Entry, <-chan struct{}) {
	s.Helper()
	lease, lost, err := s.registry.Grant(ctx, ttl)
	s.must(err)
	revision := s.commit(registry.Transaction{Put: values{key: "held"}, Lease: lease})
	return registry.Entry{Value: "held", Created: revision, Revised: revision, Lease: lease}, lost
}

func (s *subject) awaitLoss(lost <-chan struct{}) {
	s.Helper()
	select {
	case <-lost:
	case <-time.After(10 * time.Second):
		s.Fatal("the holder was not told that its lease is lost")
	}
}

func revokes(s *subject) {
	revoked, lost := s.hold(s.Context(), "a", 3*time.Second)
	other, _ := s.hold(s.Context(), "b", time.Minute)
	s.want("a", revoked)
	for range 2 {
		s.must(s.registry.Revoke(s.Context(), revoked.Lease))
	}
	s.want("a", registry.Entry{})
	s.want("b", other)
	if _, err := s.registry.Commit(s.Context(), registry.Transaction{Put: values{"a": "late"}, Lease: revoked.Lease}); err == nil {
		s.Fatal("a key was put under a lease that has ended")
	}
	s.awaitLoss(lost)
}

func renewsUntilTold(s *subject) {
	const ttl = time.Second
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	held, lost := s.hold(ctx, "a", ttl)
	select {
	case <-lost:
		s.Fatal("the lease was lost while it was being renewed")
	case <-time.After(ttl * 3 / 2):
	}
	s.want("a", held)
	cancel()
	s.awaitLoss(lost)
	s.watchUntil(func(all entries) bool { return len(all) == 0 })
}
