// Package s3 keeps a cluster's objects in Amazon S3, or in a store that speaks its protocol.
//
// An object is the key PREFIX/STORE/NAME, byte for byte. Only an answer that the key does not exist is ErrNotFound.
// A request may take as long as it likes while bytes move, and fails when none have for some seconds.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const defaultPatience = 10 * time.Second

type bucket struct {
	client       minio.Core
	transport    *http.Transport
	name, prefix string
	patience     time.Duration // with a request that makes no progress
}

// Open connects to s3://bucket[/prefix], which must exist, at the endpoint and as the user that the AWS_* variables name.
func Open(ctx context.Context, url string) (store.Bucket, error) {
	rest, ok := strings.CutPrefix(url, "s3://")
	name, prefix, _ := strings.Cut(rest, "/")
	if !ok || s3utils.CheckValidBucketName(name) != nil || strings.ContainsAny(rest, "?@") {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid S3 URL: it must be s3://bucket or s3://bucket/prefix").
			WithHint("The endpoint, the region and the credentials come from the AWS_* variables.")
	}
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	client, err := s3client.New(transport)
	if err != nil {
		return nil, err
	}
	b := &bucket{minio.Core{Client: client}, transport, name, strings.Trim(prefix, "/"), defaultPatience}
	if _, err := b.Store("probe").List(ctx, ""); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *bucket) Store(name string) store.Store {
	return &folder{b, path.Join(b.prefix, name) + "/"}
}

func (b *bucket) Close() error {
	b.transport.CloseIdleConnections()
	return nil
}

// ask runs a request until it ends or stalls, and makes its error ready for the user. The request calls moved
// whenever it makes progress.
func (b *bucket) ask(ctx context.Context, verb, key string, request func(ctx context.Context, moved func()) error) error {
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := time.AfterFunc(b.patience, cancel)
	defer stall.Stop()
	err := request(watched, func() { stall.Reset(b.patience) })
	name := "s3://" + b.name + "/" + key
	response, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case watched.Err() != nil:
		err = fmt.Errorf("S3 at %s did not answer within %v", b.client.EndpointURL().Host, b.patience)
	case response.StatusCode == http.StatusNotFound && response.XMLName.Local == "": // the library has guessed the code
		err = fmt.Errorf("%s answered 404 without an error of S3's, as a gateway does that has lost its store", b.client.EndpointURL().Host)
	case response.Code == minio.NoSuchKey:
		return fmt.Errorf("%s: %w", name, store.ErrNotFound)
	}
	return s3client.Explain(verb, name, err)
}

// A folder is one store.
type folder struct {
	*bucket
	path string // ends in a slash
}

func (f *folder) Open(ctx context.Context, name string) ([]byte, func(), error) {
	return store.ReadWhole(ctx, f, name)
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	var names []string
	if err := f.ask(ctx, "list", f.path+prefix, func(ctx context.Context, moved func()) error {
		for info := range f.client.ListObjectsIter(ctx, f.name, minio.ListObjectsOptions{Prefix: f.path + prefix}) {
			if info.Err != nil {
				return info.Err
			}
			moved()
			if name := strings.TrimPrefix(info.Key, f.path); store.CheckName(name) == nil {
				names = append(names, name)
			}
		}
		return ctx.Err() // a cancel ends the listing in silence
	}); err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func (f *folder) Delete(ctx context.Context, name string) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	err := f.ask(ctx, "delete", f.path+name, func(ctx context.Context, _ func()) error {
		return f.client.RemoveObject(ctx, f.name, f.path+name, minio.RemoveObjectOptions{})
	})
	if errors.Is(err, store.ErrNotFound) { // as some stores answer
		return nil
	}
	return err
}
