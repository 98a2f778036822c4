package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// An answer is frames, each a kind, a length of 4 bytes and so many bytes. Only its last frame shows that it is whole.
const (
	messageFrame = iota
	endFrame
	errorFrame

	frameHeader  = 5
	trustedBytes = 16 << 20 // beyond this, a frame gets memory only as its bytes arrive
)

// sentinels keep their identity between nodes.
var sentinels = []error{
	ErrUnreachable, ErrNotHere, ErrBehind, shard.ErrConflict, shard.ErrMoved, shard.ErrClaimed, shard.ErrUnpinned, shard.ErrNoOutcome,
	catalog.ErrStale, log.ErrUnknownOutcome,
}

type sentError struct {
	*sqlerr.Error
	Sentinel int // or -1
}

type frameWriter struct {
	io.Writer
	controller *http.ResponseController
}

func (w frameWriter) frame(kind byte, body []byte) error {
	if _, err := w.Write(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body)))); err != nil {
		return err
	}
	_, err := w.Write(body)
	return err
}

// message leaves a small one in the buffer, as the end is likely to follow. An empty one only flushes.
func (w frameWriter) message(body []byte) error {
	if len(body) == 0 {
		return w.controller.Flush()
	}
	return w.frame(messageFrame, body)
}

// end leaves it to the caller to notice that it has failed.
func (w frameWriter) end(err error) {
	if err == nil {
		_ = w.frame(endFrame, nil)
		return
	}
	sentinel := slices.IndexFunc(sentinels, func(known error) bool { return errors.Is(err, known) })
	_ = w.frame(errorFrame, []byte(toJSON(sentError{sqlerr.From(err), sentinel})))
}

// A Reply is another node's answer. It is for one goroutine, and must be closed.
type Reply struct {
	ctx     context.Context
	from    string
	peers   *peers
	body    io.ReadCloser
	message bytes.Buffer

	span    *telemetry.Span
	ending  sync.Once
	failure error
}

// Next returns a message that is borrowed until the next call, or nil after the last, or the other node's error.
func (r *Reply) Next() (message []byte, _ error) {
	message, r.failure = r.next()
	return message, r.failure
}

func (r *Reply) next() ([]byte, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(r.body, header[:]); err != nil {
		return nil, r.broken(err)
	}
	size := int(binary.LittleEndian.Uint32(header[1:]))
	r.message.Reset()
	r.message.Grow(min(size, trustedBytes) + bytes.MinRead)
	if _, err := io.CopyN(&r.message, r.body, int64(size)); err != nil {
		return nil, r.broken(err)
	}
	switch header[0] {
	case messageFrame:
		return r.message.Bytes(), nil
	case endFrame:
		return nil, nil
	}
	sent := sentError{Error: new(sqlerr.Error)}
	if err := json.Unmarshal(r.message.Bytes(), &sent); err != nil {
		return nil, r.broken(err)
	}
	if sent.Sentinel >= 0 && sent.Sentinel < len(sentinels) {
		return nil, sent.Because(sentinels[sent.Sentinel])
	}
	return nil, sent.Error
}

// Each passes on every message.
func (r *Reply) Each(take func([]byte) error) error {
	for {
		message, err := r.Next()
		if message != nil {
			err = take(message)
		}
		if message == nil || err != nil {
			return err
		}
	}
}

// Close ends the call.
func (r *Reply) Close() {
	_ = r.body.Close()
	r.ending.Do(func() { r.span.End(r.failure) })
}

func (r *Reply) broken(cause error) error {
	if r.ctx.Err() != nil {
		return r.ctx.Err()
	}
	r.peers.suspects.Store(r.from, time.Now())
	return sqlerr.New(sqlerr.ConnectionFailure, "node %s cannot be reached: %v", r.from, cause).Because(ErrUnreachable)
}
