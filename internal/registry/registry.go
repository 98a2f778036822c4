// Package registry is the contract for where a cluster's nodes meet: a few small values, changed atomically, of which
// some last only while a lease is renewed.
//
// Reads are linearizable. Package registrytest holds the test that every implementation passes.
package registry

import (
	"context"
	"time"
)

// An Entry is the value of a key. The zero Entry is that of a key which is absent.
type Entry struct {
	Value   string
	Created int64 // the revision at which the key came to be
	Revised int64 // and that of its last change
	Lease   int64 // that it goes with, or 0
}

// A Transaction makes its changes as one revision, if every key that it expects something of is as expected.
type Transaction struct {
	Revised map[string]int64 // expected of each key's Entry; 0 if it must be absent
	Created map[string]int64 // likewise

	Put    map[string]string
	Lease  int64 // for the keys that are put, or 0
	Delete []string
}

// A Registry holds one cluster's keys. It is safe for concurrent use. While it cannot be reached, calls fail within
// a few seconds, with SQLSTATE 08006.
type Registry interface {
	Get(ctx context.Context, key string) (Entry, error)
	// List returns all entries as of one revision, in a map of the caller's own.
	List(ctx context.Context) (map[string]Entry, error)
	// Commit returns the new revision, or 0 if an expectation failed. After an error it may have taken effect.
	Commit(ctx context.Context, t Transaction) (revision int64, err error)
	// Watch calls changed with all entries, which it may keep: at first, and after they change. It may skip states, but
	// never goes back. It outlasts failures, and returns only when ctx ends.
	Watch(ctx context.Context, changed func(map[string]Entry))
	// Grant makes a lease, and renews it until ctx ends. Lost is closed then, or once the lease may have expired.
	Grant(ctx context.Context, ttl time.Duration) (lease int64, lost <-chan struct{}, err error)
	// Revoke ends a lease at once, if it has not ended, and so deletes its keys.
	Revoke(ctx context.Context, lease int64) error
	Close() error
}
