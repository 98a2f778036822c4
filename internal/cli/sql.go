package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

type sqlOptions struct {
	target
	commands []string
	file     string
	format   string

	escapeFormulas bool
	watch          time.Duration
}

func sqlCommand(dir storage) *cobra.Command {
	o := sqlOptions{target: target{storage: dir}}
	command := &cobra.Command{
		Use:   "sql [-c SQL | -f FILE]",
		Short: "Run SQL from an argument, a file, a pipe or a shell",
		Example: `  millrace sql --data ./millrace-data
  millrace sql -c "SELECT count(*) FROM crimes"
  millrace sql --url postgres://millrace@127.0.0.1:5544/millrace -f report.sql --format csv
  millrace sql --url postgres://millrace@127.0.0.1:5544/millrace --watch -c "SELECT count(*) FROM crimes"
  millrace sql -c "SELECT * FROM crimes" --format parquet > crimes.parquet
  millrace sql -c "COPY crimes FROM STDIN (FORMAT csv, HEADER)" < crimes.csv`,
		Args: cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			switch format := fileformat.Format(o.format); {
			case !slices.Contains(outputFormats, o.format):
				return fmt.Errorf("--format is %s, not %q", outputFormats, format)
			case o.escapeFormulas && format != fileformat.CSV:
				return errors.New("--escape-formulas needs --format csv")
			case command.Flag("watch").Changed:
				return o.checkWatch()
			case isBinary(format) && isTerminal(os.Stdout):
				return failure{errBinaryOnTerminal}
			}
			return nil
		},
		RunE: action(func([]string) error { return o.run() }),
	}
	o.addFlags(command)
	command.Flags().StringArrayVarP(&o.commands, "command", "c", nil, "run this `SQL` as one transaction; may be repeated")
	command.Flags().StringVarP(&o.file, "file", "f", "", "run the statements in this `FILE`, stopping at the first error")
	command.Flags().StringVar(&o.format, "format", "table", "print results as "+outputFormats.String()+"; json is lines, and arrows a stream")
	command.Flags().BoolVar(&o.escapeFormulas, "escape-formulas", false, "in csv, keep text from being a formula in a spreadsheet")
	command.Flags().DurationVar(&o.watch, "watch", 0, "print the query's result whenever it changes, looking this often")
	command.Flag("watch").NoOptDefVal = "1s"
	command.MarkFlagsMutuallyExclusive("command", "file")
	return command
}

func (o *sqlOptions) run() (err error) {
	if o.watch > 0 {
		return o.runWatch()
	}
	source, name := os.Stdin, "stdin"
	if o.file != "" && o.file != "-" {
		if source, err = os.Open(o.file); err != nil {
			return sqlerr.New(sqlerr.UndefinedFile, "%w", err)
		}
		name = o.file
		defer source.Close()
	}
	r := &runner{out: newOutput(os.Stdout, fileformat.Format(o.format), isTerminal(os.Stdout))}
	r.out.escapeFormulas = o.escapeFormulas
	if r.conn, err = o.connect(r.copyIn); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.conn.close()) }()

	switch {
	case len(o.commands) > 0:
		err = r.runCommands(o.commands)
	case isTerminal(source) && isTerminal(os.Stderr):
		err = runShell(r, source)
	default:
		ctx, stop := untilInterrupted()
		defer stop()
		err = r.runStream(ctx, source, name)
	}
	if err != nil && !errors.Is(err, errQuit) {
		return err
	}
	return r.checkCommitted()
}
