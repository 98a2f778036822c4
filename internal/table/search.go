package table

import (
	"cmp"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/vector"
)

// A segment stores its rows' order by digest. Any other order is a cache, made in memory by the query that needs it:
// a memtable's, a segment's under a hidden key, and those by slice and by key prefix.

const (
	// Finding both ends of a range costs about as much as testing this many rows' digests.
	rowsPerRange = 8

	// Ordering a row costs about as much as this many tests of it. A memtable's newest rows are tested one by one
	// until that has cost as much as ordering all of them again, or until they are this share of them.
	testsPerOrdering = 16
	unorderedShare   = 8

	// A scan for a key prefix is many times quicker than ordering by it, so that waits for so many look-ups. Each part
	// waits for one more than the last, so that no single query orders them all.
	lookUpsPerOrdering = 8

	// A scan is quicker, too, for a prefix that one row in so many has.
	prefixShare = 64
)

type cachedOrder struct {
	mu    sync.Mutex
	order *segment.Order // of the first rows, or nil
	spent int            // for want of a better order: rows tested, or look-ups by prefix
}

// Key returns the columns that digests are made of. The caller must not change them.
func (p *Part) Key() []catalog.ColumnID { return p.keyIDs }

// Search returns the rows, deleted ones too, whose digest of the given kind is in the ranges, and how many other
// digests it looked at. For a prefix it returns nil if a scan is the better way.
func (p *Part) Search(kind vector.DigestKind, ranges vector.Ranges) (rows *vector.RowSet, probes int, err error) {
	if p.file != nil && p.file.err != nil {
		return nil, 0, p.file.err
	}
	d := p.newDigestReader(kind)
	defer d.close()
	var order *segment.Order
	if len(ranges)*rowsPerRange < p.rows {
		order, err = d.order()
	}
	if err != nil || order == nil && kind.Prefix > 0 {
		return nil, 0, err
	}
	var runs []segment.Run
	ordered := 0
	if order != nil {
		if runs, probes, err = d.searcher.Runs(order, ranges, d.gather); err != nil {
			return nil, 0, err
		}
		ordered = order.Rows()
	}
	if kind.Prefix > 0 && segment.RowsIn(runs)*prefixShare > ordered {
		return nil, probes, nil
	}
	rest, err := d.test(ordered, ranges)
	if err != nil {
		return nil, 0, err
	}
	return p.collect(order, runs, rest), probes + max(0, p.rows-ordered-len(rest)), nil
}

// collect returns the rows of some runs together with the rest.
func (p *Part) collect(order *segment.Order, runs []segment.Run, rest []uint32) *vector.RowSet {
	return vector.CollectRows(p.rows, segment.RowsIn(runs)+len(rest), func(add func([]uint32)) {
		switch add(rest); {
		case order == nil:
		case order.Rows() <= p.rows:
			order.Each(runs, add)
		default: // a later snapshot ordered the memtable
			order.Each(runs, func(rows []uint32) {
				add(slices.DeleteFunc(rows, func(row uint32) bool { return int(row) >= p.rows }))
			})
		}
	})
}

// A digestReader works out digests of one kind. What it returns is valid until its next call.
type digestReader struct {
	*Part
	*keyScratch
	kind vector.DigestKind
}

func (p *Part) newDigestReader(kind vector.DigestKind) *digestReader {
	return &digestReader{Part: p, kind: kind, keyScratch: keyScratches.Get().(*keyScratch)}
}

func (d *digestReader) close() { keyScratches.Put(d.keyScratch) }

// order returns an order of the part's first rows or more, or nil.
func (d *digestReader) order() (*segment.Order, error) {
	if d.file != nil && d.kind == (vector.DigestKind{}) {
		if stored, err := d.file.order(d.access()); stored != nil || err != nil {
			return stored, err
		}
	}
	c := d.cachedOrder()
	c.mu.Lock()
	defer c.mu.Unlock()
	unordered := d.rows
	if c.order != nil {
		unordered -= c.order.Rows()
	}
	switch {
	case unordered <= 0:
		return c.order, nil
	case d.kind.Prefix > 0 && c.order == nil:
		if c.spent++; c.spent < lookUpsPerOrdering+d.slot {
			return nil, nil
		}
	case unordered*unorderedShare < d.rows:
		if c.spent += unordered; c.spent < d.rows*testsPerOrdering {
			return c.order, nil
		}
	}
	all := make([]int64, 0, d.rows)
	if err := d.each(0, func(_ int, digests []int64) { all = append(all, digests...) }); err != nil {
		return nil, err
	}
	c.order, c.spent = segment.NewOrder(all), 0
	return c.order, nil
}

func (d *digestReader) cachedOrder() *cachedOrder {
	var orders *sync.Map
	if d.file != nil {
		orders = &d.file.digestOrders
	} else {
		orders = &d.memtable.digestOrders
	}
	c, known := orders.Load(d.kind)
	if !known {
		c, _ = orders.LoadOrStore(d.kind, new(cachedOrder))
	}
	return c.(*cachedOrder)
}

// test returns the rows, from first onwards, whose digests are in the ranges.
func (d *digestReader) test(first int, ranges vector.Ranges) (rows []uint32, _ error) {
	err := d.each(first, func(from int, digests []int64) {
		for i, digest := range digests {
			if ranges.Contains(digest) {
				rows = append(rows, uint32(from+i))
			}
		}
	})
	return rows, err
}

// each visits the digests of the rows from first onwards, in pieces.
func (d *digestReader) each(first int, visit func(from int, digests []int64)) error {
	const pieceRows = 1024
	for from := first; from < d.rows; from += pieceRows {
		d.numbers = vector.Resize(d.numbers, min(pieceRows, d.rows-from))
		for i := range d.numbers {
			d.numbers[i] = uint32(from + i)
		}
		digests, err := d.gather(d.numbers)
		if err != nil {
			return err
		}
		visit(from, digests)
	}
	return nil
}

func (d *digestReader) gather(rows []uint32) (digests []int64, _ error) {
	if d.file == nil && d.kind.Prefix == 0 {
		d.memtable.gather(catalog.DigestColumn, rows, &d.stored)
		digests = d.stored.Ints
	} else {
		err := readColumns(&d.keys, len(rows), d.key[:cmp.Or(d.kind.Prefix, len(d.key))], func(id catalog.ColumnID, dst *vector.Vector) error {
			return d.Gather(id, rows, dst)
		})
		if err != nil {
			return nil, err
		}
		digests = d.digester.Digests(&d.keys)
	}
	if d.kind.Sliced {
		for i := range digests {
			digests[i] &= vector.SliceMask
		}
	}
	return digests, nil
}
