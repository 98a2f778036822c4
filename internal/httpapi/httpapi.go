// Package httpapi is the HTTP door. openapi.yaml describes it, and the tests hold that true.
//
// Each request has a session of its own, so no transaction, setting or snapshot outlives it. An answer either
// arrives whole or cannot be taken for whole. A client that leaves cancels its work, and one that stalls is
// dropped. No web page of another origin can make a request take effect.
package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/lobby"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// limits are stated in docs/http.md. Tests lower them.
type limits struct {
	sqlBodies, rowsBodies, watchBodies *bodyLimit
	connections                        int
	requests                           int64 // at once, for each route

	header    time.Duration // in which a client must send one
	stall     time.Duration // in which a client must send or take some of a body
	keepAlive time.Duration // between signs of life in a stream that has no end

	quickWatch, slowWatch *lane
}

const (
	headerBytes = 64 << 10
	idleTime    = 2 * time.Minute
	// shutdownTime is for cancelled requests to say so.
	shutdownTime = 2 * time.Second
)

var errShutdown = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

type server struct {
	limits
	db      *engine.DB
	address net.Addr
	loading *semaphore.Weighted // see largeLoads
	watched *semaphore.Weighted // see maxWatchedInAll
}

// Serve answers requests until ctx ends. It then cancels those that are running, and closes the listener.
// For HTTPS, pass it a TLS listener.
func Serve(ctx context.Context, listener net.Listener, db *engine.DB) error {
	return newServer(db).serve(ctx, listener)
}

func newServer(db *engine.DB) *server {
	return &server{db: db, loading: semaphore.NewWeighted(largeLoads), watched: semaphore.NewWeighted(maxWatchedInAll), limits: limits{
		sqlBodies: newBodyLimit(16 << 20), rowsBodies: newBodyLimit(1 << 30), watchBodies: newBodyLimit(1 << 20),
		connections: 4096, requests: 256,
		header: 10 * time.Second, stall: 30 * time.Second, keepAlive: 15 * time.Second,
		quickWatch: newLane(2, 250*time.Millisecond), slowWatch: newLane(1, 10*time.Second),
	}}
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	serving, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(errShutdown)
	s.address = listener.Addr()
	web := &http.Server{
		ConnState: closingBeyond(s.connections, s.db.Telemetry()),
		Handler:   s.router(), BaseContext: func(net.Listener) context.Context { return serving },
		MaxHeaderBytes: headerBytes, ReadHeaderTimeout: s.header, IdleTimeout: idleTime,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	stop(errShutdown)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	_ = web.Shutdown(grace) // whoever is left is cut off by Close
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// closingBeyond keeps so many connections open. One without a request gives way to a new one.
func closingBeyond(limit int, recorder *telemetry.Recorder) func(net.Conn, http.ConnState) {
	open := lobby.New(limit)
	return func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			recorder.CountConnections(telemetry.HTTP, 1)
			open.Enter(conn)
		case http.StateActive, http.StateIdle:
			open.SetBusy(conn, state == http.StateActive)
		case http.StateClosed, http.StateHijacked:
			open.Leave(conn)
			recorder.CountConnections(telemetry.HTTP, -1)
		}
	}
}
