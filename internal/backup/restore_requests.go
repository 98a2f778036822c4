package backup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Request ids are not routed: every shard has a row for each, with the counts of what the request did there.

// A receipt is a request's rows in the old shards, summed up.
type receipt struct {
	id, fingerprint, answer string
	claimed                 int64
	counts                  [4]int64
	shards                  int
}

// So many receipts go into a segment.
const receiptRows = 64 << 10

// restoreRequests gives every new shard all ids, and the first all the counts. A request that had reached only some
// shards is forgotten, so that its sender can repeat it.
func (r *restoration) restoreRequests(ctx context.Context, def *catalog.Table) error {
	byID := map[string]*receipt{}
	for _, m := range r.old {
		for _, s := range m.Rows[def.ID].Segments {
			p, release, err := openPiece(ctx, r.from, s)
			if err != nil {
				return err
			}
			err = addReceipts(def, p, byID)
			if release(); err != nil {
				return err
			}
		}
	}
	maps.DeleteFunc(byID, func(_ string, q *receipt) bool { return q.shards < len(r.old) })
	byAge := slices.SortedFunc(maps.Values(byID), func(a, b *receipt) int { return cmp.Compare(a.claimed, b.claimed) })
	for some := range slices.Chunk(byAge, receiptRows) {
		err := r.installEach(ctx, def, 0, len(r.made), func(_ context.Context, made int) (piece, error) {
			return receiptSegment(def, some, made == 0)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func addReceipts(def *catalog.Table, p piece, byID map[string]*receipt) error {
	return p.eachBlock(def, catalog.IDs(def.Columns), func(first int, block *vector.Batch) {
		for i := range block.Len {
			if p.isDeleted(first + i) {
				continue
			}
			text := func(column int) string { return strings.Clone(block.Cols[column].Strings[i]) }
			q := byID[block.Cols[0].Strings[i]]
			if q == nil {
				q = &receipt{id: text(0), fingerprint: text(1), answer: text(2), claimed: block.Cols[3].Ints[i]}
				byID[q.id] = q
			}
			q.shards++
			for n := range q.counts {
				q.counts[n] += block.Cols[4+n].Ints[i]
			}
		}
	})
}

func receiptSegment(def *catalog.Table, receipts []*receipt, withCounts bool) (piece, error) {
	stamp := []catalog.Column{{ID: catalog.WrittenAtColumn, Type: types.TimestampTZ.Type()}, {ID: catalog.SequenceColumn, Type: types.Int8.Type()}}
	rows := vector.NewBatch(catalog.Types(slices.Concat(def.Columns, stamp)))
	for _, q := range receipts {
		var counts [4]int64
		if withCounts {
			counts = q.counts
		}
		rows.PushRow(q.id, q.fingerprint, q.answer, q.claimed, counts[0], counts[1], counts[2], counts[3], q.claimed, 0)
	}
	return built(def, rows, stamp...)
}
