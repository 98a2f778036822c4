// Package cli is the millrace program: its commands, their flags and what they print.
//
// Results go to standard output; progress and messages go to standard error. Nothing that comes from data
// reaches a terminal with its control characters intact. A first interrupt asks the command to stop cleanly,
// and a second ends the process, which loses nothing that was acknowledged.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/millrace-db/millrace/internal/udf"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs the program with the given arguments and custom functions, and returns its exit status.
func Main(args []string, functions ...udf.Function) int {
	root := rootCommand(storage{functions: functions})
	root.SetArgs(args)
	slog.SetDefault(slog.New(warnings{os.Stderr}))
	command, err := root.ExecuteC()
	if failed, ok := errors.AsType[failure](err); ok {
		report(os.Stderr, failed.error)
		return exitFailure
	}
	if err != nil {
		say("millrace: %v\nRun \"%s --help\" for usage.", err, command.CommandPath())
		return exitUsage
	}
	return 0
}

func rootCommand(dir storage) *cobra.Command {
	root := &cobra.Command{
		Use:   "millrace",
		Short: "A real-time analytics database that speaks PostgreSQL",
		Example: `  millrace demo
  millrace load crimes crimes.csv --key id
  millrace sql -c "SELECT primary_type, count(*) FROM crimes GROUP BY 1"
  millrace serve`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine())
	root.AddCommand(demoCommand(dir), serveCommand(dir), sqlCommand(dir), loadCommand(dir), scanCommand(dir), drainCommand(), versionCommand())
	root.AddCommand(backupCommands(dir)...)
	addCompletions(root)
	return root
}

// A failure is an error in a command's work. Any other error is in its arguments.
type failure struct{ error }

// action adapts a command's work to cobra.
func action(work func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if err := work(args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// untilInterrupted returns a context that the first SIGINT or SIGTERM cancels. The second has its usual effect.
func untilInterrupted() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// say prints a line to standard error.
func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
