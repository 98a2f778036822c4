package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cassandra"
	"github.com/millrace-db/millrace/internal/store/s3"
)

// stores are the services that can keep a cluster's files, by the scheme of their URLs.
var stores = map[string]func(ctx context.Context, url string) (store.Bucket, error){
	"s3":        s3.Open,
	"cassandra": cassandra.Open,
}

func storeSchemes() string { return strings.Join(slices.Sorted(maps.Keys(stores)), ":// or ") + "://" }

func openBucket(ctx context.Context, url string) (store.Bucket, error) {
	scheme, _, _ := strings.Cut(url, "://")
	if open := stores[scheme]; open != nil {
		return open(ctx, url)
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--store must be a URL that begins with %s", storeSchemes())
}
