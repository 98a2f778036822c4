// Package s3 reads files from Amazon S3 and from the stores that speak its protocol.
//
// Every read is of the object as it was when it was found: one that has been written since gives an error, never
// a mixture.
package s3

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const maxAttempts = s3client.MaxAttempts

type store struct {
	client func() (*minio.Client, error)
}

// New returns the store that the AWS_* variables describe. It reads them when it is first used.
func New() ingest.ObjectStore {
	return &store{client: sync.OnceValues(func() (*minio.Client, error) { return s3client.New(nil) })}
}

func (s *store) Object(ctx context.Context, bucket, key string) (*ingest.Input, error) {
	client, err := s.client()
	if err != nil {
		return nil, err
	}
	info, err := client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusNotFound:
		return nil, nil
	case http.StatusForbidden:
		// A policy that allows listing only some prefixes says this of a key that is absent, such as a glob.
		for listed := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key, MaxKeys: 1}) {
			if listed.Err != nil || listed.Key == key {
				return nil, failure(ctx, nameOf(bucket, key), cmp.Or(listed.Err, err))
			}
			break
		}
		return nil, nil
	}
	if err != nil {
		return nil, failure(ctx, nameOf(bucket, key), err)
	}
	return inputOf(client, bucket, info), nil
}

func (s *store) List(ctx context.Context, bucket, prefix string, found func(string, *ingest.Input) error) error {
	client, err := s.client()
	if err != nil {
		return err
	}
	for info := range client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if info.Err != nil {
			return failure(ctx, nameOf(bucket, prefix), info.Err)
		}
		if err := found(info.Key, inputOf(client, bucket, info)); err != nil {
			return err
		}
	}
	return ctx.Err() // a cancel ends the listing in silence
}

func nameOf(bucket, key string) string { return "s3://" + bucket + "/" + key }

func failure(ctx context.Context, name string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e := s3client.Explain("read", name, err)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusNotFound:
		e.Code = sqlerr.UndefinedFile
	case http.StatusPreconditionFailed:
		return replaced(name)
	}
	return e
}

func replaced(name string) error {
	return sqlerr.New(sqlerr.IOError, "%q was replaced while it was being read", name)
}
