package exec

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/internal/window"
)

const (
	maxPlaces = 256     // a row that enters may move the scores of all
	heatSlack = 1 << 16 // rows that a heat lets gather beyond twice its last survivors

	// Scores may take this much. Past it, partitions are too small for many of their rows to be dropped.
	scoreBaseBytes   = 64 << 20
	scoreBytesPerRow = 64
)

// leadingRows drops, before they are sorted, most of the rows that come too late in their partitions for a call's AtMost.
func (r *run) leadingRows(n *plan.Window, input stream) (stream, error) {
	i := slices.IndexFunc(n.Calls, func(c plan.WindowCall) bool { return c.AtMost != nil })
	if i < 0 || len(n.SortKeys()) == 0 {
		return input, nil
	}
	bound, err := expr.Evaluate(n.Calls[i].AtMost, r.Env)
	if err != nil || bound.IsNull(0) || bound.Ints[0] < 1 {
		return stream{}, err
	}
	ranking, places := n.Calls[i].Func.Ranking(), int(bound.Ints[0])
	switch {
	case len(n.Partition) == 0 && ranking == window.RowNumber:
		sort := &plan.Sort{Input: n.Input, Keys: n.Order}
		return r.sortStream(sort, input, places, newCutoff(sort))
	case places > maxPlaces:
		return input, nil
	}
	if len(n.Order) > 0 && n.Order[0].Descending {
		// The latest rows are often wanted. Met first, they turn the others away; met last, each would be copied.
		input = reversed(input)
	}
	heats := make([]*heat, r.workersFor(input))
	err = r.drain(input, func(worker int) (sink, error) {
		heats[worker] = r.newHeat(n, ranking, places)
		return heats[worker].add, nil
	})
	if err == nil {
		err = r.together(len(heats), func(_ context.Context, worker int) error { return heats[worker].end() })
	}
	if err != nil {
		return stream{}, err
	}
	finalists, charges := make([]stream, len(heats)), make([]*memory.Charge, len(heats))
	for i, h := range heats {
		finalists[i], charges[i] = h.finalists.stream(), h.finalists.charge
	}
	return releasing(concatenated(finalists), charges), nil
}

// reversed has the morsels of a stream in the opposite order.
func reversed(s stream) stream {
	return s.readBy(func() (reader, error) {
		read, err := s.open()
		return func(morsel int, emit sink) error { return read(s.morsels-1-morsel, emit) }, err
	})
}

// A heat finds the rows that lead their partitions among those that one worker reads.
type heat struct {
	partition []int
	order     []vector.SortKey
	finalists *store
	charge    *memory.Charge
	*race     // nil once it has ended, after which all rows are finalists
}

// A race is what a heat needs while it turns rows away.
type race struct {
	grouper *hashtable.Grouper
	scorer  vector.Scorer
	leaders *window.Leaders
	seen    int64

	// The admitted rows, with the partition and the score of each.
	rows, spare *vector.Batch
	partitions  []uint32
	scores      []uint64
	survivors   int // when the overtaken rows were last dropped

	picked []uint32
}

func (r *run) newHeat(n *plan.Window, ranking window.Ranking, places int) *heat {
	layout := n.Input.Columns()
	exact := len(n.Order) == 0 || len(n.Order) == 1 && vector.ScoresExactly(n.Order[0].Column.Type)
	return &heat{
		partition: positionsOf(n.Partition, layout), order: sortKeys(n.Order, layout),
		finalists: r.newStore(), charge: r.account.Charge(),
		race: &race{
			grouper: hashtable.NewGrouper(expr.Types(n.Partition)), leaders: window.NewLeaders(ranking, places, exact),
			rows: vector.NewBatch(expr.Types(layout)), spare: vector.NewBatch(expr.Types(layout)),
		},
	}
}

// What all rows of a batch have without partition keys, and without an order.
var (
	onePartition = make([]uint32, vector.BlockRows)
	evenScores   = slices.Repeat([]uint64{1}, vector.BlockRows)
)

func (h *heat) add(b *vector.Batch) error {
	if h.race == nil {
		return h.finalists.add(b)
	}
	partitions, count := onePartition[:b.Len], 1
	if len(h.partition) > 0 {
		partitions = h.grouper.Assign(b.Pick(h.partition))
		count = h.grouper.Keys().Len
	}
	h.seen += int64(b.Len)
	scoreBytes := h.leaders.BytesFor(count)
	if scoreBytes > scoreBaseBytes+scoreBytesPerRow*h.seen || !h.charge.Try(scoreBytes+h.bytes()) {
		if err := h.end(); err != nil {
			return err
		}
		return h.finalists.add(b)
	}
	scores := evenScores[:b.Len]
	if len(h.order) > 0 {
		scores = h.scorer.Scores(b, h.order[0])
	}
	h.leaders.Grow(count)
	h.picked = h.leaders.Admit(h.picked, partitions, scores)
	if h.hold(b, partitions, scores); h.rows.Len > 2*h.survivors+heatSlack {
		h.dropOvertaken()
	}
	return nil
}

func (r *race) bytes() int64 {
	return r.grouper.Bytes() + r.rows.Bytes() + r.spare.Bytes() + int64(4*cap(r.partitions)+8*cap(r.scores)+4*cap(r.picked))
}

// hold keeps the picked rows.
func (r *race) hold(b *vector.Batch, partitions []uint32, scores []uint64) {
	r.rows.AppendRows(b, r.picked)
	for _, row := range r.picked {
		r.partitions, r.scores = append(r.partitions, partitions[row]), append(r.scores, scores[row])
	}
}

func (r *race) dropOvertaken() {
	rows, partitions, scores := r.rows, r.partitions, r.scores
	r.picked = r.leaders.Remaining(r.picked, partitions, scores)
	r.rows, r.spare, r.partitions, r.scores = r.spare, rows, partitions[:0], scores[:0]
	r.rows.Reset(0)
	r.hold(rows, partitions, scores)
	r.survivors = r.rows.Len
}

// end makes the rows that still lead finalists.
func (h *heat) end() error {
	if h.race == nil {
		return nil
	}
	rows, remaining := h.rows, h.leaders.Remaining(h.picked, h.partitions, h.scores)
	h.race = nil
	defer h.charge.Release()
	var piece vector.Batch
	for chunk := range slices.Chunk(remaining, vector.BlockRows) {
		piece.Gather(rows, chunk)
		if err := h.finalists.add(&piece); err != nil {
			return err
		}
	}
	return nil
}
