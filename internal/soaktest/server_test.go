//go:build services && linux

package soaktest

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/nodetest"
)

// A server is a process of the real program, with its default settings.
type server struct {
	pg, http, data string
	process        *exec.Cmd
	log            bytes.Buffer // to be read once it has stopped
}

func startServer(t *testing.T, program string) *server {
	port := nodetest.FreePorts(2)
	s := &server{pg: nodetest.Loopback(port), http: nodetest.Loopback(port + 1), data: t.TempDir()}
	s.process = exec.Command(program, "serve", "--data", s.data, "--pg", s.pg, "--http", s.http, "--log-level", "warn")
	// In a session of its own, as a service is: Linux may share the cores by session.
	s.process.Stderr, s.process.SysProcAttr = &s.log, &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	must(t, s.process.Start())
	t.Cleanup(func() {
		s.kill()
		for line := range strings.Lines(s.log.String()) {
			if !strings.Contains(line, "ending a stalled connection") {
				t.Log("the server logged", line)
			}
		}
	})
	kafkatest.Eventually(t, func() error { return s.exec("SELECT 1") })
	return s
}

func (s *server) kill() {
	_ = s.process.Process.Kill() // it may have been already
	_ = s.process.Wait()
}

// connect takes settings as in a URL's query.
func (s *server) connect(ctx context.Context, settings string) (nodetest.Session, error) {
	conn, err := pgconn.Connect(ctx, "postgres://millrace@"+s.pg+"/millrace?sslmode=disable&"+settings)
	return nodetest.Session{PgConn: conn}, err
}

// query runs a script in a session of its own.
func (s *server) query(script string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	session, err := s.connect(ctx, "")
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	return session.Query(ctx, script)
}

func (s *server) exec(script string) error {
	_, err := s.query(script)
	return err
}

// An httpSession is a client of the other door, with connections of its own.
type httpSession struct {
	address   string
	transport *http.Transport
}

func (s *server) dialHTTP() httpSession { return httpSession{s.http, new(http.Transport)} }

func (h httpSession) Close(context.Context) error {
	h.transport.CloseIdleConnections()
	return nil
}

// call returns what came of the answer, also if that was cut short.
func (h httpSession) call(ctx context.Context, method, path, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+h.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := h.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}

func (h httpSession) Query(ctx context.Context, script string) ([][]string, error) {
	answer, err := h.call(ctx, http.MethodPost, "/v1/sql?format=csv", script)
	if err != nil || bytes.HasPrefix(answer, []byte("{")) { // a statement without rows is answered in JSON
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(answer)).ReadAll()
	if err != nil {
		return nil, err
	}
	return rows[1:], nil
}

// figures returns the server's metrics, and what only the kernel knows.
func (s *server) figures() (map[string]float64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	session := s.dialHTTP()
	defer session.Close(ctx)
	metrics, err := session.call(ctx, http.MethodGet, "/metrics", "")
	if err != nil {
		return nil, err
	}
	figures := map[string]float64{}
	for line := range strings.Lines(string(metrics)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			figures[name] = value
		}
	}
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", s.process.Process.Pid))
	if err != nil {
		return nil, err
	}
	figures["mappings"] = float64(bytes.Count(maps, []byte("\n")))
	figures["mapped_files"] = float64(bytes.Count(maps, []byte(s.data)))
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.process.Process.Pid))
	if err != nil {
		return nil, err
	}
	for _, descriptor := range descriptors {
		// The scheduler's pipes are pooled, and wait for the garbage collector.
		if target, err := os.Readlink(descriptor); err == nil && !strings.HasPrefix(target, "pipe:") {
			figures["files_and_sockets"]++
		}
	}
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.process.Process.Pid))
	if err != nil {
		return nil, err
	}
	for _, thread := range threads {
		var ran, waited float64
		text, _ := os.ReadFile(thread) // it may have ended
		if _, err := fmt.Sscan(string(text), &ran, &waited); err == nil {
			figures["runnable_seconds"] += waited / 1e9
		}
	}
	return figures, filepath.Walk(s.data, func(_ string, file fs.FileInfo, err error) error {
		if err == nil && !file.IsDir() { // files go while they are listed
			figures["files"]++
			figures["disk_bytes"] += float64(file.Size())
		}
		return nil
	})
}
