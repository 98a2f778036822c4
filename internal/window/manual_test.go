package window_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/reference/referencetest"
	"github.com/millrace-db/millrace/internal/window"
)

//go:embed testdata/manual.md
var template string

const sample = "(VALUES ('a', 1, 1), ('b', 2, 3), ('c', 2, 3), ('d', 7, 5)) AS sample (name, x, y)"

func TestManualIsCurrent(t *testing.T) {
	referencetest.CheckPage(t, "../../docs/aggregates.md",
		"<!-- Generated from internal/window/testdata/manual.md: go test ./internal/window -run TestManual -update -->\n"+
			strings.NewReplacer(
				"{{sample}}", sample,
				"{{aggregates}}\n", reference.Table(aggregate.Reference()),
				"{{windows}}\n", reference.Table(window.Reference()),
			).Replace(template))
}

func TestExamplesInTheManual(t *testing.T) {
	examples := map[string]string{}
	for _, e := range aggregate.Reference() {
		examples["SELECT "+e.Example+" FROM "+sample] = e.Result
	}
	for _, e := range window.Reference() {
		examples["SELECT "+e.Example+" FROM "+sample+" ORDER BY name"] = e.Result
	}
	referencetest.CheckExamples(t, examples)
}
