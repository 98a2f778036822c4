package reference_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
)

var update = flag.Bool("update", false, "rewrite the generated pages in docs")

// checkPage fails unless the file at path holds page. With -update it writes it there.
func checkPage(t *testing.T, path, page string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page {
		t.Fatalf("%s is stale (%v): run this test with -update", path, err)
	}
}

// checkExamples runs each key of examples as a query. Its value is the text of the first column of the rows,
// joined by commas.
func checkExamples(t *testing.T, examples map[string]string) {
	t.Helper()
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
	for query, want := range examples {
		var values []string
		err := session.Run(t.Context(), query, func(result *engine.Result) error {
			text := format.TextPrinter(result.Columns[0].Type, session.Zone())
			for {
				batch, err := result.Next()
				if batch == nil {
					return err
				}
				for row := range batch.Len {
					if batch.Cols[0].IsNull(row) {
						values = append(values, "NULL")
					} else {
						values = append(values, string(text(nil, batch.Cols[0], row)))
					}
				}
			}
		})
		if got := strings.Join(values, ", "); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", query, got, err, want)
		}
	}
}
