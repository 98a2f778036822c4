package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/httpapi"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/kafka"
	"github.com/millrace-db/millrace/internal/ingest/s3"
	"github.com/millrace-db/millrace/internal/pgwire"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func serveCommand(dir storage) *cobra.Command {
	var at addresses
	var allowed fileFlags
	var observed telemetryFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve a database to PostgreSQL and HTTP clients",
		Long: `Serve a database to PostgreSQL and HTTP clients.

It keeps its data in a directory, or with --etcd, --kafka and --store joins a cluster. Without a password it listens
on loopback only. Ctrl-C or SIGTERM stops it cleanly.`,
		Example: `  millrace serve
  millrace serve --data /var/lib/millrace --pg :5544 --http :8544 --password-file secret --tls-cert cert.pem --tls-key key.pem
  millrace serve --etcd etcd://etcd1/shop --kafka kafka://kafka1/shop --store s3://data/shop`,
		Args: cobra.NoArgs,
		RunE: action(func([]string) error {
			files, err := allowed.access()
			if err != nil {
				return err
			}
			var exporters closers
			defer func() { _ = exporters.Close() }() // they log what they lose
			if dir.telemetry, err = observed.start(&exporters); err != nil {
				return err
			}
			ctx, stop := untilInterrupted()
			defer stop()
			err = serve(ctx, dir, at, files, func(ctx context.Context, s *server) error {
				if s.db.Created() {
					slog.Info("created a database", "data", dir.data)
				}
				slog.Info("serving", "data", dir.data, "url", s.url(), "http", s.http.Addr().String(), "version", version(),
					"password", s.db.Logins().IsProtected(), "tls", s.tls != nil)
				select {
				case <-ctx.Done():
					slog.Info("stopping")
				case <-s.db.Drained():
					slog.Info("stopping, as this node has been drained")
					stop()
				}
				return nil
			})
			if err == nil {
				slog.Info("stopped")
			}
			return err
		}),
	}
	dir.addFlags(command, "keep the database in this `DIR`")
	at.addFlags(command)
	at.node = new(nodeFlags)
	at.node.addFlags(command)
	allowed.addFlags(command)
	observed.addFlags(command)
	return command
}

// fileFlags say which files a server's clients may name in SQL.
type fileFlags struct {
	root    string
	allowS3 string
}

func (f *fileFlags) addFlags(command *cobra.Command) {
	textFlag(command, &f.root, "file-root", "", "let superusers read and write the files under this `DIR`; by default none")
	textFlag(command, &f.allowS3, "allow-s3", "false", "let superusers read s3:// URLs with the server's credentials, a `BOOL`")
	command.Flag("allow-s3").NoOptDefVal = "true"
}

// access opens the root, which stays open for the life of the process.
func (f *fileFlags) access() (files ingest.Access, _ error) {
	allowS3, err := strconv.ParseBool(f.allowS3)
	if err != nil {
		return files, sqlerr.New(sqlerr.InvalidParameterValue, "--allow-s3 must be true or false, not %q", f.allowS3)
	}
	if allowS3 {
		files.S3 = s3.New()
	}
	if f.root != "" {
		if files.Root, err = os.OpenRoot(f.root); err != nil {
			return files, sqlerr.New(sqlerr.InvalidParameterValue, "--file-root: %w", err)
		}
	}
	return files, nil
}

// addresses are where a server listens, and how it guards them.
type addresses struct {
	pg, http string
	node     *nodeFlags // nil if it cannot be part of a cluster
	guardFlags
}

func (a *addresses) addFlags(command *cobra.Command) {
	textFlag(command, &a.pg, "pg", "127.0.0.1:5544", "listen for PostgreSQL clients at this `ADDR`")
	textFlag(command, &a.http, "http", "127.0.0.1:8544", "listen for HTTP at this `ADDR`")
	a.guardFlags.addFlags(command)
}

// A server is an open database and its listeners.
type server struct {
	db       *engine.DB
	pg, http net.Listener
	tls      *tls.Config // or nil
	services closers     // of a cluster
}

func (s *server) url() string { return "postgres://millrace@" + s.pg.Addr().String() + "/millrace" }

// ballastBytes are never touched, so they take no memory. The collector paces itself by the live heap, which is tiny while
// the rows are in mapped files: without them, short queries would start it dozens of times a second.
const ballastBytes = 16 << 20

// serve serves a directory until ctx ends or something fails. Meanwhile it runs alongside.
func serve(ctx context.Context, dir storage, at addresses, files ingest.Access, alongside func(context.Context, *server) error) (err error) {
	s := new(server)
	defer func() { err = errors.Join(err, s.close()) }()
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	dir.streams = kafka.Dialer{}
	if err := s.start(ctx, dir, at, files); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return pgwire.Serve(ctx, s.pg, s.db, pgwire.Options{TLS: s.tls}) })
	group.Go(func() error { return httpapi.Serve(ctx, s.http, s.db) })
	group.Go(func() error { return alongside(ctx, s) })
	return group.Wait()
}

// start listens before it opens, so that a busy port leaves no new directory behind. But it binds to no address that
// other machines could reach until it knows that there is a password.
func (s *server) start(ctx context.Context, dir storage, at addresses, files ingest.Access) (err error) {
	pg, pgErr := resolve("--pg", at.pg)
	web, webErr := resolve("--http", at.http)
	password, passwordErr := at.password()
	s.tls, err = at.tls()
	if err := cmp.Or(pgErr, webErr, passwordErr, err); err != nil {
		return err
	}
	exposure := cmp.Or(unlessLoopback("--pg", at.pg, pg), unlessLoopback("--http", at.http, web))
	if exposure != nil && password == "" {
		if entries, _ := os.ReadDir(dir.data); len(entries) == 0 && !at.inCluster() {
			return exposure
		}
		if s.db, err = s.open(ctx, dir, at, files, pg, web); err != nil {
			return err
		}
		if !s.db.Logins().IsProtected() {
			return exposure
		}
	}
	if s.pg, err = listen("--pg", pg); err != nil {
		return err
	}
	if s.http, err = listen("--http", web); err != nil {
		return err
	}
	if s.tls != nil {
		s.http = tls.NewListener(s.http, s.tls)
	} else if exposure != nil {
		slog.Warn("without --tls-cert, rows and HTTP passwords cross the network unencrypted")
	}
	if s.db == nil {
		if s.db, err = s.open(ctx, dir, at, files, s.pg.Addr().(*net.TCPAddr), s.http.Addr().(*net.TCPAddr)); err != nil {
			return err
		}
	}
	if password != "" {
		if err := s.db.SetPassword(ctx, password); err != nil {
			return err
		}
	}
	return s.db.Advertise(s.url())
}

func (a addresses) inCluster() bool { return a.node != nil && a.node.given() }

func (s *server) open(ctx context.Context, dir storage, at addresses, files ingest.Access, pg, web *net.TCPAddr) (_ *engine.DB, err error) {
	if at.inCluster() {
		return at.node.join(ctx, dir, files, pg, web, &s.services)
	}
	if at.node != nil {
		if dir.shards, err = count("--shards", at.node.shards); err == nil {
			err = at.node.refuseAlone()
		}
	}
	if err != nil {
		return nil, err
	}
	return dir.open(files)
}

func (s *server) close() error {
	for _, listener := range []net.Listener{s.pg, s.http} {
		if listener != nil {
			_ = listener.Close() // it is closed already if it has served
		}
	}
	if s.db == nil {
		return s.services.Close()
	}
	return errors.Join(s.db.Close(), s.services.Close())
}

func resolve(flag, address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s: %w", flag, err).WithHint("An address looks like 127.0.0.1:5544.")
	}
	return resolved, nil
}

func listen(flag string, address *net.TCPAddr) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, sqlerr.From(err).WithHint("Choose another address with %s; port 0 picks a free one.", flag)
	}
	return listener, nil
}
