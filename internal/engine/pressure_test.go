package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// A stalledDisk makes no segment until flowing is closed.
type stalledDisk struct {
	vfs.FS
	flowing chan struct{}
}

func (d stalledDisk) Create(path string) (vfs.File, error) {
	if strings.Contains(path, ".seg") {
		<-d.flowing
	}
	return d.FS.Create(path)
}

func TestAStalledDiskHoldsUpOnlyWritersWithinTheMemoryLimit(t *testing.T) {
	t.Parallel()
	const limit, rows, rowBytes = 64 << 20, 500, 1000
	for _, shards := range []int{1, 2} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			disk := stalledDisk{faultfs.New(1), make(chan struct{})}
			db := open(t, "/db", engine.Options{FS: disk, Shards: shards, MemoryLimit: limit})
			defer close(disk.flowing)
			c, waiting := connect(t, db), connect(t, db)
			c.play(`CREATE TABLE t (k int PRIMARY KEY, v text); CREATE TABLE other (k int)`)
			insert := fmt.Sprintf(`INSERT INTO t SELECT i, repeat('x', %d) FROM generate_series(1, %d) i`, rowBytes, rows)
			for written := 0; ; written += rows * rowBytes {
				wait, err := db.Backlog()
				if err != nil || written > limit/4+rows*rowBytes {
					t.Fatalf("after %d bytes the backlog is %v, %v", written, wait, err)
				}
				if wait > 0 {
					break
				}
				c.play(insert)
			}

			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			failed := make(chan error)
			go func() {
				_, err := waiting.run(ctx, insert)
				failed <- err
			}()
			brief, stop := context.WithTimeout(ctx, 20*time.Millisecond)
			defer stop()
			wantCode(t, db.AwaitRoom(brief), sqlerr.QueryCanceled)
			c.play(`
				SET statement_timeout = 20
				INSERT INTO other SELECT * FROM generate_series(1, 99)    => 57014
				CREATE TABLE made AS SELECT * FROM generate_series(1, 99) => 57014
				RESET statement_timeout
				SELECT count(*) FROM t => 500
				TRUNCATE t
				DROP TABLE other`)
			cancel()
			wantCode(t, <-failed, sqlerr.QueryCanceled)
			c.play(`SELECT count(*) FROM t => 0`)
		})
	}
}
