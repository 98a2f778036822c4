package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
)

// tableOptions are the options that say what becomes of the rows. The server knows each under the same name.
var tableOptions = []ingest.Option{
	{Name: "key", Usage: "the columns of a new table's primary key, separated by commas"},
	{Name: "with", Usage: "a table option as name=value, such as order_by=city,placed_at; may be repeated"},
	{Name: "evolve", Usage: "add the columns that the table lacks, and widen types as the files need"},
	{Name: "dry_run", Usage: "print the CREATE TABLE or ALTER TABLE that the load would run, and write nothing"},
	{Name: "on_error", Usage: "stop at the first bad row (default), or ignore it and keep it in millrace.rejects"},
	{Name: "reject_limit", Usage: "with --on-error ignore, fail once more rows than this are bad"},
}

// switches are the options whose flags need no value.
var switches = []string{"evolve", "header"}

func flagName(o ingest.Option) string { return strings.ReplaceAll(o.Name, "_", "-") }

func loadCommand(dir storage) *cobra.Command {
	t := target{storage: dir}
	request := engine.Load{Settings: []ingest.Setting{{Name: "create", Value: "true"}}}
	command := &cobra.Command{
		Use:   "load TABLE [FILE...]",
		Short: "Load CSV, JSON, Parquet or Arrow files, creating the table from them if it is missing",
		Long: `Load CSV, JSON, Parquet or Arrow files, creating the table from them if it is missing.

A FILE is a path, a pattern, a folder or an s3:// URL, plain or compressed. With - or no FILE, the load reads
standard input. It stores all of the files or nothing.`,
		Example: `  millrace load crimes crimes.csv --key id
  millrace load trips 'trips-*.csv.gz' --date-order dmy --on-error ignore
  millrace load events events/ --evolve --dry-run`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && isTerminal(os.Stdin) {
				return errors.New("load needs a table and at least one file, as in: millrace load crimes crimes.csv")
			}
			if command.Flags().Changed("header") && (slices.Contains(args, "true") || slices.Contains(args, "false")) {
				return errors.New("--header takes its value after an equals sign, as in --header=false")
			}
			return nil
		},
	}
	flags := command.Flags()
	var dryRun bool
	command.RunE = action(func(args []string) error {
		if request.Table, request.Paths = args[0], args[1:]; len(args) == 1 {
			request.Paths = []string{"-"}
		}
		return load(t, request, dryRun)
	})
	flags.SortFlags = false
	for _, o := range slices.Concat(tableOptions, ingest.KnownOptions) {
		set := func(value string) error {
			request.Settings = append(request.Settings, ingest.Setting{Name: o.Name, Value: value})
			return nil
		}
		switch {
		case o.Name == "dry_run":
			flags.BoolVar(&dryRun, flagName(o), false, o.Usage)
		case slices.Contains(switches, o.Name):
			flags.BoolFunc(flagName(o), o.Usage, set)
		default:
			flags.Func(flagName(o), o.Usage, set)
		}
	}
	t.addFlags(command)
	return command
}

func load(t target, request engine.Load, dryRun bool) (err error) {
	start := time.Now()
	ctx, stop := untilInterrupted()
	defer stop()
	request.Stdin, t.withinLimit = newInterruptible(ctx, os.Stdin), true
	if dryRun {
		request.Settings = append(request.Settings, ingest.Setting{Name: "dry_run", Value: "true"})
		if t.url == "" && !datadir.Exists(t.data) { // an empty database gives the same answer
			if t.data, err = os.MkdirTemp("", "millrace-dry-run-"); err != nil {
				return err
			}
			t.scratch = true
			defer func() { _ = os.RemoveAll(t.data) }() // a temporary folder
		}
	}
	conn, err := t.connect(nil)
	if err != nil {
		return err
	}
	if isTerminal(os.Stderr) {
		request.Progress = bar.show
	}
	loaded, err := conn.load(ctx, request)
	bar.clear()
	if err := errors.Join(err, conn.close()); err != nil {
		return err
	}
	if dryRun {
		return printDefinition(request.Table, loaded)
	}
	announce(visible(request.Table), loaded, time.Since(start))
	return nil
}

func printDefinition(table string, loaded *engine.Loaded) error {
	if loaded.Definition == "" {
		say("Table %s needs no change", visible(table))
		return nil
	}
	return printLines(os.Stdout, loaded.Definition)
}

func printLines(w io.Writer, text string) error {
	for line := range strings.Lines(text) {
		if _, err := io.WriteString(visibleLines{w}, line); err != nil {
			return err
		}
	}
	return nil
}

func announce(table string, loaded *engine.Loaded, took time.Duration) {
	_ = printLines(os.Stderr, loaded.Definition) // there is nowhere else to complain
	line := fmt.Sprintf("Loaded %s into %s in %.2f s (%s/s)",
		counted(loaded.Rows, "row"), table, took.Seconds(), counted(int64(float64(loaded.Rows)/took.Seconds()), "row"))
	if loaded.Stale > 0 {
		line += fmt.Sprintf(", of which it skipped %s as stale", counted(loaded.Stale, "row"))
	}
	if loaded.Expired > 0 {
		line += fmt.Sprintf(", but skipped %s older than the table's retention", counted(loaded.Expired, "row"))
	}
	if loaded.Rejected > 0 {
		line += fmt.Sprintf(", and rejected %s:\n  %s", counted(loaded.Rejected, "row"), visible(loaded.RejectsQuery))
	}
	say("%s", line)
}

// A progressBar redraws one line of a terminal.
type progressBar struct{ drawn atomic.Int64 } // when, in Unix milliseconds; 0 if the line is clear

// bar is on standard error, so whoever else prints there during a load clears it first.
var bar progressBar

const eraseLine = "\r\x1b[K"

func (b *progressBar) show(done, total, rows int64) {
	const width, everyMillis = 30, 100
	now := time.Now().UnixMilli()
	if now-b.drawn.Load() < everyMillis || total <= 0 {
		return
	}
	b.drawn.Store(now)
	percent := int(min(100, 100*done/total))
	fmt.Fprintf(os.Stderr, "%s[%-*s] %3d%%", eraseLine, width, strings.Repeat("=", percent*width/100), percent)
	if rows > 0 { // there are none while types are found, or files are sent
		fmt.Fprint(os.Stderr, "  ", counted(rows, "row"))
	}
}

func (b *progressBar) clear() {
	if b.drawn.Swap(0) != 0 {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
