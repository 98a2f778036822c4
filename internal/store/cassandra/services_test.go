//go:build services

package cassandra

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/servicetest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCassandra(t *testing.T) {
	url := servicetest.Cassandra(t) + "/test_" + strings.ToLower(rand.Text())
	// A new cluster's nodes arrive at each step of the first one's set-up, and write at once.
	var nodes errgroup.Group
	for i := range 16 {
		nodes.Go(func() error {
			time.Sleep(time.Duration(i) * 37 * time.Millisecond)
			return openAndUse(t.Context(), url, "node"+strconv.Itoa(i))
		})
	}
	must(t, nodes.Wait())

	b, err := Open(t.Context(), url)
	must(t, err)
	defer b.Close()
	t.Run("leaves no chunks behind", func(t *testing.T) { leavesNoChunks(t, b.(*bucket)) })
	storetest.RunBucket(t, b)
}

func openAndUse(ctx context.Context, url, name string) error {
	b, err := Open(ctx, url)
	if err != nil {
		return err
	}
	defer b.Close()
	w, err := b.Store("s").Create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := w.Write([]byte(name)); err != nil {
		return err
	}
	if err := w.Commit(); err != nil {
		return err
	}
	return b.Store("s").Delete(ctx, name)
}

func leavesNoChunks(t *testing.T, b *bucket) {
	ctx, s := t.Context(), b.Store("s").(*namespace)
	write := func(name string) store.Writer {
		w, err := s.Create(ctx, name)
		must(t, err)
		_, err = w.Write(make([]byte, chunkBytes+1))
		must(t, err)
		return w
	}
	wantRows := func(table string, want int) {
		t.Helper()
		var got int
		if _, err := b.row(ctx, b.query("SELECT count(*) FROM $."+table), &got); err != nil || got != want {
			t.Fatalf("%s has %d rows, %v; want %d", table, got, err, want)
		}
	}
	write("aborted").Abort()
	must(t, write("deleted").Commit())
	must(t, s.Delete(ctx, "deleted"))
	wantRows("chunks", 0)
	wantRows("loose", 0)

	// One process died before its commit, and one just after.
	died := object{name: "died", upload: gocql.TimeUUID()}
	must(t, s.noteLoose(ctx, died, chunksPerNote))
	must(t, b.exec(ctx, "INSERT INTO $.chunks (upload, number) VALUES (?, 3)", died.upload))
	must(t, write("kept").Commit())
	kept, err := s.find(ctx, "kept", gocql.One)
	must(t, err)
	must(t, s.noteLoose(ctx, kept, chunksPerNote))
	must(t, b.reclaim(ctx, time.Now().Add(-looseAge)))
	wantRows("chunks", 3)
	must(t, b.reclaim(ctx, time.Now()))
	wantRows("chunks", 2)
	wantRows("loose", 0)

	must(t, b.exec(ctx, "DELETE FROM $.chunks WHERE upload = ? AND number = 1", kept.upload))
	if _, _, err := s.Open(ctx, "kept"); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("an object without its last chunk gave %v, want XX001", err)
	}
}
