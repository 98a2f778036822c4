package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A terminal is a pseudo-terminal on which the program runs.
type terminal struct {
	t               *testing.T
	master, slave   *os.File
	history, unread string
	program         *exec.Cmd
}

func openShell(t *testing.T, db database) *terminal {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(err)
	must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(err)
	s := &terminal{t: t, master: os.NewFile(uintptr(fd), "terminal"), history: filepath.Join(t.TempDir(), "history")}
	s.slave, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	t.Cleanup(func() { _, _ = s.master.Close(), s.slave.Close() })

	command := program(t, "sql", string(db))
	command.Env = append(command.Env, "TERM=xterm", "PGPASSWORD=", "MILLRACE_HISTORY="+s.history)
	command.Stdin, command.Stdout, command.Stderr = s.slave, s.slave, s.slave
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(command.Start())
	s.program = command
	return s
}

// see waits for each phrase in turn, and returns all that came up to the last.
func (s *terminal) see(phrases ...string) (seen string) {
	s.t.Helper()
	_ = s.master.SetReadDeadline(time.Now().Add(time.Minute))
	for _, phrase := range phrases {
		for buffer := make([]byte, 4096); !strings.Contains(s.unread, phrase); {
			n, err := s.master.Read(buffer)
			if s.unread += string(buffer[:n]); err != nil {
				s.t.Fatalf("no %q in %q: %v", phrase, s.unread, err)
			}
		}
		before, after, _ := strings.Cut(s.unread, phrase)
		seen, s.unread = seen+before+phrase, after
	}
	return seen
}

func (s *terminal) press(keys string, phrases ...string) string {
	s.t.Helper()
	_, _ = s.master.WriteString(keys)
	return s.see(phrases...)
}

// editing is what the editor prints once it has the terminal.
const editing = "\x1b[?2004h"

// enter types at the next prompt.
func (s *terminal) enter(keys string, phrases ...string) string {
	s.t.Helper()
	s.see(editing)
	return s.press(keys, phrases...)
}

func (s *terminal) expectCleanEnd() {
	s.t.Helper()
	err := s.program.Wait()
	if modes, _ := unix.IoctlGetTermios(int(s.slave.Fd()), unix.TCGETS); err != nil || modes.Lflag&unix.ECHO == 0 {
		s.t.Errorf("it ended with %v, and left the terminal as %+v", err, modes)
	}
}

func TestShellEditsCompletesCancelsAndRemembers(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		s := openShell(t, db)
		s.enter("create table orders (city text,\rcents int);\r", "        -> cents int);", "CREATE TABLE", "Time: ")
		s.enter("copy orders from stdin;\r", "Enter the data")
		s.enter("Oslo\t7\r")
		s.enter("\\.\r", "COPY 1")
		s.enter("sel\tci\t from ord\t where ce\t = 7;\r", "select city from orders where cents = 7;", " Oslo\r\n(1 row)")
		s.enter("\x1b[A\x7f\x7f8;\r", "(0 rows)")
		s.enter("select 6 * 7; select pg_sleep(1000);\r", " 42", "Time: ")
		s.press("\x03", "ERROR 57014")
		s.enter("drop table orders\x03", "^C")
		if seen := s.enter("select chr(27) || '[31m';\r", ` \u001b[31m`, "(1 row)"); strings.Contains(seen, "\x1b[31m") {
			t.Errorf("data has driven the terminal: %q", seen)
		}
		s.enter("select 1 as a, repeat('x', 99) as b;\r", "-[ row 1 ]", "a | 1")
		s.enter("select generate_series(1, 2000);\r", "(the first 1,000 of 2,000 rows")
		s.enter("begin; select 1 / 0; drop table orders;\r", "ERROR 22012", "The rest was not run")
		s.enter("rollback;\r", "millrace!> ", "ROLLBACK")
		s.enter("create user ann password 'sesame';\r", "CREATE ROLE")
		s.enter("\\d ord\t\r", "Table public.orders", "cents  | integer")
		s.enter("\x04")
		s.expectCleanEnd()
		saved, _ := os.ReadFile(s.history)
		if !strings.Contains(string(saved), `(city text,\ncents int);`) || strings.Contains(string(saved), "sesame") {
			t.Errorf("the history is:\n%s", saved)
		}
	})
}

func TestShellAsksForAPasswordAndOutlivesItsSession(t *testing.T) {
	t.Parallel()
	server := startServer(t, t.TempDir(), "--password-file="+writeFile(t, "password", "sesame"))
	s := openShell(t, server.database())
	s.see("Password for millrace: ")
	if seen := s.press("sesame\r", "End a statement"); strings.Contains(seen, "sesame") {
		t.Errorf("the password was shown: %q", seen)
	}
	s.enter("create table t (n int); set idle_in_transaction_session_timeout = 1; begin;\r", "BEGIN")
	for seen := ""; !strings.Contains(seen, "ERROR"); time.Sleep(20 * time.Millisecond) {
		seen = s.enter("insert into t values (1);\r", "\x1b[?2004l", "\r\n")
	}
	s.see("The session is gone")
	s.enter("select count(*) + 40 from t;\r", "millrace?> ", "Connected again", " 40\r\n")
	s.see(editing)
	_ = s.program.Process.Signal(syscall.SIGTERM)
	s.expectCleanEnd()
}
