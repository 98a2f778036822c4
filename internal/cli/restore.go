package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A restoreRequest is the arguments of millrace restore.
type restoreRequest struct {
	storage
	cluster        serviceFlags
	source, backup string
	list           bool
}

func restoreCommand(dir storage) *cobra.Command {
	r := &restoreRequest{storage: dir}
	command := &cobra.Command{
		Use:   "restore SOURCE",
		Short: "Make a new database from a backup",
		Long: `Make a new database from a backup in a folder or in S3.

It is made in a directory, or as a cluster that nodes can then join. It may have any number of shards, whatever
the backup's had. Nothing is replaced, and the database appears whole or not at all.`,
		Example: `  millrace restore --data ./millrace-data /mnt/backups/shop
  millrace restore --etcd etcd://etcd1/shop --kafka kafka://kafka1/shop --store s3://data/shop s3://backups/shop
  millrace restore --list s3://backups/shop`,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("restore needs a folder or an s3:// URL, as in: millrace restore --data DIR /mnt/backups/shop")
			}
			if r.source = args[0]; command.Flags().Changed("data") { // a flag wins over the cluster's variables
				r.cluster.etcd, r.cluster.kafka, r.cluster.store = "", "", ""
			}
			return r.check(command.Flags().Changed)
		},
		RunE: action(func([]string) error { return r.run() }),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&r.backup, "backup", "", "restore the backup of this `NAME`, and not the newest")
	flags.BoolVar(&r.list, "list", false, "print the names of the backups, oldest first, and restore none")
	r.addFlags(command, "make the database in this `DIR`, which must be missing or empty")
	r.cluster.addFlags(command)
	for _, flag := range []string{"etcd", "kafka", "store", "replicas", "kafka-sync"} {
		command.MarkFlagsMutuallyExclusive("data", flag)
	}
	return command
}

func (r *restoreRequest) check(given func(flag string) bool) (err error) {
	if !r.cluster.given() && (given("replicas") || given("kafka-sync")) {
		return errors.New("--replicas and --kafka-sync are for a cluster, which --etcd, --kafka and --store name")
	}
	if r.shards, err = count("--shards", r.cluster.shards); err != nil {
		return err
	}
	return backup.CheckShardCount(cmp.Or(r.shards, 1))
}

func (r *restoreRequest) run() error {
	ctx, stop := untilInterrupted()
	defer stop()
	start := time.Now()
	place, closer, err := openBackups(ctx, r.source, false)
	if err != nil {
		return err
	}
	defer closer.Close()
	if r.list {
		names, err := backup.List(ctx, place)
		if err != nil {
			return err
		}
		return printLines(os.Stdout, strings.Join(names, "\n")+"\n")
	}
	point, err := backup.Find(ctx, place, r.backup)
	if err != nil {
		return err
	}
	if _, err := r.limitMemory(); err != nil {
		return err
	}
	restore, where := r.intoDirectory, visible(r.data)
	if r.cluster.given() {
		restore, where = r.intoCluster, "a new cluster"
	}
	if err := restore(ctx, place, point); err != nil {
		return interrupted(ctx, err, "the restore was interrupted", "Run it again.")
	}
	say("Restored backup %s into %s in %.2f s", point.Name(), where, time.Since(start).Seconds())
	return nil
}

func (r *restoreRequest) intoCluster(ctx context.Context, from backup.Place, p backup.Point) error {
	var opened closers
	defer func() { _ = opened.Close() }() // all that counts has been committed
	config, err := r.cluster.connect(ctx, &opened)
	if err != nil {
		return err
	}
	return engine.RestoreCluster(ctx, config, from, p)
}

func (r *restoreRequest) intoDirectory(ctx context.Context, from backup.Place, p backup.Point) error {
	restored, err := datadir.Restore(ctx, vfs.OS, r.data, cmp.Or(r.shards, 1), from, p)
	if err != nil || !restored.Unfolded {
		return err
	}
	if err := r.fold(ctx); err != nil {
		slog.Warn("the roll-ups are left to be built in the background", "cause", err)
	}
	return nil
}

// fold builds the roll-ups now, since a process that only reads may not live long enough.
func (r *restoreRequest) fold(ctx context.Context) error {
	db, err := r.open(ingest.Access{})
	if err != nil {
		return err
	}
	session, err := db.NewSession(engine.Client{})
	if err == nil {
		err = session.Run(ctx, "CHECKPOINT", func(*engine.Result) error { return nil })
		session.Close()
	}
	return cmp.Or(err, db.Close())
}
