// Package examples_test runs each example as a user would, and compares what it prints with answers that the tests
// work out for themselves.
package examples_test

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-db/millrace/command"
)

// TestMain lets the test binary stand for the program, which saves linking that.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "millrace" {
		command.Main()
	}
	os.Exit(m.Run())
}

// Reading every file also tells go test's cache that the results depend on them.
func TestExamplesUseOnlyPublicPackages(t *testing.T) {
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if regexp.MustCompile(`millrace/interna[l]/`).Match(text) {
			t.Errorf("%s names an internal package", path)
		}
		return err
	}))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An example is one that has been started.
type example struct {
	*testing.T
	command *exec.Cmd
	lines   *bufio.Reader
	tmp     string // its TMPDIR
	printed string // until its end, or until it began to wait for Ctrl-C
	serving bool
}

// start runs a command in a process group of its own, as a terminal would. Variables come first, as for env.
func start(t *testing.T, args ...string) *example {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	e := &example{T: t, tmp: t.TempDir(), command: exec.Command("env", args...)}
	e.command.Env = append(os.Environ(), "TMPDIR="+e.tmp, "MILLRACE="+self,
		"MILLRACE_DATA="+filepath.Join(e.tmp, "the user's own")) // which no example may create
	e.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := e.command.StdoutPipe()
	check(t, err)
	e.command.Stderr, e.lines = e.command.Stdout, bufio.NewReader(out)
	check(t, e.command.Start())
	t.Cleanup(func() {
		if e.command.ProcessState == nil {
			_ = e.end(true) // the test has failed already
		}
		if t.Failed() {
			t.Log(e.printed)
		}
	})
	for err == nil && !e.serving {
		var line string
		line, err = e.lines.ReadString('\n')
		e.printed, e.serving = e.printed+line, strings.HasPrefix(line, "Ctrl-C")
	}
	return e
}

func (e *example) end(interrupt bool) error {
	if interrupt {
		_ = syscall.Kill(-e.command.Process.Pid, syscall.SIGINT) // it may have ended
	}
	rest, _ := io.ReadAll(e.lines)
	e.printed += string(rest)
	return e.command.Wait()
}

// finish presses Ctrl-C if the example waits for that. It must succeed, and leave no file or process.
func (e *example) finish() *example {
	e.Helper()
	check(e.T, e.end(e.serving))
	if left, _ := filepath.Glob(e.tmp + "/*"); left != nil {
		e.Errorf("it left %v", left)
	}
	e.await("its processes to end", func() bool { return syscall.Kill(-e.command.Process.Pid, 0) != nil })
	return e
}

func (e *example) await(what string, done func() bool) {
	e.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.Fatal("gave up waiting for ", what)
		}
	}
}

// find returns what the pattern's group matches in the output.
func (e *example) find(pattern string) string {
	e.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(e.printed)
	if match == nil {
		e.Fatalf("nothing matches %s", pattern)
	}
	return match[1]
}

// table returns the rows that are printed under a heading, whose names are given with spaces between them.
func (e *example) table(heading string) (rows [][]string) {
	e.Helper()
	body := e.find(`(?m)^ *` + strings.ReplaceAll(heading, " ", `[ |]+`) + `\n(?:[-+]+\n)?((?:[^(\n].*\n)*)`)
	for line := range strings.Lines(body) {
		row := strings.Fields(line)
		if strings.Contains(line, "|") {
			row = regexp.MustCompile(` *\| *`).Split(strings.TrimSpace(line), -1)
		}
		rows = append(rows, row)
	}
	return rows
}

func (e *example) expect(heading string, want [][]string) {
	e.Helper()
	same(e.T, heading, e.table(heading), want)
}

func same(t *testing.T, what string, got, want [][]string) {
	t.Helper()
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func row(values ...any) (texts []string) {
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	check(t, err)
	return n
}

// query asks the example's server, and returns the rows without their heading.
func (e *example) query(sql string) [][]string {
	e.Helper()
	response, err := http.Post(e.find(`Dashboard: (\S+)/#`)+"/v1/sql?format=csv", "text/plain", strings.NewReader(sql))
	check(e.T, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		e.Fatalf("%s\ngave %s %v", sql, text, err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	check(e.T, err)
	return rows[1:]
}

// checkDashboard runs each panel of the one whose address was printed, and waits for its first to change.
func (e *example) checkDashboard() {
	e.Helper()
	saved := e.query("SELECT panels FROM console.dashboards WHERE name = '" + e.find(`/#/dashboards/(\w+)`) + "'")
	var panels []struct{ Title, Kind, SQL string }
	check(e.T, json.Unmarshal([]byte(saved[0][0]), &panels))
	for _, panel := range panels {
		rows := e.query(panel.SQL)
		if len(rows) == 0 {
			e.Fatalf("the panel %q is empty", panel.Title)
		}
		if _, err := strconv.ParseFloat(rows[0][len(rows[0])-1], 64); err != nil && panel.Kind != "table" {
			e.Errorf("the panel %q has nothing to draw: %v", panel.Title, err)
		}
	}
	before := e.query(panels[0].SQL)
	e.await("the dashboard to change", func() bool { return !slices.Equal(e.query(panels[0].SQL)[0], before[0]) })
}

// generate runs a generator of an example in a folder, and returns its output.
func generate(t *testing.T, dir, pkg string, args ...string) []byte {
	t.Helper()
	program := filepath.Join(t.TempDir(), "generator")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	generator := exec.Command(program, args...)
	generator.Dir = dir
	out, err := generator.Output()
	check(t, err)
	return out
}

func TestBadArgumentsGetTheUsage(t *testing.T) {
	for _, args := range [][]string{{"--help"}, {"--rows"}, {"--size", "1"}, {"rows", "1"}} {
		e := start(t, append([]string{"crimes/run"}, args...)...)
		if err := e.end(false); e.command.ProcessState.ExitCode() != 2 || !strings.Contains(e.printed, "run --file PATH") {
			t.Errorf("%v gave %v", args, err)
		}
	}
}
