package millrace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-db/millrace"
)

func TestCopyLoadsFiles(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "orders.csv")
	if err := os.WriteFile(path, []byte("ID,Cents\n1,30\n2,12\n,5\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	onBoth(t, "", func(t *testing.T, db *millrace.DB) {
		rows, err := db.Exec(t.Context(), fmt.Sprintf(`COPY orders FROM '%s' (create, key 'id', on_error 'ignore')`, path))
		if err != nil || rows != 2 {
			t.Fatalf("loaded %d rows: %v", rows, err)
		}
		var cents, line int
		err = db.QueryRow(t.Context(), `SELECT sum(cents), (SELECT line FROM millrace.rejects) FROM orders`).Scan(&cents, &line)
		if err != nil || cents != 42 || line != 4 {
			t.Errorf("%d cents, and a reject at line %d: %v", cents, line, err)
		}
	})
}
