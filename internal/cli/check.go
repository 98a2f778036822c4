package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

func checkCommand(dir storage) *cobra.Command {
	t := target{storage: dir}
	command := &cobra.Command{
		Use:   "check [BACKUPS]",
		Short: "Verify every checksum of a database, or of its backups",
		Long: `Verify every checksum of a database, or of the backups in a folder or in S3.

It changes nothing. It prints a line for each file that is damaged or missing, and then fails.`,
		Example: `  millrace check --data ./millrace-data
  millrace check --url postgres://millrace@127.0.0.1:5544/millrace
  millrace check s3://backups/shop`,
		Args: func(command *cobra.Command, args []string) error {
			if named := command.Flags().Changed("data") || t.url != ""; len(args) > 1 || len(args) == 1 && (named || args[0] == "") {
				return errors.New("check takes one of --data, --url and a place that holds backups")
			}
			return nil
		},
		RunE: action(func(args []string) error { return checkFiles(t, args) }),
	}
	t.addFlags(command)
	return command
}

func checkFiles(t target, backups []string) error {
	ctx, stop := untilInterrupted()
	defer stop()
	start := time.Now()
	var files, damaged, bytes int64
	report := func(v backup.Verdict) {
		if files, bytes = files+1, bytes+int64(v.Bytes); v.Err == nil {
			return
		}
		damaged++
		problem := v.Err.Error()
		if !strings.Contains(problem, v.Path) {
			problem = fmt.Sprintf("file %s: %s", v.Path, problem)
		}
		fmt.Println(visible(problem))
	}
	var err error
	hint := "Put sound copies in their place while the database is stopped, or restore it from a backup."
	if len(backups) > 0 {
		hint = "Delete them and back up again, which copies anew those that the database still has."
		err = checkBackups(ctx, backups[0], report)
	} else {
		err = t.check(ctx, report)
	}
	if err != nil {
		return interrupted(ctx, err, "the check was interrupted", "Not all files were checked.")
	}
	if damaged > 0 {
		return sqlerr.New(sqlerr.DataCorrupted, "found damage in %d of %s", damaged, counted(files, "file")).WithHint("%s", hint)
	}
	say("Checked %s, %s, in %.2f s: no damage", counted(files, "file"), humanize.IBytes(uint64(bytes)), time.Since(start).Seconds())
	return nil
}

func checkBackups(ctx context.Context, where string, report func(backup.Verdict)) error {
	place, closer, err := openBackups(ctx, where, false)
	if err != nil {
		return err
	}
	defer closer.Close()
	if datadir.Exists(where) {
		return sqlerr.New(sqlerr.WrongObjectType, "%s holds a database, not backups", where).WithHint("Write --data before it.")
	}
	verdicts, err := backup.Check(ctx, place)
	for _, v := range verdicts {
		report(v)
	}
	return err
}

func (t target) check(ctx context.Context, report func(backup.Verdict)) error {
	if t.url == "" {
		return datadir.Check(ctx, vfs.OS, t.data, func(v backup.Verdict) error {
			report(v)
			return nil
		})
	}
	server, err := dialFiles(ctx, t.url)
	if err != nil {
		return err
	}
	defer server.Close()
	return server.check(ctx, report)
}
