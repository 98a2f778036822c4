// Package reference lays out the pages of the manual that are generated from the registries of functions.
package reference

import (
	"fmt"
	"strings"
)

// An Entry describes the overloads of a function that do the same job.
type Entry struct {
	Signatures  []string
	Description string
	Example     string // SQL
	Result      string // the text of what Example gives
}

// A Section is the entries of one topic.
type Section struct {
	Title   string
	Entries []Entry
}

// Table returns entries as a table in Markdown.
func Table(entries []Entry) string {
	var table strings.Builder
	table.WriteString("| Signature | Description | Example | Result |\n|---|---|---|---|\n")
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, e := range entries {
		fmt.Fprintf(&table, "| `%s` | %s | `%s` | `%s` |\n",
			cell(strings.Join(e.Signatures, "`<br>`")), cell(e.Description), cell(e.Example), cell(e.Result))
	}
	return table.String()
}
