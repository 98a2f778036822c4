package cluster

import (
	"testing"
	"time"

	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
)

func TestANodeThatRegistersAgainIsNeverGone(t *testing.T) {
	ctx, keys := t.Context(), registrytest.NewMemory()
	n := &Node{config: Config{Services: Services{Registry: keys}, Name: "a", Lease: time.Minute}, life: ctx}
	register := func() registry.Entry {
		if _, err := n.register(ctx); err != nil {
			t.Fatal(err)
		}
		entry, _ := keys.Get(ctx, nodePrefix+"a")
		return entry
	}
	before := register()
	if _, err := keys.Commit(ctx, registry.Transaction{Put: map[string]string{ownerKey(0): "a"}, Lease: before.Lease}); err != nil {
		t.Fatal(err)
	}
	if after := register(); after.Created != before.Created || after.Lease == before.Lease {
		t.Errorf("its key was %+v, and is %+v", before, after)
	}
	if owner, _ := keys.Get(ctx, ownerKey(0)); owner.Revised != 0 {
		t.Error("it still owns a shard under its former lease")
	}
}
