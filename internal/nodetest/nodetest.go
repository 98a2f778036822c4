//go:build linux

// Package nodetest runs a cluster's nodes as processes of the real program, on real services. No process outlives its test.
package nodetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Build returns the path of the program, which is MILLRACE_TEST_BINARY or else built from the working tree.
func Build(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("MILLRACE_TEST_BINARY"); path != "" {
		return path
	}
	path := filepath.Join(t.TempDir(), "millrace")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/millrace-db/millrace/cmd/millrace").CombinedOutput(); err != nil {
		t.Fatalf("building the program: %v\n%s", err, output)
	}
	return path
}

// UniqueName returns one that suits a topic, a keyspace, and a prefix in etcd or S3.
func UniqueName() string { return "test_" + strings.ToLower(rand.Text()) }

var portsTried atomic.Int32

// FreePorts returns the first of so many consecutive ones. They lie below those that the kernel gives to outgoing
// connections, also with 10000 added, so they stay free while their server is down.
func FreePorts(count int) int {
	const lowest, span = 20000, 2700
	for {
		first := lowest + (os.Getpid()*100+int(portsTried.Add(int32(count)))-count)%span
		free := true
		for port := first; port < first+count && free; port++ {
			listener, err := net.Listen("tcp", Loopback(port))
			free = err == nil && listener.Close() == nil
		}
		if free {
			return first
		}
	}
}

// Loopback returns the address of a port there.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// A Cluster is what its nodes have in common.
type Cluster struct {
	Program  string
	Flags    []string // of serve
	Env      []string // if not the test's
	Password string   // or none
	Nodes    []*Node
}

// A Node keeps its addresses and its directory from one process to the next. Only Connect is safe for concurrent use.
type Node struct {
	Name, PG string   // the addresses for other nodes and for clients
	Launcher []string // a command that becomes the one which follows it

	cluster *Cluster
	dir     string
	process *os.Process
	ended   chan struct{}
}

// Add returns a node that has not been started. Its log is shown if the test fails.
func (c *Cluster) Add(t testing.TB, host string) *Node {
	port := FreePorts(2)
	n := &Node{Name: fmt.Sprintf("%s:%d", host, port), PG: fmt.Sprintf("%s:%d", host, port+1), cluster: c, dir: t.TempDir()}
	t.Cleanup(func() {
		if n.Kill(); t.Failed() {
			t.Logf("the log of node %s:\n%s", n.Name, n.Log())
		}
	})
	c.Nodes = append(c.Nodes, n)
	return n
}

// Start launches some nodes together, and returns once all take clients.
func Start(t testing.TB, nodes ...*Node) {
	t.Helper()
	for _, n := range nodes {
		n.Launch(t)
	}
	for _, n := range nodes {
		for deadline := time.Now().Add(time.Minute); !strings.Contains(n.LastLog(), "msg=serving"); time.Sleep(10 * time.Millisecond) {
			if !n.Runs() || time.Now().After(deadline) {
				t.Fatalf("node %s did not start:\n%s", n.Name, n.LastLog())
			}
		}
	}
}

const launchMark = "-- a new process\n"

// Launch starts a process without waiting for it.
func (n *Node) Launch(t testing.TB) {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(n.dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	fmt.Fprint(log, launchMark)
	args := slices.Concat(n.Launcher, []string{n.cluster.Program, "serve", "--data", n.data(), "--peer", n.Name, "--pg", n.PG, "--http", Loopback(0)}, n.cluster.Flags)
	command := exec.Command(args[0], args[1:]...)
	command.Env = n.cluster.Env
	command.Env = append(command.Environ(), "MILLRACE_PASSWORD="+n.cluster.Password)
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	n.process, n.ended = command.Process, ended
	go func() {
		defer close(ended)
		_ = command.Wait() // most are killed
	}()
}

func (n *Node) data() string { return filepath.Join(n.dir, "data") }

// Log returns what the node's processes have said.
func (n *Node) Log() string {
	text, _ := os.ReadFile(filepath.Join(n.dir, "log")) // there is none before the first
	return string(text)
}

// LastLog returns what the last of them has said.
func (n *Node) LastLog() string {
	log := n.Log()
	return log[strings.LastIndex(log, launchMark):]
}

// Runs reports whether the node has a process.
func (n *Node) Runs() bool {
	select {
	case <-n.ended:
		return false
	default:
		return n.process != nil
	}
}

// Signal does nothing to a process that has ended.
func (n *Node) Signal(signal os.Signal) { _ = n.process.Signal(signal) }

// Kill ends the process as a crash would.
func (n *Node) Kill() {
	if n.Runs() {
		n.Signal(os.Kill)
		<-n.ended
	}
}

// Wipe kills the node and deletes its directory.
func (n *Node) Wipe(t testing.TB) {
	t.Helper()
	n.Kill()
	if err := os.RemoveAll(n.data()); err != nil {
		t.Fatal(err)
	}
}

// URL returns the administrator's.
func (n *Node) URL() string {
	return fmt.Sprintf("postgres://millrace:%s@%s/millrace?sslmode=disable", n.cluster.Password, n.PG)
}

// A Session is a connection for one goroutine.
type Session struct{ *pgconn.PgConn }

// Connect opens a session.
func (n *Node) Connect(ctx context.Context) (Session, error) {
	conn, err := pgconn.Connect(ctx, n.URL())
	return Session{conn}, err
}

// Query runs a script in a session of its own.
func (n *Node) Query(ctx context.Context, script string) ([][]string, error) {
	session, err := n.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close(ctx)
	return session.Query(ctx, script)
}

// Query returns the rows of a script's last statement. NULL is the empty string.
func (s Session) Query(ctx context.Context, script string) (rows [][]string, _ error) {
	results, err := s.Exec(ctx, script).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
