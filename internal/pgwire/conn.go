package pgwire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// farewellTimeout is how long a connection that has to end waits for its client to take the last messages.
const farewellTimeout = time.Second

// The types of the messages that clients send.
const (
	bindMessage         = 'B'
	closeMessage        = 'C'
	copyDataMessage     = 'd'
	copyDoneMessage     = 'c'
	copyFailMessage     = 'f'
	describeMessage     = 'D'
	executeMessage      = 'E'
	flushMessage        = 'H'
	functionCallMessage = 'F'
	parseMessage        = 'P'
	queryMessage        = 'Q'
	syncMessage         = 'S'
	terminateMessage    = 'X'
)

// A conn is one client. Other goroutines touch only key and running.
type conn struct {
	server *server
	ctx    context.Context // ends with the connection; its cause is what the client is told
	end    context.CancelCauseFunc
	in     input
	out    output

	accepted    net.Conn         // beneath any TLS
	certificate *tls.Certificate // that TLS has shown

	key     pgproto3.BackendKeyData
	running atomic.Pointer[context.CancelFunc]

	session  *engine.Session
	unnamed  *engine.Prepared // the session keeps the named statements
	portals  map[string]*portal
	script   string // what the positions in errors refer to
	inBlock  bool   // a BEGIN was open after the last statement
	skipping bool   // the extended protocol met an error, and ignores everything up to Sync
}

func (s *server) serve(ctx context.Context, socket net.Conn) {
	defer socket.Close()
	s.db.Telemetry().CountConnections(telemetry.Wire, 1)
	defer s.db.Telemetry().CountConnections(telemetry.Wire, -1)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	c := &conn{
		server: s, ctx: ctx, end: end, accepted: socket, portals: map[string]*portal{},
		in:  input{socket: socket, ctx: ctx, end: end, reader: bufio.NewReaderSize(socket, inputBuffer)},
		out: output{socket: socket, end: end},
	}
	c.in.stall.ring, c.out.stall.ring = c.endStalled, c.endStalled
	defer context.AfterFunc(ctx, func() {
		c.in.interrupt()
		_ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	})()

	if err := sqlerr.Guard(c.converse); err != nil {
		end(err) // unless there was an earlier cause
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, errClientGone) {
		if c.session == nil { // which counts its own
			s.db.Telemetry().CountError(telemetry.Wire, cause)
		}
		c.out.send(response("FATAL", sqlerr.From(cause), ""))
		c.out.flush()
	}
	c.endTLS()
}

func (c *conn) converse() error {
	defer c.server.dismiss(c)
	if err := c.start(); err != nil || c.session == nil {
		return err
	}
	defer c.session.Close()
	defer c.closePortals()
	for c.ctx.Err() == nil {
		kind, err := c.nextMessage()
		if err != nil || kind == terminateMessage {
			return err
		}
		c.handle(kind)
	}
	return nil
}

func (c *conn) handle(kind byte) {
	c.script = ""
	switch kind {
	case parseMessage:
		c.step(func() error { return receive(c, c.parse) })
	case bindMessage:
		c.step(func() error { return receive(c, c.bind) })
	case describeMessage:
		c.step(func() error { return receive(c, c.describe) })
	case executeMessage:
		c.step(func() error { return receive(c, c.execute) })
	case closeMessage:
		c.step(func() error { return receive(c, c.close) })
	case flushMessage:
		c.out.flush()
	case syncMessage:
		c.skipping = false
		c.ready()
	case queryMessage:
		c.cycle(func() error { return receive(c, c.query) })
	case functionCallMessage:
		c.cycle(func() error { return sqlerr.Unsupported("the fast-path function call") })
	case copyDataMessage, copyDoneMessage, copyFailMessage: // the rest of a COPY that has failed
	default:
		c.end(sqlerr.New(sqlerr.ProtocolViolation, "invalid frontend message type %d", kind))
	}
}

// receive decodes the current message and passes it on. Byte slices in it last until the next message.
func receive[M any, P interface {
	*M
	pgproto3.FrontendMessage
}](c *conn, handle func(P) error) error {
	body, err := c.in.readBody(c.server.MaxMessage)
	if err != nil {
		return err
	}
	message := P(new(M))
	if err := message.Decode(body); err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid message format").WithDetail("%v", err)
	}
	return handle(message)
}

// step handles a message of the extended protocol. An error is sent at once: a Flush behind it would be skipped.
func (c *conn) step(work func() error) {
	if !c.skipping && !c.try(work) {
		c.skipping = true
		c.out.flush()
	}
}

// cycle handles a message that is answered on its own, without a Sync.
func (c *conn) cycle(work func() error) {
	if !c.skipping {
		c.try(work)
		c.ready()
	}
}

// try runs work and reports its error or panic, which fails the transaction.
func (c *conn) try(work func() error) (ok bool) {
	err := sqlerr.Guard(work)
	if err == nil {
		return true
	}
	c.session.Fail()
	if c.ctx.Err() == nil { // or else the connection's last message says why
		c.out.send(response("ERROR", sqlerr.From(err), c.script))
	}
	return false
}

// ready ends a round: it commits what was implicit, and tells the client where the session stands.
func (c *conn) ready() {
	if c.ctx.Err() != nil {
		return
	}
	c.try(func() error { return c.session.EndImplicit(c.ctx) })
	status := c.session.Status()
	if c.inBlock = status != engine.Idle; !c.inBlock {
		c.closePortals()
	}
	c.setStallLimit()
	c.reportSettings()
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(status)})
	c.out.flush()
}

func (c *conn) reportSettings() {
	for _, setting := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: setting.Value})
	}
}

func (c *conn) notice(n engine.Notice) {
	c.out.send((*pgproto3.NoticeResponse)(response(n.Severity, n.Error, c.script)))
}
