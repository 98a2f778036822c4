package function

import (
	"context"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func TestSlowArithmeticIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, args := range map[string][]types.Kind{"ln": {decimal}, "exp": {decimal}, "^": {decimal, decimal}, "factorial": {bigint}} {
		f := resolve(t, name, args...)
		kernel, _ := f.Prepare(Site{Env: &Env{Context: ctx}})
		batch := vector.NewBatch(append(takes(args...).Args, f.Result))
		batch.Reset(1)
		if err := kernel(batch.Cols[len(args)], batch.Cols[:len(args)]); !sqlerr.Is(err, sqlerr.QueryCanceled) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
