package engine

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// ledgerParts returns a roll-up's entries as a transaction must see them. They know nothing of what it has written
// to the base table, so it then sees every group as dirty; and none of them outlasts its TRUNCATE.
func (v *view) ledgerParts(ledger *catalog.Table) ([]plan.Part, error) {
	parts, err := v.Parts(ledger.ID)
	for _, snapshot := range v.shards {
		changed, emptied := snapshot.Drafted(ledger.Owner)
		if !changed {
			continue
		}
		if emptied {
			parts = nil
		}
		mark, values := vector.NewBatch(catalog.Types(ledger.Columns)), make([]any, len(ledger.Columns))
		values[0] = int64(catalog.AllDirtyEntry)
		mark.PushRow(values...)
		return append(parts, computedPart{mark}), err
	}
	return parts, err
}
