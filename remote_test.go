package millrace_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/pgwire"
)

func TestConnectRefusals(t *testing.T) {
	s := serve(t)
	for suffix, code := range map[string]string{"?pool_max_conns=0": "22023", "?timezone=Nowhere": "22023", "?connect_timeout=x": "22023"} {
		_, err := millrace.Connect(t.Context(), s.url()+suffix)
		wantCode(t, err, code)
	}
	s.stop()
	_, err := millrace.Connect(t.Context(), s.url())
	wantCode(t, err, "08006")
}

// Each goroutine also queries while its first rows are open, which a short result must allow.
func TestManyGoroutinesShareAFewConnections(t *testing.T) {
	t.Parallel()
	s := (&server{options: pgwire.Options{MaxSessions: 4}}).start(t)
	db := connect(t, s.url()+"?pool_max_conns=4", "")
	var all sync.WaitGroup
	for i := range 5000 {
		all.Go(func() {
			outer, err := db.Query(t.Context(), "SELECT $1::int", i)
			if err != nil {
				t.Error(err)
				return
			}
			for n, err := range millrace.All[int](outer) {
				if err != nil || n != i || get[int](t, db, "SELECT 7") != 7 {
					t.Errorf("goroutine %d got %d: %v", i, n, err)
				}
			}
		})
	}
	all.Wait()
}

func TestALongResultHoldsItsConnectionUntilClosed(t *testing.T) {
	db := connect(t, serve(t).url()+"?pool_max_conns=1", "")
	endless := query(t, db, "SELECT generate_series(1, 1000000000000)")
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := db.Exec(ctx, "SELECT 1")
	wantCode(t, err, "57014")
	endless.Close()
	exec(t, db, "SELECT 1")
}

func TestACancelHitsNoLaterStatement(t *testing.T) {
	t.Parallel()
	db := connect(t, serve(t).url()+"?pool_max_conns=1", "")
	for i := range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*5*time.Microsecond)
		if _, err := db.Exec(ctx, "SELECT 1"); err != nil {
			wantCode(t, err, "57014")
		}
		cancel()
		exec(t, db, "SELECT pg_sleep(0.001)")
	}
}

func TestThePoolOutlivesARestart(t *testing.T) {
	s := serve(t)
	db := connect(t, s.url(), "")
	var several sync.WaitGroup
	for range 4 {
		several.Go(func() { exec(t, db, "SELECT pg_sleep(0.01)") })
	}
	several.Wait()
	s.stop()
	s.start(t)
	if _, err := db.Exec(t.Context(), "SELECT 1"); err != nil && codeOf(err) != "57P01" && codeOf(err) != "08006" {
		t.Errorf("the call that finds out gave %v", err)
	}
	for range 4 {
		exec(t, db, "SELECT 1")
	}
}
