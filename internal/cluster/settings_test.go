package cluster

import (
	"context"
	"testing"

	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/log/logtest"
	"github.com/millrace-db/millrace/internal/registry"
	"github.com/millrace-db/millrace/internal/registry/registrytest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func TestOnlyARestoreFollowsOneThatWasCutShort(t *testing.T) {
	ctx, keys := t.Context(), registrytest.NewMemory()
	config := Config{Shards: 1, Services: Services{
		Registry:  keys,
		Store:     func(int) store.Store { return storetest.NewMemory() },
		OpenTopic: func(_ context.Context, n int, _ string) (log.Topic, error) { return logtest.NewMemoryTopic(n), nil },
	}}
	_, err := keys.Commit(ctx, registry.Transaction{Put: map[string]string{headKey(0): "gone.manifest"}})
	must(t, err)
	if _, _, err := settle(ctx, config); !sqlerr.Is(err, sqlerr.ObjectInUse) {
		t.Fatalf("an empty cluster got %v", err)
	}
	must(t, Found(ctx, config, func(int) ([]string, error) { return []string{"a.manifest", "b.manifest"}, nil }))
	_, _, err = settle(ctx, config)
	must(t, err)
}
