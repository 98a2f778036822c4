//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Each writer owns some rows, and each of its statements takes all of them to the next generation.
const (
	writers       = 3
	rowsPerWriter = 500
)

func nextGeneration(writer, generation int) string {
	upsert := fmt.Sprintf("INSERT INTO t SELECT %d, n, %d FROM generate_series(1, %d) n", writer, generation, rowsPerWriter)
	switch generation % 3 {
	case 1:
		return upsert
	case 2:
		return fmt.Sprintf("UPDATE t SET generation = generation + 1 WHERE writer = %d", writer)
	}
	return fmt.Sprintf("DELETE FROM t WHERE writer = %d; %s", writer, upsert)
}

// writeUntilKilled returns the last generation that the server acknowledged.
func writeUntilKilled(t *testing.T, url string, writer, generation int, underWay func()) int {
	defer underWay()
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		t.Error(err)
		return generation
	}
	defer conn.Close(ctx)
	for err == nil {
		if err = conn.Exec(ctx, nextGeneration(writer, generation+1)).Close(); err != nil {
			break
		}
		generation++
		if underWay(); writer == 0 && generation%5 == 0 {
			err = conn.Exec(ctx, []string{"CHECKPOINT", "VACUUM"}[generation%2]).Close()
		}
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		t.Errorf("writer %d: %v", writer, refusal)
	}
	return generation
}

func TestAcknowledgedWritesSurviveKill(t *testing.T) {
	t.Parallel()
	r, dir := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	server := startServer(t, dir)
	server.database().query(t, "CREATE TABLE t (writer int, n int, generation int, PRIMARY KEY (writer, n))")
	var acknowledged [writers]int
	for round := range 8 {
		var started, stopped sync.WaitGroup
		for w := range writers {
			started.Add(1)
			stopped.Go(func() {
				acknowledged[w] = writeUntilKilled(t, server.url, w, acknowledged[w], sync.OnceFunc(started.Done))
			})
		}
		started.Wait()
		time.Sleep(time.Duration(r.IntN(200_000)) * time.Microsecond)
		server.stop(os.Kill)
		stopped.Wait()

		server = startServer(t, dir)
		found := strings.Split(server.database().query(t, "SELECT count(*), min(generation), max(generation) FROM t GROUP BY writer ORDER BY writer"), "\n")
		if len(found) != writers {
			t.Fatalf("round %d: found %q", round, found)
		}
		whole := func(generation int) string { return fmt.Sprintf("%d,%d,%[2]d", rowsPerWriter, generation) }
		for w, got := range found {
			if got == whole(acknowledged[w]+1) { // stored, but killed before it could say so
				acknowledged[w]++
			} else if got != whole(acknowledged[w]) {
				t.Fatalf("round %d: writer %d was at generation %d, and found %s", round, w, acknowledged[w], got)
			}
		}
	}
}

func TestStoppedLoadIsAllOrNothing(t *testing.T) {
	t.Parallel()
	const rows = 200_000
	db := inDirectory(t.TempDir())
	fileOf := func(generation int) string {
		var file strings.Builder
		file.WriteString("id,generation\n")
		for id := range rows {
			fmt.Fprintf(&file, "%d,%d\n", id, generation)
		}
		return writeFile(t, "rows.csv", file.String())
	}
	whole := func(generation int) string { return fmt.Sprintf("%d,%d,%[2]d", rows, generation) }
	files := []string{fileOf(0), fileOf(1)}
	db.run(t, "", "load", "t", files[0], "--key=id").expect(t, 0)
	began := time.Now()
	db.run(t, "", "load", "t", files[0]).expect(t, 0)
	usual := time.Since(began) // only to spread the signals over the length of a load

	r, stored := rand.New(rand.NewPCG(2, 0)), 0
	for round := range 12 {
		signal := []os.Signal{os.Kill, os.Kill, os.Interrupt}[round%3]
		loader := start(t, "load", string(db), "t", files[1-stored])
		time.Sleep(time.Duration(1.2 * r.Float64() * float64(usual)))
		status := loader.stop(signal).status
		switch got := db.query(t, "SELECT count(*), min(generation), max(generation) FROM t"); {
		case got == whole(1-stored) && status != exitFailure:
			stored = 1 - stored
		case got != whole(stored) || status == 0:
			t.Fatalf("round %d: after %v and exit status %d, generation %d became %s", round, signal, status, stored, got)
		}
	}
}
