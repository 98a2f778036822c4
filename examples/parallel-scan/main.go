// Parallel-scan checks the card number of every payment in a table with Go code of its own, over several workers,
// while the table changes under them.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/split"
)

var (
	rows      = flag.Int("rows", 2_000_000, "the number of payments")
	splitsOf  = flag.Int("splits", 16, "the number of shares that the table is divided into")
	workers   = flag.Int("workers", 4, "the number of goroutines that take one split after another")
	chunkRows = flag.Int("chunk", 20_000, "the number of rows in a request")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "millrace-example.")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := millrace.Open(dir) // all that follows is the same after millrace.Connect
	if err != nil {
		return err
	}
	defer db.Close()

	if _, err := db.Exec(ctx, "CREATE TABLE payments (id bigint PRIMARY KEY, city text, card text, cents int)"); err != nil {
		return err
	}
	_, err = db.Exec(ctx, `
		INSERT INTO payments
		SELECT n, (ARRAY['Lima', 'Osaka', 'Oslo'])[1 + n % 3], (4000000000000000 + n * 7919)::text, 100 + n % 5000
		FROM generate_series(1, $1::bigint) AS n`, *rows)
	if err != nil {
		return err
	}
	return scan(ctx, db)
}

func scan(ctx context.Context, db *millrace.DB) error {
	splits, err := split.Divide(*splitsOf, split.Exact)
	if err != nil {
		return err
	}
	fmt.Printf("%d splits. The first holds the rows with %s.\n", len(splits), splits[0].Predicate())

	// The workers read one snapshot, so they do not notice.
	var deleteErr error
	deleteHalf := sync.OnceFunc(func() {
		var deleted int64
		deleted, deleteErr = db.Exec(ctx, "DELETE FROM payments WHERE id % 2 = 0")
		fmt.Printf("Deleted %d payments after the first chunk.\n", deleted)
	})

	work := millrace.Work{
		Table:       "payments",
		ScanOptions: millrace.ScanOptions{Columns: []string{"city", "card", "cents"}},
		Splits:      splits,
		Workers:     *workers,
		ChunkRows:   *chunkRows,
		Progress:    func(millrace.Summary, int) { deleteHalf() },
	}
	found, summaries, err := millrace.Run(ctx, db, work, auditor)
	if err := cmp.Or(err, deleteErr); err != nil {
		return err
	}

	fmt.Printf("\n%6s %7s %7s %9s %11s %10s\n", "worker", "splits", "chunks", "rows", "reading_ms", "adding_ms")
	for worker, s := range summaries {
		fmt.Printf("%6d %7d %7d %9d %11d %10d\n", worker, s.Splits, s.Chunks, s.Rows, s.Reading.Milliseconds(), s.Adding.Milliseconds())
	}
	fmt.Printf("\n%-6s %9s %12s %12s\n", "city", "payments", "valid_cards", "valid_cents")
	for _, city := range slices.Sorted(maps.Keys(*found)) {
		t := (*found)[city]
		fmt.Printf("%-6s %9d %12d %12d\n", city, t.payments, t.validCards, t.validCents)
	}
	return nil
}
