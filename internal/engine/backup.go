package engine

import (
	"context"
	"time"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// BackupPrefix and its id name the snapshot that a backup takes for itself.
const BackupPrefix = "backup_"

const (
	// backupLease is how long that snapshot is kept while none of its files is read.
	backupLease = 30 * time.Minute
	// A file travels in rows of this size.
	backupPieceBytes = 1 << 20
)

// BackupSource returns the database as something to back up.
func (db *DB) BackupSource() backup.Source { return backupSource{db} }

type backupSource struct{ db *DB }

func (s backupSource) Pin(ctx context.Context) (p backup.Point, err error) {
	err = s.db.use(func() error {
		p, err = s.db.pinForBackup(ctx, catalog.Administrator)
		return err
	})
	return p, err
}

func (s backupSource) Read(ctx context.Context, p backup.Point, shard int, name string, use func(path string, data []byte) error) error {
	return s.db.use(func() error { return s.db.readPinned(ctx, p.Snapshot, shard, name, use) })
}

func (s backupSource) Unpin(p backup.Point) {
	_ = s.db.use(func() error { return s.db.dropSnapshot(s.db.life, p.Snapshot) }) // or else it expires
}

// pinForBackup takes a snapshot, and has every shard save it.
func (db *DB) pinForBackup(ctx context.Context, owner catalog.UserID) (backup.Point, error) {
	pin, err := db.addSnapshot(ctx, shard.Pin{Name: BackupPrefix, Lease: backupLease.Microseconds(), Owner: owner})
	if err != nil {
		return backup.Point{}, err
	}
	p := backup.Point{Snapshot: pin.ID, Manifests: make([]string, len(db.ports))}
	_, err = saveShard.sendToAll(ctx, db, nothing{})
	for i := 0; i < len(p.Manifests) && err == nil; i++ {
		files := db.filesOf(i)
		p.Manifests[i], err = backup.Saved(ctx, files.Objects, files.Head, pin.ID)
	}
	if err != nil {
		_ = db.dropSnapshot(db.life, pin.ID) // or else it expires
	}
	return p, err
}

// readPinned reads an object of a shard, and renews the lease of the snapshot that keeps it.
func (db *DB) readPinned(ctx context.Context, snapshot uint64, shard int, name string, use func(path string, data []byte) error) error {
	pin, err := db.snapshotByID(snapshot)
	if err != nil {
		return sqlerr.From(err).WithHint("Run the backup again. It keeps the files that it has copied.")
	}
	if shard < 0 || shard >= len(db.ports) || store.CheckName(name) != nil {
		return sqlerr.New(sqlerr.InvalidParameterValue, "there is no file %q in shard %d", name, shard)
	}
	if db.needsRenewal(pin) {
		db.renewSnapshot(ctx, snapshot)
	}
	return db.filesOf(shard).Objects.Read(ctx, name, use)
}

// The functions below serve a client's backup and check: see docs/backup.md.
var (
	startBackupColumns = []catalog.Column{virtualColumn("snapshot", types.Int8), virtualColumn("shard", types.Int4), virtualColumn("manifest", types.Text)}
	backupFileParams   = []catalog.Column{virtualColumn("snapshot", types.Int8), virtualColumn("shard", types.Int4), virtualColumn("name", types.Text)}
	backupFileColumns  = []catalog.Column{virtualColumn("file", types.Text), virtualColumn("bytes", types.Int8), virtualColumn("data", types.Bytea)}
	checkFilesColumns  = []catalog.Column{virtualColumn("file", types.Text), virtualColumn("bytes", types.Int8), virtualColumn("damage", types.Text)}
)

func backupFunctions() []systemFunction {
	function := func(name string, params, columns []catalog.Column, run func(*execution, []*vector.Vector, func(*vector.Batch) error) error) systemFunction {
		return systemFunction{
			name: name, params: params,
			columns: func(*execution, []*expr.Expr) ([]catalog.Column, error) { return columns, nil },
			run: func(x *execution, args []*vector.Vector, emit func(*vector.Batch) error) error {
				if err := x.onlySuperuser("call " + name); err != nil {
					return err
				}
				return run(x, args, emit)
			},
		}
	}
	return []systemFunction{
		function("start_backup", nil, startBackupColumns, startBackup),
		function("backup_file", backupFileParams, backupFileColumns, backupFile),
		function("check_files", nil, checkFilesColumns, checkFiles),
	}
}

func startBackup(x *execution, _ []*vector.Vector, emit func(*vector.Batch) error) error {
	p, err := x.db.pinForBackup(x.ctx, x.user.ID)
	if err != nil {
		return err
	}
	rows := vector.NewBatch(catalog.Types(startBackupColumns))
	for i, manifest := range p.Manifests {
		rows.PushRow(int64(p.Snapshot), i, manifest)
	}
	return emit(rows)
}

// backupFile gives at least one row.
func backupFile(x *execution, args []*vector.Vector, emit func(*vector.Batch) error) error {
	snapshot, shard, name := uint64(args[0].Ints[0]), int(valueOr[int64](args[1], 0)), valueOr(args[2], "")
	return x.db.readPinned(x.ctx, snapshot, shard, name, func(path string, data []byte) error {
		for from := 0; from == 0 || from < len(data); from += backupPieceBytes {
			if err := x.ctx.Err(); err != nil {
				return err
			}
			row := vector.NewBatch(catalog.Types(backupFileColumns)) // a new one, as a result may hold it beyond the file
			row.PushRow(readable(path), len(data), string(data[from:min(from+backupPieceBytes, len(data))]))
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

func checkFiles(x *execution, _ []*vector.Vector, emit func(*vector.Batch) error) error {
	return x.db.checkFiles(x.ctx, func(v backup.Verdict) error {
		var damage any
		if v.Err != nil {
			damage = readable(v.Err.Error())
		}
		row := vector.NewBatch(catalog.Types(checkFilesColumns))
		row.PushRow(readable(v.Path), v.Bytes, damage)
		return emit(row)
	})
}
