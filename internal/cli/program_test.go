//go:build unix

package cli

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/fileformat"
)

// The tests run the real program: this binary is it when asProgram is set.
const asProgram = "MILLRACE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(Main(os.Args[1:]))
	}
	_ = flag.Set("test.parallel", strconv.Itoa(3*runtime.GOMAXPROCS(0))) // the tests mostly wait for programs; an argument still wins
	os.Exit(m.Run())
}

// program returns a command that is killed, at the latest, when the test ends.
func program(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, os.Args[0], args...)
	command.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0")
	return command
}

type outcome struct {
	stdout, stderr string
	status         int
}

func runProgram(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	command := program(t, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil && command.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// expect checks the exit status, and that standard error mentions each phrase.
func (o outcome) expect(t *testing.T, status int, phrases ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("exit status %d, want %d:\n%s", o.status, status, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.stderr, phrase) {
			t.Errorf("no %q in:\n%s", phrase, o.stderr)
		}
	}
	return o
}

// expectNo checks that standard error mentions none of the phrases.
func (o outcome) expectNo(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.stderr, phrase) {
			t.Errorf("%q in:\n%s", phrase, o.stderr)
		}
	}
}

// A database is the flag that names one.
type database string

func inDirectory(dir string) database { return database("--data=" + dir) }

func (d database) run(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	return runProgram(t, stdin, append(args, string(d))...)
}

// query returns the rows of a result as CSV. It is for preparing and checking, so it spares starting the program.
func (d database) query(t *testing.T, sql string) string {
	t.Helper()
	var where target
	if name, value, _ := strings.Cut(string(d), "="); name == "--url" {
		where.url = value
	} else {
		where.data, where.scratch = value, true
		syscall.ForkLock.RLock() // a program that another test is starting would hold the directory's lock for a moment
		defer syscall.ForkLock.RUnlock()
	}
	conn, err := where.connect(nil)
	if err != nil {
		t.Fatal(err)
	}
	var csv strings.Builder
	if err := errors.Join(conn.run(t.Context(), sql, newOutput(&csv, fileformat.CSV, false)), conn.close()); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	_, rows, _ := strings.Cut(csv.String(), "\n")
	return strings.TrimSuffix(rows, "\n")
}

// awaitRows repeats a query until it gives them.
func (d database) awaitRows(t *testing.T, sql, want string) {
	t.Helper()
	for began := time.Now(); d.query(t, sql) != want; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("%s never gave %q", sql, want)
		}
	}
}

func (d database) expectRows(t *testing.T, sql, want string) {
	t.Helper()
	if got := d.query(t, sql); got != want {
		t.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

// bothWays runs a test on a new database in process, and on one that a server holds.
func bothWays(t *testing.T, test func(*testing.T, database)) {
	t.Parallel()
	t.Run("data", func(t *testing.T) { test(t, inDirectory(t.TempDir())) })
	t.Run("url", func(t *testing.T) { test(t, startServer(t, t.TempDir()).database()) })
}

// A running program is one that goes on while the test does.
type running struct {
	*exec.Cmd
	stdin  io.WriteCloser
	output *bufio.Reader // standard output and standard error
	url    string
	http   string // host:port
}

func start(t *testing.T, args ...string) *running {
	t.Helper()
	r := &running{Cmd: program(t, args...)}
	stdin, inErr := r.StdinPipe()
	output, outErr := r.StdoutPipe()
	r.Stderr = r.Stdout
	if err := errors.Join(inErr, outErr, r.Start()); err != nil {
		t.Fatal(err)
	}
	r.stdin, r.output = stdin, bufio.NewReader(output)
	t.Cleanup(func() { r.stop(os.Kill) })
	return r
}

// await reads the output up to the first match of a pattern, and returns that.
func (r *running) await(t *testing.T, pattern string) string {
	t.Helper()
	var seen strings.Builder
	for {
		line, err := r.output.ReadString('\n')
		if match := regexp.MustCompile(pattern).FindString(line); match != "" {
			return match
		}
		if seen.WriteString(line); err != nil {
			t.Fatalf("no %s in:\n%s", pattern, &seen)
		}
	}
}

// stop sends a signal and waits for the program to end, if it has not.
func (r *running) stop(signal os.Signal) outcome {
	_ = r.Process.Signal(signal)
	rest, _ := io.ReadAll(r.output)
	_ = r.Wait()
	return outcome{stderr: string(rest), status: r.ProcessState.ExitCode()}
}

func (r *running) database() database { return database("--url=" + r.url) }

const urlPattern = `postgres://\S+`

func startServer(t *testing.T, dir string, flags ...string) *running {
	t.Helper()
	server := start(t, append([]string{"serve", "--data", dir, "--pg=127.0.0.1:0", "--http=127.0.0.1:0"}, flags...)...)
	server.url, server.http, _ = strings.Cut(server.await(t, urlPattern+` http=\S+`), " http=")
	return server
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
