package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/split"
)

const (
	maxScanWorkers      = 5000
	scanSplitsPerWorker = 4
)

// A scanRequest is the arguments of millrace scan. Only its subject has to be the same in each run.
type scanRequest struct {
	scanSubject
	folder                       string
	workers, chunkRows, fileRows int
	expiry                       time.Duration
}

func scanCommand(dir storage) *cobra.Command {
	t, r := target{storage: dir}, new(scanRequest)
	command := &cobra.Command{
		Use:   "scan TABLE FOLDER",
		Short: "Export a table to a folder of Parquet or CSV files, in parallel and resumably",
		Long: `Export a table to a folder of Parquet or CSV files, in parallel and resumably.

All rows come from one snapshot. If the command is interrupted or killed, run it again: it goes on after the
files that it has finished, and each row ends up in exactly one of them.`,
		Example: `  millrace scan orders orders-out
  millrace scan orders oslo --format csv --columns id,cents --filter "city = 'Oslo'" --workers 8`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 2 || args[1] == "" {
				return errors.New("scan needs a table and a folder, as in: millrace scan orders orders-out")
			}
			r.Table, r.folder = args[0], args[1]
			return r.check(command.Flags().Changed)
		},
		RunE: action(func([]string) error { return fromLibrary(exportTable(t, r)) }),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar((*string)(&r.Format), "format", string(fileformat.Parquet), "write "+fileformat.ResultNames().String())
	flags.StringSliceVar(&r.Columns, "columns", nil, "export these `NAMES`, separated by commas, and not all columns")
	flags.StringVar(&r.Filter, "filter", "", "export only the rows that meet this SQL `CONDITION`")
	flags.StringVar(&r.Snapshot, "snapshot", "", "read the snapshot of this `NAME`, and not the table as it is now")
	flags.DurationVar(&r.expiry, "expiry", 24*time.Hour, "keep the export's own snapshot this long while it is interrupted")
	flags.IntVar(&r.Splits, "splits", 0, "divide the table into `N` splits (default 4 for each worker)")
	flags.StringVar((*string)(&r.Scheme), "scheme", string(split.Exact), "divide it by exact, at_most, at_least, single_range or sliced")
	flags.IntVar(&r.workers, "workers", min(runtime.GOMAXPROCS(0), maxScanWorkers), "write `N` files at a time")
	flags.IntVar(&r.chunkRows, "chunk-rows", 10_000, "ask for `N` rows at a time, or with 0 for a whole split")
	flags.IntVar(&r.fileRows, "file-rows", 1_000_000, "finish a file with the chunk that brings it to `N` rows")
	t.addFlags(command)
	command.MarkFlagsMutuallyExclusive("snapshot", "expiry")
	return command
}

func (r *scanRequest) check(given func(flag string) bool) error {
	switch {
	case !slices.Contains(fileformat.ResultNames(), string(r.Format)):
		return fmt.Errorf("there is no format %q: use %s", r.Format, fileformat.ResultNames())
	case r.workers < 1 || r.workers > maxScanWorkers:
		return fmt.Errorf("--workers must be between 1 and %d, not %d", maxScanWorkers, r.workers)
	case r.chunkRows < 0:
		return errors.New("--chunk-rows cannot be negative")
	case r.fileRows < 1 || r.expiry <= 0:
		return errors.New("--file-rows and --expiry must be positive")
	case given("columns") && len(r.Columns) == 0 || given("snapshot") && r.Snapshot == "":
		return errors.New("--columns and --snapshot cannot be empty")
	}
	splits := 1
	if given("splits") {
		splits = r.Splits
	}
	_, err := split.Count(splits, r.Scheme)
	return err
}

func exportTable(t target, r *scanRequest) (err error) {
	ctx, stop := untilInterrupted()
	defer stop()
	db, err := t.library(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, db.Close()) }()
	folder, err := openScanFolder(r.folder)
	if err != nil {
		return err
	}
	defer folder.close()
	if folder.state.Scan == "" {
		err = startExport(ctx, db, r, folder)
	} else if err = r.checkSameAs(folder.state.scanSubject, r.folder); err == nil && !folder.isComplete() {
		say("Resuming after %s", folder.state.contents())
	}
	if err != nil {
		return err
	}
	if folder.isComplete() {
		say("Nothing to do: the export to %s is complete, with %s", visible(r.folder), folder.state.contents())
		return nil
	}
	start := time.Now()
	if err := writeParts(ctx, db, r, folder); err != nil {
		return adviseOnExport(err, folder)
	}
	if err := db.EndScan(ctx, folder.state.Scan); err != nil {
		return adviseOnExport(err, folder)
	}
	if err := folder.markComplete(); err != nil {
		return err
	}
	say("Exported %s to %s in %.2f s", folder.state.contents(), visible(r.folder), time.Since(start).Seconds())
	return nil
}

func startExport(ctx context.Context, db *millrace.DB, r *scanRequest, folder *scanFolder) error {
	options := millrace.ScanOptions{Columns: r.Columns, Filter: r.Filter, Snapshot: r.Snapshot}
	if r.Snapshot == "" {
		options.Expiry = r.expiry
	}
	scan, err := db.StartScan(ctx, r.Table, options)
	if err != nil {
		return err
	}
	r.Splits = cmp.Or(r.Splits, scanSplitsPerWorker*r.workers)
	return folder.begin(r.scanSubject, scan)
}

// adviseOnExport says what is left after a failure.
func adviseOnExport(err error, folder *scanFolder) error {
	switch cause := sqlerr.From(fromLibrary(err)); cause.Code {
	case sqlerr.SnapshotTooOld:
		return sqlerr.New(cause.Code, "the export to %s cannot go on: its snapshot is gone", folder.path).
			WithDetail("The snapshot has expired or been dropped, or it belongs to another database.").
			WithHint("Its files hold only some of the rows. Remove the folder, and run the command again.")
	case sqlerr.QueryCanceled:
		return sqlerr.New(cause.Code, "the export was interrupted after %s", folder.state.contents()).
			WithHint("Run the same command again to resume it.")
	}
	say("The export stopped after %s. The same command resumes it.", folder.state.contents())
	return err
}

// library opens the target through the Go library. It creates no database.
func (t *target) library(ctx context.Context) (*millrace.DB, error) {
	if t.url != "" {
		return millrace.Connect(ctx, t.url)
	}
	limit, err := t.limitMemory()
	if err != nil {
		return nil, err
	}
	if err := t.checkExists(); err != nil {
		return nil, err
	}
	options := []millrace.Option{millrace.WithMemoryLimit(limit)}
	for _, f := range t.functions {
		options = append(options, millrace.WithFunctions(millrace.Function(f)))
	}
	return millrace.Open(t.data, options...)
}

// fromLibrary turns one of the library's errors into the kind that report prints in full.
func fromLibrary(err error) error {
	if e, ok := errors.AsType[*millrace.Error](err); ok {
		return &sqlerr.Error{Code: sqlerr.Code(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where}
	}
	return err
}
