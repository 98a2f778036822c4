package reference_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/window"
)

//go:embed testdata/aggregates.md
var aggregatesPage string

//go:embed testdata/functions.md
var functionsOpening string

const sample = "(VALUES ('a', 1, 1), ('b', 2, 3), ('c', 2, 3), ('d', 7, 5)) AS sample (name, x, y)"

func TestPageOfFunctionsIsCurrent(t *testing.T) {
	page := "<!-- Generated from internal/reference/testdata/functions.md: go test ./internal/reference -update -->\n" + functionsOpening
	for _, section := range function.Manual() {
		page += "\n## " + section.Title + "\n\n" + reference.Table(section.Entries)
	}
	checkPage(t, "../../docs/functions.md", page)
}

func TestExamplesOfFunctions(t *testing.T) {
	examples := map[string]string{}
	for _, section := range function.Manual() {
		for _, e := range section.Entries {
			examples["SELECT "+e.Example] = e.Result
		}
	}
	checkExamples(t, examples)
}

func TestPageOfAggregatesIsCurrent(t *testing.T) {
	checkPage(t, "../../docs/aggregates.md",
		"<!-- Generated from internal/reference/testdata/aggregates.md: go test ./internal/reference -update -->\n"+
			strings.NewReplacer(
				"{{sample}}", sample,
				"{{aggregates}}\n", reference.Table(aggregate.Reference()),
				"{{windows}}\n", reference.Table(window.Reference()),
			).Replace(aggregatesPage))
}

func TestExamplesOfAggregates(t *testing.T) {
	examples := map[string]string{}
	for _, e := range aggregate.Reference() {
		examples["SELECT "+e.Example+" FROM "+sample] = e.Result
	}
	for _, e := range window.Reference() {
		examples["SELECT "+e.Example+" FROM "+sample+" ORDER BY name"] = e.Result
	}
	checkExamples(t, examples)
}
