//go:build unix

package cli

import (
	"encoding/json"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestDemoAnswersWhatItPrintsAndLeavesNothing(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	demo := start(t, "demo", "--rows=600000", "--pg=127.0.0.1:0", "--http=127.0.0.1:0")
	demo.await(t, `http://127\.0\.0\.1:\d+/#/dashboards/Orders`)
	demo.url = strings.TrimPrefix(demo.await(t, "psql "+urlPattern), "psql ")
	db := demo.database()

	queries := make([]string, 3)
	for i := range queries {
		queries[i] = demo.await(t, `^SELECT .*\n`)
		for !strings.HasSuffix(queries[i], ";\n") {
			queries[i] += demo.await(t, `.*\n`)
		}
	}
	var dashboard struct{ Panels []struct{ SQL string } }
	saved := db.run(t, "", "sql", "--format=json", "-c", "SELECT panels FROM console.dashboards WHERE name = 'Orders'").expect(t, 0)
	if err := json.Unmarshal([]byte(saved.stdout), &dashboard); err != nil || len(dashboard.Panels) != 6 {
		t.Fatalf("%v in %s", err, saved.stdout)
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.SQL)
	}
	for _, sql := range queries {
		if strings.Trim(db.query(t, sql), "0,") == "" {
			t.Errorf("%s found nothing", sql)
		}
	}
	db.awaitRows(t, "SELECT max(id) > 600000 FROM orders", "t")
	demo.stop(syscall.SIGHUP).expect(t, 0).expectNo(t, "WARNING")
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

func TestDemoLeavesABusyPortOnlyIfItIsTheDefault(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	if got := orFreePort(busy.Addr().String()); got != "127.0.0.1:0" {
		t.Errorf("it would listen at %s", got)
	}
	runProgram(t, "", "demo", "--http=127.0.0.1:0", "--pg="+busy.Addr().String()).expect(t, 1, "--pg")
}
