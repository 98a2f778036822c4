// Package pgwire serves a database over PostgreSQL's wire protocol, versions 3.0 and 3.2.
//
// Each connection is one goroutine and one engine session. Whatever a client sends, and whatever a statement
// does, at worst that connection ends. It finds out who the client is, and leaves what that user may do to the engine.
package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/lobby"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// acceptPause is the wait after a failed accept, which usually means that file descriptors have run out.
const acceptPause = 100 * time.Millisecond

// spareSockets is how many may be open beyond MaxSessions, to log in, to cancel or to be told that there is no room.
const spareSockets = 1000

// Options configure Serve. The zero value is right for real use.
type Options struct {
	MaxSessions    int           // default: 1000
	MaxMessage     int           // in bytes, COPY data apart; default: 128 MiB
	StartupTimeout time.Duration // for a new connection to say who it is; default: one minute
	TLS            *tls.Config   // if given, sessions must use it
}

type server struct {
	Options
	db      *engine.DB
	address net.Addr
	sockets *lobby.Lobby // each is busy once it has logged in

	mu       sync.Mutex
	sessions map[uint32]*conn // by process id
}

// Serve answers clients until ctx ends. It then closes the listener, cancels running statements, tells every
// client why with SQLSTATE 57P01, and returns nil once all sessions are closed.
func Serve(ctx context.Context, listener net.Listener, db *engine.DB, opts Options) error {
	opts.MaxSessions = cmp.Or(opts.MaxSessions, 1000)
	opts.MaxMessage = cmp.Or(opts.MaxMessage, 128<<20)
	opts.StartupTimeout = cmp.Or(opts.StartupTimeout, time.Minute)
	s := &server{Options: opts, db: db, address: listener.Addr(), sockets: lobby.New(opts.MaxSessions + spareSockets), sessions: map[uint32]*conn{}}

	var conns sync.WaitGroup
	defer conns.Wait()
	defer listener.Close()
	serving, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	shutDown := func() {
		_ = listener.Close()
		stop(sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command").
			WithDetail("The server is shutting down."))
	}
	defer shutDown()
	defer context.AfterFunc(ctx, shutDown)()

	for {
		socket, err := listener.Accept() // Go turns on TCP_NODELAY and keep-alives
		switch {
		case err == nil:
			s.sockets.Enter(socket)
			conns.Go(func() {
				defer s.sockets.Leave(socket)
				s.serve(serving, socket)
			})
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			slog.Warn("cannot accept a connection", "cause", err)
			time.Sleep(acceptPause)
		}
	}
}

// admit gives c its cancel key. The process id is random too, because protocol 3.0 has only four bytes of secret.
func (s *server) admit(c *conn, secretBytes int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.MaxSessions {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The server takes %d at a time.", s.MaxSessions)
	}
	for c.key.ProcessID == 0 || s.sessions[c.key.ProcessID] != nil {
		random := make([]byte, 4+secretBytes)
		_, _ = rand.Read(random) // never fails
		c.key = pgproto3.BackendKeyData{ProcessID: binary.BigEndian.Uint32(random) >> 1, SecretKey: random[4:]}
	}
	s.sessions[c.key.ProcessID] = c
	s.sockets.SetBusy(c.accepted, true)
	return nil
}

func (s *server) dismiss(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.key.ProcessID)
}

// cancel stops the statement that the key's session is running, if any. The sender learns nothing either way.
func (s *server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.sessions[request.ProcessID]
	if c == nil || subtle.ConstantTimeCompare(c.key.SecretKey, request.SecretKey) == 0 {
		return
	}
	if cancel := c.running.Load(); cancel != nil {
		(*cancel)()
	}
}
