package millrace

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/pgclient"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	poolParameter = "pool_max_conns" // as pgx's pool names it
	defaultPool   = "32"

	// trustedIdle is how long a connection may rest before it is checked, since the server may have restarted.
	trustedIdle = time.Second
)

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the database is closed")

// Connect connects to a server at a URL such as postgres://millrace@127.0.0.1:5544/millrace.
//
// The DB keeps up to 32 connections, or as many as the URL's pool_max_conns says, and calls wait for a free one.
// A password is given as to psql: in the URL, in PGPASSWORD or in ~/.pgpass. For TLS, add sslmode=verify-full, and
// sslrootcert=FILE unless the system trusts the issuer. Other parameters are PostgreSQL's too, or settings for every session.
func Connect(ctx context.Context, url string) (*DB, error) {
	r, err := newRemote(url)
	if err != nil {
		return nil, publicError(err)
	}
	first, err := r.acquire(ctx)
	if err != nil {
		_ = r.close() // never fails
		return nil, publicError(err)
	}
	first.release()
	return &DB{backend: r}, nil
}

// remote is the backend that talks to a server.
type remote struct {
	config *pgconn.Config
	pool   *puddle.Pool[*pgconn.PgConn]
	life   context.Context // until close
	end    context.CancelFunc
}

func newRemote(url string) (*remote, error) {
	config, err := pgclient.ParseURL(url)
	if err != nil {
		return nil, err
	}
	given := cmp.Or(config.RuntimeParams[poolParameter], defaultPool)
	delete(config.RuntimeParams, poolParameter)
	size, err := strconv.ParseInt(given, 10, 32)
	if err != nil || size < 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a positive number, not %q", poolParameter, given)
	}
	return newPool(config, int32(size))
}

func newPool(config *pgconn.Config, size int32) (_ *remote, err error) {
	r := &remote{config: config}
	r.life, r.end = context.WithCancel(context.Background())
	r.pool, err = puddle.NewPool(&puddle.Config[*pgconn.PgConn]{
		MaxSize: size,
		Constructor: func(ctx context.Context) (*pgconn.PgConn, error) {
			return pgclient.Connect(ctx, config, "Check the URL, or start the server with millrace serve.")
		},
		// Unlike a farewell, this is safe while another goroutine uses the connection. The server cancels and rolls back.
		Destructor: func(conn *pgconn.PgConn) { _ = conn.Conn().Close() },
	})
	return r, err
}

func (r *remote) close() error {
	r.end()
	r.pool.Close()
	return nil
}

func (r *remote) acquire(ctx context.Context) (session, error) {
	for {
		held, err := r.pool.Acquire(ctx)
		if err != nil {
			return nil, r.explain(ctx, err)
		}
		rested := held.IdleDuration() > trustedIdle
		s := &remoteSession{remote: r, held: held, conn: held.Value(), state: engine.Idle}
		s.unwatch = context.AfterFunc(r.life, held.Destroy)
		if rested {
			_, err = s.run(ctx, "", transfer{})
		}
		if err == nil {
			return s, nil
		}
		s.release()
	}
}

// explain blames a failure to reach the server on the caller, if that is who stopped it.
func (r *remote) explain(ctx context.Context, err error) error {
	if r.life.Err() != nil {
		return errClosed
	}
	return cmp.Or(ctx.Err(), err)
}
