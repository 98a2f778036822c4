package cli

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-db/millrace/internal/compattest"
)

func TestPromisedCommands(t *testing.T) {
	offered := []string{fmt.Sprint("exit status on failure: ", exitFailure), fmt.Sprint("exit status on misuse: ", exitUsage)}
	variable := regexp.MustCompile(`MILLRACE_\w+`)
	var visit func(command *cobra.Command)
	visit = func(command *cobra.Command) {
		name := command.CommandPath()
		offered = append(offered, name)
		command.Flags().VisitAll(func(f *pflag.Flag) {
			flag, argument := name+" --"+f.Name, " VALUE"
			if f.NoOptDefVal != "" {
				argument = ""
			}
			if offered = append(offered, flag+argument); f.Shorthand != "" {
				offered = append(offered, flag+" is also -"+f.Shorthand)
			}
			for _, name := range variable.FindAllString(f.Usage, -1) {
				offered = append(offered, flag+" has the variable "+name)
			}
		})
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand(storage{}))
	compattest.Check(t, "cli", offered)
}
