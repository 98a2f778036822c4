// Package compattest holds a build to what releases have promised: see docs/compatibility.md.
//
// Each file in api/ lists promises, one a line. A line must say all that a program relies on, so that a change shows as the
// loss of a line and an addition as a new one.
package compattest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "record additions in api/")

// Root is the module's folder, as seen from a package directly under internal/.
const Root = "../.."

// Check compares what the build offers with the file of that name in api/.
func Check(t *testing.T, name string, offered []string) {
	t.Helper()
	if err := check(filepath.Join(Root, "api", name+".txt"), offered, *update); err != nil {
		t.Error(err)
	}
}

func check(path string, offered []string, update bool) error {
	recorded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	promised := strings.FieldsFunc(string(recorded), func(r rune) bool { return r == '\n' || r == '\r' })
	offered = slices.Compact(slices.Sorted(slices.Values(offered)))
	broken, added := without(promised, offered), without(offered, promised)
	switch {
	case len(offered) == 0:
		return errors.New("nothing was found to compare with " + path)
	case len(broken) > 0:
		return fmt.Errorf("%s promises these, and -update removes nothing:\n\t%s", path, strings.Join(broken, "\n\t"))
	case len(added) == 0:
		return nil
	case update:
		return os.WriteFile(path, []byte(strings.Join(offered, "\n")+"\n"), 0o600)
	}
	return fmt.Errorf("%s lacks these. To keep them for good, run this test with -update:\n\t%s", path, strings.Join(added, "\n\t"))
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
