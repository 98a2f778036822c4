package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/demo"
	"github.com/millrace-db/millrace/internal/ingest"
)

// The fewest orders still bring a new one every few seconds, and the most take a few gigabytes of disk.
const fewestDemoRows, mostDemoRows = 100_000, 200_000_000

func demoCommand(dir storage) *cobra.Command {
	var at addresses
	var rows int64
	command := &cobra.Command{
		Use:   "demo",
		Short: "Serve made-up orders that keep changing, from a temporary directory",
		Long: `Serve made-up orders that keep changing, from a temporary directory.

It prints the address of a live dashboard, how to connect, and queries to try. If a default port is busy, it takes a
free one. Ctrl-C stops it and deletes the data.`,
		Example: `  millrace demo
  millrace demo --rows 20000000 --http 127.0.0.1:9000`,
		Args: cobra.NoArgs,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if rows < fewestDemoRows || rows > mostDemoRows {
				return fmt.Errorf("--rows is from %d to %d", fewestDemoRows, mostDemoRows)
			}
			for flag, address := range map[string]*string{"pg": &at.pg, "http": &at.http} {
				if !command.Flag(flag).Changed && os.Getenv("MILLRACE_"+strings.ToUpper(flag)) == "" {
					*address = orFreePort(*address)
				}
			}
			return nil
		},
		RunE: action(func([]string) (err error) {
			ctx, stop := untilInterrupted()
			defer stop()
			ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP) // a closed terminal must not leave the data behind
			defer stop()
			if dir.data, err = os.MkdirTemp("", "millrace-demo-"); err != nil {
				return err
			}
			err = serve(ctx, dir, at, ingest.Access{}, func(ctx context.Context, s *server) error { return runDemo(ctx, s, rows) })
			return errors.Join(err, os.RemoveAll(dir.data))
		}),
	}
	at.addFlags(command)
	command.Flags().Int64Var(&rows, "rows", 3_000_000, "start with `N` orders in the past week, and go on at that rate")
	return command
}

// orFreePort returns a loopback address, or if that is taken, one for any port.
func orFreePort(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "127.0.0.1:0"
	}
	_ = listener.Close() // it has accepted nothing
	return address
}

func runDemo(ctx context.Context, s *server, rows int64) error {
	start := time.Now()
	say("Making %s and their roll-ups...", counted(rows, "order"))
	shop, err := demo.Open(ctx, s.db, rows)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	say("Ready in %.1f s. Orders now arrive, some late, and are shipped, refunded or cancelled.", time.Since(start).Seconds())

	console := url.URL{Scheme: "http", Host: s.http.Addr().String(), Path: "/", Fragment: "/dashboards/" + demo.Dashboard}
	if s.tls != nil {
		console.Scheme = "https"
	}
	fmt.Printf("\n  Console  %s\n  Shell    %s sql --url %s\n  psql     psql %[3]s\n", &console, invocation(), s.url())
	for _, query := range demo.Queries {
		fmt.Printf("\n-- %s\n%s\n", query.About, query.SQL)
	}
	say("\nCtrl-C stops the demo and deletes its data.")
	shop.Trade(ctx)
	return nil
}

// invocation is how to start this program again. After "go run", it lies in Go's cache and is not on the PATH.
func invocation() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/millrace"
	}
	return os.Args[0]
}
