package cli

import (
	"strings"
	"testing"
)

func TestEveryCommandHasExamplesWithItsOwnFlags(t *testing.T) {
	root := rootCommand(storage{})
	for _, command := range append(root.Commands(), root) {
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			_, words, _ := strings.Cut(line, "millrace ")
			named, rest, err := rootCommand(storage{}).Find(strings.Fields(words))
			if err == nil {
				err = named.ParseFlags(rest)
			}
			if err != nil || !strings.HasPrefix(named.CommandPath(), command.CommandPath()) {
				t.Errorf("%s has the example %s: %v", command.CommandPath(), line, err)
			}
		}
	}
}

func TestTabOffersWhatFits(t *testing.T) {
	const files, nothing, folders = ":0", ":4", ":16"
	wanted := map[string]string{
		"load": nothing, "load t": files, "load t a.csv b.csv": files, "scan t": folders, "scan t out": nothing,
		"sql": nothing, "sql --file": files, "sql --url": nothing, "serve --data": folders, "restore": folders,
	}
	for flag, choices := range flagChoices {
		wanted[flag] = strings.Join(choices, " ") + " " + nothing
	}
	for typed, want := range wanted {
		var out strings.Builder
		root := rootCommand(storage{})
		root.SetOut(&out)
		root.SetErr(new(strings.Builder))
		root.SetArgs(append(strings.Fields("__complete "+typed), ""))
		if err := root.Execute(); err != nil || strings.Join(strings.Fields(out.String()), " ") != want {
			t.Errorf("%s gave %q and %v, want %s", typed, &out, err, want)
		}
	}
}
