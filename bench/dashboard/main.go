// Dashboard sends queries from many clients for bench/run, at little cost of its own. It prints JSON: the seconds that
// they took in all and one by one, and each distinct answer, which the caller checks.
//
//	dashboard [flags] URL SQL...
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

var (
	clients = flag.Int("clients", 1, "connections that share the queries")
	count   = flag.Int("count", 1, "queries in all, taken from the arguments in rotation")
	limit   = flag.Duration("limit", time.Hour, "after which no further query is taken")
	pause   = flag.Duration("pause", 0, "before each query")
	others  = flag.Int("others", 0, "further connections, which repeat -beside meanwhile and are not timed")
	beside  = flag.String("beside", "", "the query of the others")
)

type outcome struct {
	Seconds   float64
	Latencies []float64
	Answers   []answer
}

func main() {
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: dashboard [flags] URL SQL...")
	}
	result, err := run(context.Background(), flag.Arg(0), flag.Args()[1:])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, queries []string) (outcome, error) {
	conns := make([]*pgconn.PgConn, *clients+*others)
	for i := range conns {
		var err error
		if conns[i], err = pgconn.Connect(ctx, url); err != nil {
			return outcome{}, err
		}
		defer conns[i].Close(ctx)
	}
	var (
		seen              distinctAnswers
		timed, background errgroup.Group
		taken             atomic.Int64
		finished          atomic.Bool
		latencies         = make([]float64, *count)
	)
	for _, conn := range conns[*clients:] {
		background.Go(func() (err error) {
			for err == nil && !finished.Load() {
				_, err = seen.ask(ctx, conn, *beside)
			}
			return err
		})
	}
	start := time.Now()
	for _, conn := range conns[:*clients] {
		timed.Go(func() (err error) {
			for err == nil && time.Since(start) < *limit {
				i := int(taken.Add(1)) - 1
				if i >= *count {
					break
				}
				time.Sleep(*pause)
				latencies[i], err = seen.ask(ctx, conn, queries[i%len(queries)])
			}
			return err
		})
	}
	err := timed.Wait()
	seconds := time.Since(start).Seconds()
	finished.Store(true)
	err = errors.Join(err, background.Wait())
	return outcome{seconds, latencies[:min(*count, int(taken.Load()))], seen.answers}, err
}
