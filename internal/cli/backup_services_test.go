//go:build unix && services

package cli

import (
	"testing"

	"github.com/millrace-db/millrace/internal/kafkatest"
	"github.com/millrace-db/millrace/internal/servicetest"
	"github.com/millrace-db/millrace/internal/store"
)

func TestBackupsInS3(t *testing.T) {
	place := servicetest.S3(t) + "/" + store.UniqueName("")
	db, copied := inDirectory(t.TempDir()), inDirectory(t.TempDir())
	db.run(t, "", "sql", "-c", "CREATE TABLE t AS SELECT g FROM generate_series(1, 50000) g").expect(t, 0)
	db.run(t, "", "backup", place).expect(t, 0, "copied 2 of 2 files")
	db.run(t, "", "sql", "-c", "DELETE FROM t WHERE g = 1").expect(t, 0)
	db.run(t, "", "backup", place, "--keep=1").expect(t, 0, "copied 1 of 2 files", "Deleted 1 older backup")
	runProgram(t, "", "check", place).expect(t, 0, "Checked 4 files")
	copied.run(t, "", "restore", place, "--shards=2").expect(t, 0)
	copied.expectRows(t, "SELECT count(*), min(g) FROM t", "49999,2")
}

func TestBackupsMoveIntoAClusterAndBack(t *testing.T) {
	name, folder := "restored-"+store.UniqueName(""), t.TempDir()
	services := []string{
		"--etcd=" + servicetest.Etcd(t) + "/" + name, "--kafka=kafka://" + kafkatest.Broker(t) + "/" + name, "--store=" + servicetest.S3(t) + "/" + name,
	}
	db, back := inDirectory(t.TempDir()), inDirectory(t.TempDir())
	db.run(t, "", "sql", "-c", "CREATE TABLE t AS SELECT g FROM generate_series(1, 50000) g", "-c", "CREATE INDEX ON t (g)",
		"-c", "CREATE MATERIALIZED VIEW top AS SELECT count(*), max(g) FROM t").expect(t, 0)
	db.run(t, "", "backup", folder).expect(t, 0)
	restore := append([]string{"restore", folder, "--shards=2"}, services...)
	runProgram(t, "", restore...).expect(t, 0, "into a new cluster")
	runProgram(t, "", restore...).expect(t, 1, "42710")

	node := startServer(t, t.TempDir(), append(services, "--peer=127.0.0.1:0")...).database()
	node.run(t, "", "sql", "-c", "DELETE FROM t WHERE g = 50000").expect(t, 0, "DELETE 1")
	node.expectRows(t, "TABLE top", "49999,49999")
	node.run(t, "", "check").expect(t, 0, "no damage")
	node.run(t, "", "backup", folder).expect(t, 0)
	back.run(t, "", "restore", folder).expect(t, 0)
	back.expectRows(t, "SELECT *, (SELECT count(*) FROM t) FROM top", "49999,49999,49999")
}
