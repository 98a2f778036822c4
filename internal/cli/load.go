package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// loadOptions are the flags that become engine.Load's Options, where they are spelled with underscores.
var loadOptions = map[string]string{
	"date-order": "read 01/02/2025 in this `ORDER`, mdy or dmy (default: what each file's dates show)",
	"delimiter":  "the `CHARACTER` between fields, or \\t (default: comma, tab, semicolon or bar, whichever fits)",
	"encoding":   "the `NAME` of the files' encoding, such as windows-1252 (default: UTF-8)",
	"null":       "the unquoted `TEXT` that means NULL, as an empty field does",
}

// loadGCPercent trades some memory for fewer collections: most of what a load allocates lives until its
// segment is written, so collecting early frees little.
const loadGCPercent = 200

func loadCommand() *cobra.Command {
	var t target
	var key []string
	command := &cobra.Command{
		Use:   "load TABLE FILE...",
		Short: "Load CSV files, plain, gzipped or zipped, creating the table from them if it is missing",
		Example: `  millrace load crimes crimes.csv --key id
  millrace load trips 'trips-*.csv.gz' --date-order dmy`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("load needs a table and at least one file, as in: millrace load crimes crimes.csv")
			}
			return nil
		},
	}
	command.RunE = action(func(args []string) error {
		options := map[string]string{}
		for name := range loadOptions {
			if flag := command.Flag(name); flag.Changed {
				options[strings.ReplaceAll(name, "-", "_")] = flag.Value.String()
			}
		}
		if options["delimiter"] == `\t` {
			options["delimiter"] = "\t"
		}
		return load(t, engine.Load{Table: args[0], Files: args[1:], Key: key, Options: options})
	})
	t.addFlags(command)
	command.Flags().StringSliceVar(&key, "key", nil, "the `COLUMNS` of a new table's primary key, separated by commas")
	for name, usage := range loadOptions {
		command.Flags().String(name, "", usage)
	}
	return command
}

func load(t target, request engine.Load) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(loadGCPercent)
	}
	start := time.Now()
	conn, err := t.connect(nil) // a load reads no standard input
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	var bar progressBar
	if isTerminal(os.Stderr) {
		request.Progress = bar.show
	}
	loaded, err := conn.load(ctx, request)
	bar.clear()
	if err := errors.Join(err, conn.close()); err != nil {
		return err
	}

	seconds, table := time.Since(start).Seconds(), visible(request.Table)
	if loaded.Created {
		announceTable(table, loaded)
	}
	say("Loaded %s into %s in %.2f s (%s/s)",
		counted(loaded.Rows, "row"), table, seconds, counted(int64(float64(loaded.Rows)/seconds), "row"))
	return nil
}

// announceTable prints a new table, and what about it may come as a surprise.
func announceTable(name string, loaded *engine.Loaded) {
	say("Created table %s (\n  %s\n)", name, strings.Join(describeTable(loaded.Table), ",\n  "))
	var renames []string
	for _, rename := range loaded.Renames {
		if !strings.EqualFold(rename.From, rename.To) {
			renames = append(renames, `"`+rename.From+`" to `+rename.To)
		}
	}
	if len(renames) > 0 {
		say("Renamed %s", visible(strings.Join(renames, ", ")))
	}
	switch {
	case loaded.Rows == 0:
		printNotice("WARNING", sqlerr.New(sqlerr.SuccessfulCompletion, "there are no rows to take types from, so every column is text").
			WithHint("For other types, drop the table and load a file that has rows, or use CREATE TABLE."))
	case !slices.ContainsFunc(loaded.Table.Columns, func(c catalog.Column) bool { return !c.Type.Kind.IsText() }):
		printNotice("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "every column is text, and the first line was taken for their names").
			WithHint("If that line is data, drop the table, add a header to the file and load it again."))
	}
}

// describeTable returns a line for each column and for the key.
func describeTable(table *catalog.Table) (lines []string) {
	for _, c := range table.Columns {
		lines = append(lines, visible(c.Name)+" "+strings.TrimSuffix(c.Type.String(), " without time zone"))
	}
	if len(table.Key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+visible(strings.Join(catalog.Names(table.KeyColumns()), ", "))+")")
	}
	return lines
}

// A progressBar redraws one line of a terminal.
type progressBar struct{ drawn time.Time }

const eraseLine = "\r\x1b[K"

func (b *progressBar) show(done, total, rows int64) {
	if time.Since(b.drawn) < 100*time.Millisecond || total <= 0 {
		return
	}
	b.drawn = time.Now()
	const width = 30
	percent := int(min(100, 100*done/total))
	fmt.Fprintf(os.Stderr, "%s[%-*s] %3d%%", eraseLine, width, strings.Repeat("=", percent*width/100), percent)
	if rows > 0 { // there are none while a new table's types are found
		fmt.Fprint(os.Stderr, "  ", counted(rows, "row"))
	}
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() {
		fmt.Fprint(os.Stderr, eraseLine)
	}
}
