package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-db/millrace/internal/s3client"
	"github.com/millrace-db/millrace/internal/store"
)

func (f *folder) Fetch(ctx context.Context, name string, to io.Writer) error {
	return f.fetch(ctx, name, 0, -1, to)
}

func (f *folder) FetchRange(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	part := bytes.NewBuffer(make([]byte, 0, length))
	if err := f.fetch(ctx, name, offset, offset+length, part); err != nil {
		return nil, err
	}
	return part.Bytes(), nil
}

// fetch copies the bytes from offset up to end, or with an end of -1, all. The client retries a request that fails;
// fetch resumes a response that breaks off.
func (f *folder) fetch(ctx context.Context, name string, offset, end int64, to io.Writer) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	out := &sink{to: to}
	err := f.ask(ctx, "read", f.path+name, func(ctx context.Context, moved func()) error {
		out.moved = moved
		for attempt := 1; ; attempt++ {
			var request minio.GetObjectOptions
			if end >= 0 {
				if err := request.SetRange(offset, end-1); err != nil {
					return err
				}
			}
			body, info, _, err := f.client.GetObject(ctx, f.name, f.path+name, request)
			if err != nil {
				return err
			}
			if end >= 0 && info.Size != end-offset {
				body.Close()
				return fmt.Errorf("%d bytes came in answer to a request for %d", info.Size, end-offset)
			}
			n, err := io.Copy(out, body)
			body.Close()
			if err == nil || out.err != nil {
				return err
			}
			if attempt == s3client.MaxAttempts || info.Size < 0 {
				return errors.New("the connection keeps breaking off")
			}
			offset, end = offset+n, offset+info.Size
		}
	})
	if out.err != nil {
		return out.err
	}
	return err
}

// A sink tells the destination's errors from the store's.
type sink struct {
	to    io.Writer
	moved func()
	err   error
}

func (s *sink) Write(p []byte) (n int, _ error) {
	n, s.err = s.to.Write(p)
	s.moved()
	return n, s.err
}
