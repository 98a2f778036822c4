package compattest

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// No one process reports every metric, so this takes those of the manual that some source file reports with all their labels.
func TestPromisedMetrics(t *testing.T) {
	root := os.DirFS(Root)
	var reporters []string
	err := fs.WalkDir(root, "internal", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, name)
		if strings.Contains(string(source), "report.Add(") {
			reporters = append(reporters, string(source))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	manual, err := fs.ReadFile(root, "docs/telemetry.md")
	if err != nil {
		t.Fatal(err)
	}
	var offered []string
	for _, table := range matches(`(?m)^\|.*\| Labels \|.*\n((?:\|.*\n)+)`, string(manual)) {
		for row := range strings.Lines(table) {
			cells := strings.Split(row, "|")
			labels := matches("`(\\w+)`", cells[2])
			for _, name := range matches("`(\\w+)`", cells[1]) {
				if slices.ContainsFunc(reporters, func(source string) bool { return quotesAll(source, append(labels, name)) }) {
					offered = append(offered, "millrace_"+name+"{"+strings.Join(labels, ", ")+"}")
				}
			}
		}
	}
	Check(t, "metrics", offered)
}

func quotesAll(source string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(source, strconv.Quote(word)) })
}
