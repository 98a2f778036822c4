package httpapi

import (
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// smallBodyBytes is the size up to which the limit on requests is bound enough for their bodies.
	smallBodyBytes = 1 << 20
	// longestBodies is for how many bodies of the greatest length a bodyLimit has room.
	longestBodies = 4
)

// A bodyLimit bounds the bytes of each body of an operation, as sent, and of all that are not small together.
type bodyLimit struct {
	each int64
	room *semaphore.Weighted
}

func newBodyLimit(each int64) *bodyLimit {
	return &bodyLimit{each, semaphore.NewWeighted(longestBodies * each)}
}

// A body reads a request's. Its errors, io.EOF apart, are ready for the client.
type body struct {
	request        *request
	limit          *bodyLimit
	read, reserved int64
	err            error
	over           bool // no more will come
}

// open refuses a body that is declared to be too long, or to have another encoding than those given.
func (b *body) open(limit *bodyLimit, encodings ...string) error {
	for _, encoding := range b.request.Header.Values("Content-Encoding") {
		if encoding = strings.ToLower(encoding); encoding != "identity" && !slices.Contains(encodings, encoding) {
			b.request.answer.Header().Set("Accept-Encoding", strings.Join(append(encodings, "identity"), ", "))
			return withStatus(http.StatusUnsupportedMediaType, sqlerr.Unsupported("the content encoding %q", encoding))
		}
	}
	b.limit = limit
	return b.reserve(b.request.ContentLength)
}

// reserve makes sure of room for the body's first bytes.
func (b *body) reserve(bytes int64) error {
	switch {
	case bytes > b.limit.each:
		return withStatus(http.StatusRequestEntityTooLarge,
			sqlerr.New(sqlerr.ProgramLimitExceeded, "the body is longer than the limit of %s", humanize.IBytes(uint64(b.limit.each))).
				WithHint("Send it in several requests, or use millrace load."))
	case bytes <= max(b.reserved, smallBodyBytes):
	case b.limit.room.TryAcquire(bytes - b.reserved):
		b.reserved = bytes
	default:
		return retryLater(b.request.answer, 0, sqlerr.New(sqlerr.InsufficientResources, "too many large bodies at once").
			WithDetail("Together they may have %s.", humanize.IBytes(uint64(longestBodies*b.limit.each))))
	}
	return nil
}

func (b *body) release() {
	if b.reserved > 0 {
		b.limit.room.Release(b.reserved)
	}
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.err != nil { // a deadline set after the end would cancel the request when it came
		return 0, b.err
	}
	b.request.allowStall()
	n, err = b.request.Body.Read(p)
	b.read, b.over = b.read+int64(n), err != nil
	switch b.err = b.reserve(b.read); {
	case b.err != nil:
	case err == nil || errors.Is(err, io.EOF):
		b.err = err
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.err = withStatus(http.StatusRequestTimeout,
			sqlerr.New(sqlerr.ConnectionFailure, "no more of the body came for %s", b.request.answer.limits.stall))
	default:
		b.err = withStatus(http.StatusBadRequest, sqlerr.New(sqlerr.ConnectionFailure, "the body is cut short: %v", err))
	}
	return n, b.err
}

// isPending reports whether more may still come than net/http would itself read and drop.
func (b *body) isPending() bool {
	const dropped = 128 << 10
	return !b.over && (b.request.ContentLength < 0 || b.request.ContentLength > dropped)
}

// discard reads on after a refusal has been sent. Many clients send all of a body before they look for an answer.
// If the connection closed first, they would see a broken pipe, and neither the error nor Retry-After.
func (b *body) discard() {
	const step = 64 << 10
	for left := b.request.answer.limits.rowsBodies.each; left > 0 && b.request.interruption() == nil; left -= step {
		b.request.allowStall()
		if _, err := io.CopyN(io.Discard, b.request.Body, step); err != nil {
			return
		}
	}
}
