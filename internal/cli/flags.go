package cli

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// textFlag adds a flag that falls back on the variable of the same name, and then on a default.
func textFlag(command *cobra.Command, value *string, name, initial, usage string) {
	variable := "MILLRACE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	command.Flags().StringVar(value, name, initial, usage+" ("+variable+")")
	*value = cmp.Or(os.Getenv(variable), initial) // which --help does not show, as it may hold a password
}

// count returns 0 for a flag that was not given.
func count(flag, text string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil || text != "" && n < 1 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a positive number, not %q", flag, text)
	}
	return n, nil
}
