package exec

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// What is sent along with a fragment may take this much at each site, and this much if every shard were a site.
const (
	maxBroadcastBytes      = 64 << 20
	maxTotalBroadcastBytes = 1 << 30
)

func (r *run) broadcastLimit() int64 {
	return cmp.Or(r.BroadcastBytes, min(maxBroadcastBytes, maxTotalBroadcastBytes/int64(r.Sites.Shards())))
}

// A broadcast is the rows of a join's right side.
type broadcast struct {
	rows     *vector.Batch
	charge   *memory.Charge
	overflow *store // the later rows, of a side that is too large to send; or nil
}

func (r *run) newBroadcast(side plan.Node) (*broadcast, error) {
	b := &broadcast{rows: vector.NewBatch(expr.Types(side.Columns())), charge: r.account.Charge()}
	limit := r.broadcastLimit()
	return b, r.emitAll(side, func(rows *vector.Batch) error {
		if b.overflow != nil {
			return b.overflow.add(rows)
		}
		b.rows.Append(rows)
		// Rows without columns count too, since a site pairs its own with each.
		if bytes := b.rows.Bytes() + int64(b.rows.Len); !b.charge.Try(bytes) || bytes > limit {
			b.overflow = r.newStore()
		}
		return nil
	})
}

func (b *broadcast) stream() stream {
	if b.overflow == nil {
		return blocksOf(b.rows)
	}
	return releasing(concatenated([]stream{blocksOf(b.rows), b.overflow.stream()}), b.charges())
}

func (b *broadcast) charges() []*memory.Charge {
	if b.overflow == nil {
		return []*memory.Charge{b.charge}
	}
	return []*memory.Charge{b.charge, b.overflow.charge}
}
