package pgwire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	inputBuffer = 32 << 10
	headerBytes = 5 // a message's type and length
	// watchAfter is how long a statement runs before its connection is watched. Quicker ones pay only for a timer.
	watchAfter = 100 * time.Millisecond
	// nextMessageWait is how long nextIs waits for a message that is probably on its way.
	nextMessageWait = 10 * time.Millisecond
)

var errClientGone = sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost")

// input cuts a connection's bytes into messages. Unlike pgproto3.Backend it can look ahead, stream a body, skip
// one, and notice a closed connection without taking a message.
type input struct {
	socket net.Conn
	ctx    context.Context // the connection's
	end    context.CancelCauseFunc
	reader *bufio.Reader
	unread int // bytes of the current message's body
	body   bytes.Buffer
	stall  stallAlarm

	watchTimer *time.Timer
	watching   bool
	watched    chan struct{} // the watcher says here that it has left the reader
}

// interrupt fails the read under way, and all reads until resume. It may be called from any goroutine.
func (in *input) interrupt() { _ = in.socket.SetReadDeadline(time.Unix(1, 0)) }

// setDeadline never undoes the interrupt that the end of the connection's context brings.
func (in *input) setDeadline(t time.Time) {
	if _ = in.socket.SetReadDeadline(t); in.ctx.Err() != nil {
		in.interrupt()
	}
}

func (in *input) resume() { in.setDeadline(time.Time{}) }

// checked ends the connection on any error but an interruption.
func (in *input) checked(err error) error {
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	in.end(errClientGone)
	return errClientGone
}

// hasNext reports whether next would return without waiting.
func (in *input) hasNext() bool { return in.reader.Buffered() >= in.unread+headerBytes }

// next skips what is left of the current message and returns the type of the next. It can be interrupted and
// called again.
func (in *input) next() (kind byte, err error) {
	skipped, err := in.reader.Discard(in.unread)
	if in.unread -= skipped; err != nil {
		return 0, in.checked(err)
	}
	header, err := in.reader.Peek(headerBytes)
	if err != nil {
		return 0, in.checked(err)
	}
	kind, length := header[0], int32(binary.BigEndian.Uint32(header[1:]))
	if length < 4 {
		in.end(sqlerr.New(sqlerr.ProtocolViolation, "invalid message length %d", length))
		return 0, context.Cause(in.ctx)
	}
	_, _ = in.reader.Discard(len(header))
	in.unread = int(length) - 4
	return kind, nil
}

// Read reads from the current message's body.
func (in *input) Read(p []byte) (int, error) {
	if in.unread == 0 {
		return 0, io.EOF
	}
	if in.reader.Buffered() == 0 {
		in.stall.start()
		defer in.stall.stop()
	}
	n, err := in.reader.Read(p[:min(len(p), in.unread)])
	in.unread -= n
	return n, in.checked(err)
}

// readBody returns the current message's body, valid until the next call. Memory grows with the bytes that
// arrive, not with the length that was claimed.
func (in *input) readBody(limit int) ([]byte, error) {
	if in.unread > limit {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes is longer than the limit of %d",
			in.unread, limit).WithHint("Send large amounts of data with COPY FROM STDIN.")
	}
	if in.body.Reset(); in.body.Cap() > inputBuffer {
		in.body = bytes.Buffer{}
	}
	_, err := in.body.ReadFrom(in)
	return in.body.Bytes(), err
}

// nextIs reports whether the message after the current one, which has been read, is of the given type.
func (in *input) nextIs(kind byte) bool {
	if in.reader.Buffered() == 0 {
		in.setDeadline(time.Now().Add(nextMessageWait))
		defer in.resume()
	}
	header, err := in.reader.Peek(1)
	return err == nil && header[0] == kind
}

// watch ends the connection's context if the client goes away. Nothing may read until unwatch.
func (in *input) watch() {
	switch {
	case in.watching:
	case in.watchTimer == nil:
		in.watched = make(chan struct{})
		in.watchTimer = time.AfterFunc(watchAfter, in.awaitClose)
	default:
		in.watchTimer.Reset(watchAfter)
	}
	in.watching = true
}

// awaitClose reads ahead into the buffer, which keeps any pipelined messages, and gives up if that fills.
func (in *input) awaitClose() {
	_, err := in.reader.Peek(in.reader.Size())
	_ = in.checked(err)
	in.watched <- struct{}{}
}

func (in *input) unwatch() {
	if in.watching && !in.watchTimer.Stop() {
		in.interrupt()
		<-in.watched
		in.resume()
	}
	in.watching = false
}

// interruptWhenDone lets ctx interrupt reads until the returned function is called.
func (in *input) interruptWhenDone(ctx context.Context) (stop func()) {
	interrupted := make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		in.interrupt()
		close(interrupted)
	})
	return func() {
		if !prevent() {
			<-interrupted
			in.resume()
		}
	}
}
