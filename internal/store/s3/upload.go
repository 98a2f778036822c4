package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-db/millrace/internal/store"
)

const (
	partBytes      = 8 << 20 // S3 takes 10,000 parts, of at least 5 MiB
	finishPatience = time.Minute
)

func (f *folder) Create(ctx context.Context, name string) (store.Writer, error) {
	if err := store.CheckName(name); err != nil {
		return nil, err
	}
	return store.NewPartWriter(partBytes, &upload{bucket: f.bucket, ctx: ctx, key: f.path + name}), nil
}

// An upload of one part is a plain PUT.
type upload struct {
	*bucket
	ctx   context.Context
	key   string
	id    string // of the multipart upload, once there is one
	parts []minio.CompletePart
}

// A body shows that a request is making progress. It can seek, so that the client can send it again.
type body struct {
	io.ReadSeeker
	moved func()
}

func (b body) Read(p []byte) (int, error) {
	b.moved()
	return b.ReadSeeker.Read(p)
}

// digest is the checksum that every S3 store verifies.
func digest(part []byte) string {
	sum := md5.Sum(part)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *upload) Send(part []byte) error {
	return u.ask(u.ctx, "write", u.key, func(ctx context.Context, moved func()) (err error) {
		if u.id == "" {
			if u.id, err = u.client.NewMultipartUpload(ctx, u.name, u.key, minio.PutObjectOptions{}); err != nil {
				return err
			}
		}
		number := len(u.parts) + 1
		sent, err := u.client.PutObjectPart(ctx, u.name, u.key, u.id, number, body{bytes.NewReader(part), moved}, int64(len(part)),
			minio.PutObjectPartOptions{Md5Base64: digest(part), DisableContentSha256: true})
		u.parts = append(u.parts, minio.CompletePart{PartNumber: number, ETag: sent.ETag})
		return err
	})
}

func (u *upload) Finish(part []byte) error {
	if u.id == "" {
		return u.ask(u.ctx, "write", u.key, func(ctx context.Context, moved func()) error {
			_, err := u.client.PutObject(ctx, u.name, u.key, body{bytes.NewReader(part), moved}, int64(len(part)), digest(part), "",
				minio.PutObjectOptions{DisableContentSha256: true})
			return err
		})
	}
	err := u.Send(part)
	if err == nil {
		patient := *u.bucket // joining the parts shows no progress
		patient.patience = finishPatience
		err = patient.ask(u.ctx, "write", u.key, func(ctx context.Context, _ func()) error {
			_, err := u.client.CompleteMultipartUpload(ctx, u.name, u.key, u.id, u.parts, minio.PutObjectOptions{})
			return err
		})
	}
	if err != nil {
		u.Discard() // which does nothing to an upload that was completed after all
	}
	return err
}

// Discard is brief, since the store may be down. The bucket's lifecycle rule removes what it leaves.
func (u *upload) Discard() {
	if u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), 2*time.Second)
		defer cancel()
		_ = u.client.AbortMultipartUpload(ctx, u.name, u.key, u.id)
	}
}
