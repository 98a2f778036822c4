package exec

import (
	"context"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A window's rows are dealt into piles by the hash of their partition keys. Each pile is then sorted and computed
// by one worker, mostly within its cache.
const (
	piles    = spillPartitions
	deckRows = 1 << 16 // dealt in one go
	handRows = 1 << 14 // neighbouring piles are taken together until they have this many

	sharedHandRows    = 1 << 19 // a hand gets another worker to sort it for each so many
	windowBytesPerRow = 128     // what sorting and computing need, beyond copies of the row
)

func (r *run) dealtWindow(n *plan.Window, input stream) (stream, error) {
	layout, spilled := n.Input.Columns(), r.newPartitions()
	dealers := make([]*dealer, r.workersFor(input))
	err := r.drain(input, func(worker int) (sink, error) {
		dealers[worker] = &dealer{
			keys: positionsOf(n.Partition, layout), pending: vector.NewBatch(expr.Types(layout)),
			charge: r.account.Charge(), overflow: spilled,
		}
		return inPieces(dealers[worker].add), nil
	})
	if err == nil {
		err = r.together(len(dealers), func(_ context.Context, worker int) error { return dealers[worker].finish() })
	}
	if err != nil {
		return stream{}, err
	}
	if spilled.inUse() {
		r.Profile.note(n, "spilled")
		return r.spilledWindow(n, dealers, spilled)
	}
	var decks []deck
	var rows, bytes int64
	charges := make([]*memory.Charge, len(dealers))
	for i, d := range dealers {
		decks, charges[i], rows, bytes = append(decks, d.decks...), d.charge, rows+d.rows, bytes+d.bytes
	}
	hands, largest := handsOf(decks)
	trial := r.account.Charge()
	defer trial.Release()
	atOnce := min(int64(r.Workers)*int64(largest), rows)
	if !trial.Try(atOnce * (2*bytes/max(rows, 1) + windowBytesPerRow)) {
		return releasing(r.oneByOne(r.windowOver(n, hands)), charges), nil
	}
	return releasing(r.windowOver(n, hands), charges), nil
}

func (r *run) spilledWindow(n *plan.Window, dealers []*dealer, spilled *partitions) (stream, error) {
	err := r.together(len(dealers), func(_ context.Context, worker int) error { return dealers[worker].spill() })
	hands := make([]stream, piles)
	for pile := range hands {
		hands[pile] = single(func(emit sink) error { return spilled.each(pile, emit) })
	}
	return r.oneByOne(r.windowOver(n, hands)), err
}

// windowOver makes a morsel of each hand.
func (r *run) windowOver(n *plan.Window, hands []stream) stream {
	if len(hands) > 1 {
		r = r.nested(r.Workers)
	}
	return stream{morsels: len(hands), open: func() (reader, error) {
		w, err := r.newWindower(n)
		return func(hand int, emit sink) error { return r.computeWindow(n, w, hands[hand], emit) }, err
	}}
}

// oneByOne keeps workers from reading morsels side by side, so that each may use all the memory.
func (r *run) oneByOne(s stream) stream {
	return single(func(emit sink) error { return r.nested(1).inOrder(s, emit) })
}

// A deck is rows in the order of their piles.
type deck struct {
	rows   *vector.Batch
	starts [piles + 1]int32
}

// handsOf returns the rows in parts that share no pile, and how many the largest has.
func handsOf(decks []deck) (hands []stream, largest int) {
	first, rows := 0, 0
	for pile := range piles {
		for i := range decks {
			rows += int(decks[i].starts[pile+1] - decks[i].starts[pile])
		}
		if rows >= handRows || rows > 0 && pile == piles-1 {
			hands, largest = append(hands, handOf(decks, first, pile+1, rows)), max(largest, rows)
			first, rows = pile+1, 0
		}
	}
	return hands, largest
}

// handOf returns the rows of piles [from, to).
func handOf(decks []deck, from, to, rows int) stream {
	morsels := 1 + rows/sharedHandRows
	return stream{morsels: morsels, open: func() (reader, error) {
		var piece vector.Batch
		return func(morsel int, emit sink) error {
			for i := morsel * len(decks) / morsels; i < (morsel+1)*len(decks)/morsels; i++ {
				for at, end := int(decks[i].starts[from]), int(decks[i].starts[to]); at < end; at += vector.BlockRows {
					piece.Slice(decks[i].rows, at, min(at+vector.BlockRows, end))
					if err := emit(&piece); err != nil {
						return err
					}
				}
			}
			return nil
		}, nil
	}}
}

// A dealer makes decks of one worker's rows.
type dealer struct {
	keys    []int
	pending *vector.Batch
	order   []uint32

	decks       []deck
	rows, bytes int64 // of the decks
	charge      *memory.Charge
	overflow    *partitions
}

func (d *dealer) add(b *vector.Batch) error {
	d.pending.Append(b)
	if !d.charge.Try(d.bytes + 2*d.pending.Bytes()) {
		return d.spill()
	}
	if d.pending.Len >= deckRows {
		d.deal()
	}
	return nil
}

func (d *dealer) deal() {
	dealt := deck{rows: vector.NewBatch(d.pending.Types())}
	d.order = d.order[:0]
	for pile, members := range hashtable.Partition(d.pending.Pick(d.keys), piles) {
		d.order = append(d.order, members...)
		dealt.starts[pile+1] = int32(len(d.order))
	}
	dealt.rows.AppendRows(d.pending, d.order)
	d.decks, d.rows, d.bytes = append(d.decks, dealt), d.rows+int64(dealt.rows.Len), d.bytes+dealt.rows.Bytes()
	d.pending.Reset(0)
}

func (d *dealer) finish() error {
	d.deal()
	d.pending, d.order = vector.NewBatch(d.pending.Types()), nil
	if d.charge.Try(d.bytes) {
		return nil
	}
	return d.spill()
}

// spill moves all rows to disk.
func (d *dealer) spill() error {
	defer d.charge.Release()
	decks := append(d.decks, deck{rows: d.pending})
	d.pending, d.decks, d.rows, d.bytes = vector.NewBatch(d.pending.Types()), nil, 0, 0
	for i := range decks {
		if err := d.overflow.write(decks[i].rows, decks[i].rows.Pick(d.keys)); err != nil {
			return err
		}
	}
	return nil
}
