package store

import (
	"bytes"
	"context"
	"io"
)

// A Bucket is a service that holds many stores, which other processes use too. It is safe for concurrent use.
type Bucket interface {
	// Store returns the store of a name that passes CheckName, such as "shard-0003". Each name is a namespace of its
	// own, which is empty at first. The store is also a Fetcher, and works until the bucket is closed.
	Store(name string) Store
	Close() error
}

// A Fetcher is a Store that can stream an object, so that a copy need not pass through memory whole.
type Fetcher interface {
	// Fetch writes all of an object's bytes to to, or fails as Open does. After an error it may have written some.
	Fetch(ctx context.Context, name string, to io.Writer) error
}

// ReadWhole is the Open of a store that has no files to map: it fetches the object into memory.
func ReadWhole(ctx context.Context, from Fetcher, name string) (data []byte, release func(), err error) {
	var whole bytes.Buffer // whose allocations are large enough to be aligned
	if err := from.Fetch(ctx, name, &whole); err != nil {
		return nil, nil, err
	}
	return whole.Bytes(), func() {}, nil
}
