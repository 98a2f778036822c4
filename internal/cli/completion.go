package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
)

// flagChoices are the values of the flags that take one of a few, by command and flag.
var flagChoices = map[string][]string{
	"sql --format":       outputFormats,
	"load --format":      ingest.FormatNames,
	"load --on-error":    {"stop", "ignore"},
	"load --date-order":  {"mdy", "dmy", "ymd"},
	"load --decimal":     {"point", "comma"},
	"serve --log-format": {"text", "json"},
	"serve --log-level":  {"debug", "info", "warn", "error"},
	"scan --format":      fileformat.ResultNames(),
	"scan --scheme":      {"exact", "at_most", "at_least", "single_range", "sliced"},
}

// addCompletions teaches bash, zsh and fish what each flag and argument takes. Left alone, they offer files for all.
func addCompletions(root *cobra.Command) {
	for _, command := range root.Commands() {
		command.ValidArgsFunction = completeArgument
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(flag)
			choices := flagChoices[command.Name()+" --"+flag.Name]
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, pathsFor(placeholder))) // the flag exists
		})
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // just added
	completion.Short = "Print a script that makes Tab complete commands and flags in your shell"
	completion.Example = `  millrace completion bash > /etc/bash_completion.d/millrace
  millrace completion zsh > "${fpath[1]}/_millrace"
  millrace completion fish > ~/.config/fish/completions/millrace.fish`
}

// completeArgument goes by the placeholders in the command's line of usage.
func completeArgument(command *cobra.Command, given []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	placeholders := strings.Fields(command.Use)[1:]
	if strings.HasSuffix(command.Use, "...]") {
		given = given[:min(len(given), len(placeholders)-1)]
	}
	if len(given) >= len(placeholders) {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, pathsFor(strings.Trim(placeholders[len(given)], "[.]"))
}

func pathsFor(placeholder string) cobra.ShellCompDirective {
	switch placeholder {
	case "FILE":
		return cobra.ShellCompDirectiveDefault
	case "DIR", "FOLDER", "DEST", "SOURCE", "BACKUPS":
		return cobra.ShellCompDirectiveFilterDirs
	}
	return cobra.ShellCompDirectiveNoFileComp
}
