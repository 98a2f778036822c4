package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-db/millrace/internal/engine"
)

func TestOtherNodesDefinitionsFailNoStatement(t *testing.T) {
	t.Parallel()
	_, nodes := startCluster(t, 3, engine.Options{})
	c := connect(t, nodes[0])
	c.play("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 50); CREATE TABLE other (n int)")
	var stop atomic.Bool
	var definer sync.WaitGroup
	defer definer.Wait()
	defer stop.Store(true)
	other := connect(t, nodes[1])
	definer.Go(func() {
		for i := 0; !stop.Load(); i++ {
			other.check(fmt.Sprintf("CREATE TABLE o%d (n int); ALTER TABLE other RENAME n TO m; ALTER TABLE other RENAME m TO n; DROP TABLE o%[1]d; SELECT 1", i), "1")
		}
	})
	for i := range 20 {
		c.check("SELECT rows FROM millrace.tables WHERE table_name = 't'", "50")
		c.check(fmt.Sprintf("CREATE TABLE copy%d AS SELECT rows FROM millrace.tables WHERE table_name = 't'; TABLE copy%[1]d", i), "50")
		if _, row, err := c.Get(t.Context(), "t", []string{"7"}); row == nil || err != nil {
			t.Fatalf("a look-up by key gave %v, %v", row, err)
		}
	}
}
