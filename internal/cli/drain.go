package cli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/engine"
)

func drainCommand() *cobra.Command {
	var url string
	command := &cobra.Command{
		Use:   "drain --url URL [NODE]",
		Short: "Move a node's shards to the others, and stop it",
		Long:  "Move a node's shards to the others, and stop it.\nNODE is a name in millrace.nodes; by default the node at the URL.",
		Example: `  millrace drain --url postgres://millrace@node3:5544/millrace
  millrace drain --url postgres://millrace@node1:5544/millrace node3`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(args []string) error {
			server, err := dial(url, nil)
			if err != nil {
				return err
			}
			defer func() { _ = server.close() }() // it may have stopped by then
			var node string
			if len(args) > 0 {
				node = engine.QuoteString(args[0])
			}
			ctx, stop := untilInterrupted()
			defer stop()
			if err := server.(*remote).exchange(ctx, "CALL millrace.drain("+node+")", ignored{}); err != nil {
				return err
			}
			say("The node holds no more shards, and is stopping.")
			return nil
		}),
	}
	command.Flags().StringVar(&url, "url", "", "ask the node at this postgres:// `URL`")
	_ = command.MarkFlagRequired("url") // which exists
	return command
}
