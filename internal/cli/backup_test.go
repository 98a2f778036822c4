//go:build unix

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBackupRestoreAndCheck(t *testing.T) {
	bothWays(t, func(t *testing.T, db database) {
		folder, copied := filepath.Join(t.TempDir(), "backups"), inDirectory(t.TempDir())
		// The segment takes several rows on the wire.
		db.run(t, "", "sql", "-c", "CREATE TABLE t AS SELECT g, md5(g::text) FROM generate_series(1, 70000) g",
			"-c", "CREATE MATERIALIZED VIEW total AS SELECT sum(g) FROM t").expect(t, 0)
		first := db.run(t, "", "backup", folder).expect(t, 0, "copied 3 of 3 files").stdout
		db.run(t, "", "sql", "-c", "CREATE TABLE u AS SELECT 7 AS n").expect(t, 0)
		second := db.run(t, "", "backup", folder, "--keep=2").expect(t, 0, "copied 2 of 4 files").stdout
		if listed := runProgram(t, "", "restore", "--list", folder).expect(t, 0).stdout; listed != first+second {
			t.Errorf("listed %q, want %q", listed, first+second)
		}
		db.run(t, "", "check").expect(t, 0, "no damage")
		db.expectRows(t, "SELECT count(*) FROM millrace.snapshots", "0")

		copied.run(t, "", "restore", folder, "--shards=4").expect(t, 0, "Restored backup "+strings.TrimSpace(second))
		copied.expectRows(t, "SELECT *, (SELECT dirty_entries FROM millrace.rollups), (SELECT max(shard) FROM millrace.segments) FROM total, u", "2450035000,7,0,3")
		copied.run(t, "", "restore", folder).expect(t, 1, "holds a database already")

		segments, _ := filepath.Glob(filepath.Join(folder, "*.seg"))
		if err := os.Truncate(segments[0], 100); err != nil {
			t.Fatal(err)
		}
		if found := runProgram(t, "", "check", folder).expect(t, 1, "found damage in 1 of 8 files").stdout; !strings.Contains(found, segments[0]) {
			t.Errorf("%q does not name %s", found, segments[0])
		}
		empty := t.TempDir()
		inDirectory(empty).run(t, "", "restore", folder).expect(t, 1, "XX001", segments[0])
		if left, _ := os.ReadDir(empty); len(left) != 1 {
			t.Errorf("a restore that failed left %v, and not just its lock", left)
		}
	})
}

func TestBackupRefusals(t *testing.T) {
	t.Parallel()
	dir, other := t.TempDir(), filepath.Dir(writeFile(t, "notes.txt", ""))
	inDirectory(dir).run(t, "", "backup", t.TempDir()).expect(t, 1, "there is no database")
	inDirectory(dir).run(t, "", "check").expect(t, 1, "there is no database")
	inDirectory(dir).run(t, "", "restore", other).expect(t, 1, "there is no backup")
	inDirectory(dir).run(t, "", "restore", other, "--shards=3").expect(t, 2, "power of two")
	server := startServer(t, dir)
	for _, name := range []string{"notes.txt", "pg_dump.backup", "BACKUPS"} {
		server.database().run(t, "", "backup", filepath.Dir(writeFile(t, name, "")), "--keep=1").expect(t, 1, "no place for backups", name)
	}
	server.database().run(t, "", "backup", filepath.Join(dir, "shard-0000", "log")).expect(t, 1, "no place for backups")
	inDirectory(dir).run(t, "", "backup", t.TempDir()).expect(t, 1, "--url")

	server.database().run(t, "", "sql", "-c", "CREATE ROLE ann LOGIN PASSWORD 'secret'").expect(t, 0)
	ann := database("--url=" + strings.Replace(server.url, "millrace@", "ann:secret@", 1))
	ann.run(t, "", "backup", t.TempDir()).expect(t, 1, "42501")
	ann.run(t, "", "check").expect(t, 1, "42501")
	ann.run(t, "", "sql", "-c", "SELECT * FROM millrace.backup_file(1, 0, 'a.seg')").expect(t, 1, "42501")
}
