package store

import "context"

// A RangeFetcher is a Store that can read a small part of an object without the rest.
type RangeFetcher interface {
	// FetchRange returns length bytes from offset, which are at least one and lie within the object, or fails as Open does.
	FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error)
}
