//go:build unix

package manualtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/cli"
)

// This binary is the program when asProgram is set.
const asProgram = "MILLRACE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// A screen collects the output of processes while the test reads it.
type screen struct {
	mu   sync.Mutex
	text []byte
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.text)
}

func (s *screen) take() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := string(s.text)
	s.text = nil
	return text
}

// await reports whether the condition came to hold before ctx ended.
func await(ctx context.Context, condition func() bool) bool {
	for ticks := time.Tick(2 * time.Millisecond); !condition(); <-ticks {
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}

// A server is a running "millrace serve" or "millrace demo".
type server struct {
	process  *exec.Cmd
	ended    context.Context
	log      screen
	password string
}

var announced = map[string]*regexp.Regexp{
	"5544": regexp.MustCompile(`postgres://millrace@(127\.0\.0\.1:\d+)/`),
	"8544": regexp.MustCompile(`(?:http=|"http":"|https?://)(127\.0\.0\.1:\d+)\D`),
}

func startServer(ctx context.Context, process *exec.Cmd) (*server, error) {
	ended, end := context.WithCancel(context.Background())
	s := &server{process: process, ended: ended}
	process.Args = append(process.Args, "--pg=127.0.0.1:0", "--http=127.0.0.1:0")
	process.Stdout, process.Stderr = &s.log, &s.log
	if err := process.Start(); err != nil {
		end()
		return nil, err
	}
	go func() {
		_ = process.Wait() // stop looks at the status
		end()
	}()
	await(ctx, func() bool { return s.address("5544") != "" || ended.Err() != nil })
	if s.address("5544") == "" {
		_ = s.stop() // the log says more
		return nil, fmt.Errorf("the server did not start:\n%s", &s.log)
	}
	return s, nil
}

// address returns that of the listener to which pages give a port, once the server has announced it.
func (s *server) address(port string) string {
	if match := announced[port].FindStringSubmatch(s.log.String()); match != nil {
		return match[1]
	}
	return ""
}

func (s *server) stop() error {
	_ = s.process.Process.Signal(syscall.SIGTERM) // it may have ended
	<-s.ended.Done()
	if !s.process.ProcessState.Success() {
		return fmt.Errorf("the server ended with %s:\n%s", s.process.ProcessState, &s.log)
	}
	return nil
}

// real replaces the addresses that pages use by the server's.
func (s *server) real(text string) string {
	return serverAddress.ReplaceAllStringFunc(text, func(address string) string {
		_, port, _ := strings.Cut(address, ":")
		return s.address(port)
	})
}

// asWritten is the reverse of real.
func (s *server) asWritten(text string) string {
	for port := range announced {
		if address := s.address(port); address != "" {
			text = strings.ReplaceAll(text, address, "127.0.0.1:"+port)
		}
	}
	return text
}
