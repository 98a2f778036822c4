package function_test

import (
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/function"
)

func TestExamplesInTheManual(t *testing.T) {
	db, err := engine.Open(t.TempDir(), engine.Options{SerializePlans: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	session, err := db.NewSession(engine.Client{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for sql, want := range function.ManualExamples() {
		got := "no value"
		err := session.Run(t.Context(), "SELECT "+sql, func(result *engine.Result) error {
			batch, err := result.Next()
			if batch != nil && !batch.Cols[0].IsNull(0) {
				got = string(format.TextPrinter(result.Columns[0].Type, session.Zone())(nil, batch.Cols[0], 0))
			}
			return err
		})
		if err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", sql, got, err, want)
		}
	}
}
