//go:build unix

package manualtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"mvdan.cc/sh/v3/interp"

	"github.com/millrace-db/millrace/internal/tlstest"
)

// A reader follows one page, with a terminal and a SQL session. Both reach the database in the folder's millrace-data:
// unless the page starts a server itself, one runs for as long as steps need it.
type reader struct {
	ctx    context.Context
	dir    string
	env    []string
	shell  *interp.Runner
	screen screen
	values values

	mu          sync.Mutex // the commands of a pipeline start side by side
	server      *server
	pagesServer bool // the page ran "millrace serve", which then keeps the directory from other commands
	session     *pgconn.PgConn
}

// newReader fills a folder with the files in testdata/shared and in the page's own testdata.
func newReader(t *testing.T, name string, env ...string) *reader {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	r := &reader{ctx: ctx, dir: t.TempDir(), values: values{}}
	t.Cleanup(func() {
		defer cancel()
		if err := r.stopServer(); err != nil {
			t.Error(err)
		}
	})
	for _, folder := range []string{"shared", name} {
		if err := os.CopyFS(r.dir, os.DirFS(filepath.Join("testdata", folder))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Fatal(err)
		}
	}
	tlstest.Write(t, r.dir)
	r.env = append([]string{asProgram + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "TMPDIR=" + t.TempDir()}, env...)
	var err error
	if r.shell, err = r.newShell(); err != nil {
		t.Fatal(err)
	}
	return r
}

var showsError = regexp.MustCompile(`(?i)\berror\b`)

// do takes a step. It may fail only if the page shows the error.
func (r *reader) do(s step) error {
	run := r.runShell
	if s.sql {
		run = r.runSQL
	}
	ctx, interrupt := context.WithCancel(r.ctx)
	defer interrupt()
	shown, endless := strings.CutSuffix(strings.TrimRight(s.shown, "\n"), "^C")
	before := make(chan string, 1)
	if endless {
		go func() {
			var output string
			await(ctx, func() bool { output = r.screen.String(); return values{}.compare(shown, output) == nil })
			before <- output
			interrupt()
		}()
	}
	err := run(ctx, r.values.fill(s.input))
	if interrupt(); endless {
		output := <-before
		r.screen.take()
		return r.values.compare(shown, output)
	}
	output := r.screen.take()
	if r.server != nil {
		output = r.server.asWritten(output)
	}
	_, exited := errors.AsType[interp.ExitStatus](err)
	_, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case err != nil && (!exited && !refused || !showsError.MatchString(shown)):
		return fmt.Errorf("%w\n%s", err, output)
	case shown != "":
		return r.values.compare(shown, output)
	}
	return nil
}

// runSQL prints notices, rows as values between bars, and an error's code and message.
func (r *reader) runSQL(ctx context.Context, sql string) error {
	if err := r.connect(ctx); err != nil {
		return err
	}
	results, err := r.session.Exec(ctx, sql).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			cells := make([]string, len(row))
			for i, value := range row {
				if cells[i] = string(value); value == nil {
					cells[i] = "NULL"
				}
			}
			fmt.Fprintln(&r.screen, strings.Join(cells, " | "))
		}
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		fmt.Fprintf(&r.screen, "ERROR %s: %s\n", refusal.Code, refusal.Message)
	}
	return err
}

func (r *reader) connect(ctx context.Context) error {
	if r.session != nil {
		return nil
	}
	if err := r.needServer(); err != nil {
		return err
	}
	config, err := pgconn.ParseConfig(r.server.real("postgres://millrace@127.0.0.1:5544/millrace?sslmode=prefer"))
	if err != nil {
		return err
	}
	config.Password, config.RuntimeParams = r.server.password, nil
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		fmt.Fprintf(&r.screen, "%s: %s\n", notice.Severity, notice.Message)
	}
	r.session, err = pgconn.ConnectConfig(ctx, config)
	return err
}

func (r *reader) needServer() (err error) {
	if r.server != nil {
		return nil
	}
	process := exec.CommandContext(r.ctx, program(), "serve", "--file-root=.", "--allow-s3")
	process.Dir, process.Env = r.dir, r.env
	r.server, err = startServer(r.ctx, process)
	r.pagesServer = false
	return err
}

func (r *reader) stopServer() (err error) {
	if r.session != nil {
		err = r.session.Close(r.ctx)
	}
	if r.server != nil {
		err = errors.Join(err, r.server.stop())
	}
	r.server, r.session = nil, nil
	return err
}

var program = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
})
