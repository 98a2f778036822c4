package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func backupCommands(dir storage) []*cobra.Command {
	return []*cobra.Command{backupCommand(dir), restoreCommand(dir), checkCommand(dir)}
}

func backupCommand(dir storage) *cobra.Command {
	t, keep := target{storage: dir}, 0
	command := &cobra.Command{
		Use:   "backup DEST",
		Short: "Back up a database to a folder or to S3, while it runs",
		Long: `Back up a database to a folder or to S3, while it runs.

A backup is the whole database at one moment. It copies only the files that the earlier backups in DEST lack,
and one that is interrupted harms none of them. Its name is printed.`,
		Example: `  millrace backup --data ./millrace-data /mnt/backups/shop
  millrace backup --url postgres://millrace@127.0.0.1:5544/millrace s3://backups/shop --keep 7`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("backup needs a folder or an s3:// URL, as in: millrace backup /mnt/backups/shop")
			}
			if command.Flags().Changed("keep") && keep < 1 {
				return errors.New("--keep must be at least 1")
			}
			return nil
		},
		RunE: action(func(args []string) error { return takeBackup(t, args[0], keep) }),
	}
	command.Flags().IntVar(&keep, "keep", 0, "afterwards, delete all but the newest `N` backups in DEST")
	t.addFlags(command)
	return command
}

func takeBackup(t target, dest string, keep int) (err error) {
	ctx, stop := untilInterrupted()
	defer stop()
	start := time.Now()
	source, database, err := t.backupSource(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, database.Close()) }()
	place, lock, err := openBackups(ctx, dest, true)
	if err != nil {
		return err
	}
	defer lock.Close()
	progress := func(int, int) {}
	if isTerminal(os.Stderr) {
		progress = func(done, total int) { bar.show(int64(done), int64(total), 0) }
	}
	taken, err := backup.Take(ctx, source, place, progress)
	if bar.clear(); err != nil {
		return interrupted(ctx, err, "the backup was interrupted", "The earlier ones are whole. The next keeps the files that this has copied.")
	}
	say("Backed up to %s in %.2f s: copied %d of %s, %s", visible(dest), time.Since(start).Seconds(),
		taken.Copied, counted(int64(taken.Files), "file"), humanize.IBytes(uint64(taken.Bytes)))
	if err := printLines(os.Stdout, taken.Name()+"\n"); err != nil || keep == 0 {
		return err
	}
	deleted, err := backup.Prune(ctx, place, taken.Name(), keep)
	if err == nil && len(deleted) > 0 {
		say("Deleted %s", counted(int64(len(deleted)), "older backup"))
	}
	return err
}

// interrupted returns err, unless that comes of an interrupt.
func interrupted(ctx context.Context, err error, message, detail string) error {
	if ctx.Err() != nil {
		return sqlerr.New(sqlerr.QueryCanceled, "%s", message).WithDetail("%s", detail)
	}
	return err
}

func (t target) backupSource(ctx context.Context) (backup.Source, io.Closer, error) {
	if t.url != "" {
		server, err := dialFiles(ctx, t.url)
		return server, server, err
	}
	if err := t.checkExists(); err != nil {
		return nil, nil, err
	}
	db, err := t.open(ingest.Access{})
	if err != nil {
		return nil, nil, err
	}
	return db.BackupSource(), db, nil
}
