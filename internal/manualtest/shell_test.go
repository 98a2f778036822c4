//go:build unix

package manualtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

var (
	// utilities are on every Unix. The clients are there for the tests behind the services tag.
	utilities = strings.Fields("cat cp cut grep gunzip gzip head ls mkdir mv sort tail tr wc")
	clients   = []string{"curl", "psql"}
)

func parseShell(text string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(valueName.ReplaceAllString(text, "value")), "")
}

// newShell interprets commands itself, so that it sees each program's arguments as they have been expanded.
func (r *reader) newShell() (*interp.Runner, error) {
	return interp.New(interp.Dir(r.dir), interp.Env(expand.ListEnviron(r.env...)), interp.StdIO(nil, &r.screen, &r.screen),
		interp.Params("-o", "pipefail"),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.execute }),
		interp.OpenHandler(func(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
			if err := checkArguments([]string{strings.TrimPrefix(path, r.dir+"/")}); err != nil {
				return nil, err
			}
			return interp.DefaultOpenHandler()(ctx, path, flag, mode)
		}))
}

func (r *reader) runShell(ctx context.Context, text string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return err
	}
	for _, statement := range file.Stmts {
		statement.Background = false // a server goes on by itself
		if err := r.shell.Run(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", text[statement.Pos().Offset():statement.End().Offset()], err)
		}
	}
	return nil
}

// withoutGoRun names the program as if it were installed.
func withoutGoRun(args []string) []string {
	if len(args) >= 3 && strings.Join(args[:3], " ") == "go run ./cmd/millrace" {
		return append([]string{"millrace"}, args[3:]...)
	}
	return args
}

func (r *reader) execute(ctx context.Context, args []string) error {
	process, err := r.prepare(ctx, withoutGoRun(args))
	if process == nil {
		return err
	}
	shell := interp.HandlerCtx(ctx)
	process.Stdin, process.Stdout, process.Stderr = shell.Stdin, shell.Stdout, shell.Stderr
	err = process.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return interp.ExitStatus(exit.ExitCode())
	}
	return err
}

// prepare returns the process to run, with the server running or not as it needs. A server it starts itself.
func (r *reader) prepare(ctx context.Context, args []string) (*exec.Cmd, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	shell, name := interp.HandlerCtx(ctx), args[0]
	if name != "millrace" && !slices.Contains(utilities, name) && !slices.Contains(clients, name) {
		return nil, fmt.Errorf("the test does not run %s", name)
	}
	var set []string // by the page
	for variable, value := range shell.Env.Each {
		if pair := variable + "=" + value.String(); value.Exported && !slices.Contains(r.env, pair) && !strings.HasSuffix(variable, "PWD") {
			set = append(set, pair)
		}
	}
	serves := name == "millrace" && len(args) > 1 && (args[1] == "serve" || args[1] == "demo") && !slices.Contains(args, "--help")
	if serves {
		args = without(without(args, "--pg"), "--http")
	}
	given := slices.Concat(args[1:], set)
	if err := checkArguments(given); err != nil {
		return nil, err
	}
	env := slices.Concat(r.env, set)
	if serves {
		return nil, r.serve(shell, args, env)
	}

	switch {
	case slices.ContainsFunc(given, serverAddress.MatchString):
		if err := r.needServer(); err != nil {
			return nil, err
		}
		for _, list := range [][]string{args, env} {
			for i := range list {
				list[i] = r.server.real(list[i])
			}
		}
	case slices.Contains(clients, name):
		return nil, fmt.Errorf("%s is not given the server's address", name)
	case name == "millrace" && !r.pagesServer:
		if err := r.stopServer(); err != nil {
			return nil, err
		}
	}
	switch name {
	case "millrace":
		name = program()
	case "curl": // whatever else it is given, it reaches only the server
		args = slices.Insert(args, 1, "--silent", "--show-error", "--connect-to", "::"+r.server.address("8544"))
		if !slices.ContainsFunc(args, func(arg string) bool { return arg == "-f" || strings.HasPrefix(arg, "--fail") }) {
			args = append(args, "--fail-with-body")
		}
	}
	process := exec.CommandContext(ctx, name, args[1:]...)
	process.Dir, process.Env = shell.Dir, env
	return process, nil
}

// serve starts the page's own server in place of any other, on ports of the test's.
func (r *reader) serve(shell interp.HandlerContext, args, env []string) (err error) {
	if err := r.stopServer(); err != nil {
		return err
	}
	if args[1] == "demo" {
		args = append(args, "--rows=100000")
	}
	process := exec.CommandContext(r.ctx, program(), args[1:]...)
	process.Dir, process.Env = shell.Dir, env
	if r.server, err = startServer(r.ctx, process); err != nil {
		return err
	}
	r.pagesServer, r.server.password = args[1] == "serve", shell.Env.Get("MILLRACE_PASSWORD").String()
	if i := slices.Index(args, "--password-file"); i >= 0 {
		password, err := os.ReadFile(filepath.Join(shell.Dir, args[i+1]))
		r.server.password = strings.TrimSpace(string(password))
		return err
	}
	return nil
}

// without leaves out a flag and its value.
func without(args []string, flag string) []string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return slices.Delete(args, i, i+2)
	}
	return slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag+"=") })
}
