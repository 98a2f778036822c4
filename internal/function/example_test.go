package function_test

import (
	"testing"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/reference/referencetest"
)

func TestManualIsCurrent(t *testing.T) {
	referencetest.CheckPage(t, "../../docs/functions.md", function.Manual())
}

func TestExamplesInTheManual(t *testing.T) { referencetest.CheckExamples(t, function.ManualExamples()) }
