package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A connection is a session with a database, in this process or on a server.
type connection interface {
	// run runs a script as one transaction.
	run(ctx context.Context, sql string, out *output) error
	load(ctx context.Context, load engine.Load) (*engine.Loaded, error)
	status() engine.Status
	alive() bool
	close() error
}

// A dataSource returns the data for a COPY FROM STDIN, as a reader that stops waiting when ctx ends.
type dataSource func(ctx context.Context) io.Reader

// A target is the database that a command works on.
type target struct {
	storage
	url string
}

func (t *target) addFlags(command *cobra.Command) {
	t.storage.addFlags(command, "work on this `DIR`, in process")
	command.Flags().StringVar(&t.url, "url", "", "work on the server at this postgres:// `URL`")
	command.MarkFlagsMutuallyExclusive("data", "url")
	command.MarkFlagsMutuallyExclusive("memory-limit", "url")
}

func (t *target) connect(copyIn dataSource) (connection, error) {
	if t.url != "" {
		return dial(t.url, copyIn)
	}
	return openLocal(t.storage, copyIn)
}

// checkExists is for the commands that create no database.
func (t *target) checkExists() error {
	if !datadir.Exists(t.data) {
		return sqlerr.New(sqlerr.InvalidCatalogName, "there is no database in %s", t.data).
			WithHint("Name its directory with --data, or its server with --url.")
	}
	return nil
}
