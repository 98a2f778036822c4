package rollup

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vector"
)

// A census counts a ledger's entries by time bucket, to tell which buckets are worth folding. It is a cache, and reads
// each entry once. A ledger without a bucket has just one.
type census struct {
	buckets    map[int64]*tally
	allDirty   bool
	next       uint64 // the first record that has not been counted; restored entries are of record 0
	newest     uint64 // the last that wrote an entry
	lastRetire uint64 // as the ledger should have it; anything else means that entries have gone
}

// A tally counts the entries of one bucket.
type tally struct {
	entries int
	settled int // the most that one record wrote, which is about as many as a fold would leave
	dirty   int
}

// A run is the entries that one record wrote in one bucket.
type run struct{ bucket, record int64 }

// update counts the entries that are new in the ledger as of a sequence number. An error changes nothing.
func (c *census) update(v *table.Version, bucket catalog.ColumnID, sequence uint64) error {
	if c.buckets == nil || c.lastRetire != v.LastRetire() {
		*c = census{buckets: map[int64]*tally{}, lastRetire: v.LastRetire()}
	}
	fresh := counter{after: int64(c.next) - 1, bucket: bucket, runs: map[run]*tally{}}
	for _, p := range v.Parts() {
		if err := fresh.countPart(p); err != nil {
			return err
		}
	}
	for r, counted := range fresh.runs {
		t := tallyOf(c.buckets, r.bucket)
		t.entries, t.dirty, t.settled = t.entries+counted.entries, t.dirty+counted.dirty, max(t.settled, counted.entries)
		c.newest = max(c.newest, uint64(r.record))
	}
	c.next, c.allDirty = sequence+1, c.allDirty || fresh.allDirty
	return nil
}

func tallyOf[K comparable](tallies map[K]*tally, key K) *tally {
	if tallies[key] == nil {
		tallies[key] = new(tally)
	}
	return tallies[key]
}

// where returns the buckets that pass a test, ascending.
func (c *census) where(test func(*tally) bool) (buckets []int64) {
	for bucket, t := range c.buckets {
		if test(t) {
			buckets = append(buckets, bucket)
		}
	}
	slices.Sort(buckets)
	return buckets
}

// retired notes that a record has replaced a span of all that was counted.
func (c *census) retired(span table.Span, record uint64) {
	if span.Column == 0 {
		clear(c.buckets)
	}
	for _, bucket := range span.Values {
		delete(c.buckets, bucket)
	}
	c.lastRetire, c.allDirty = record, false
}

// A counter counts the entries that were written after some record.
type counter struct {
	after    int64
	bucket   catalog.ColumnID
	runs     map[run]*tally
	allDirty bool

	stored, flat [3]vector.Vector
}

func (c *counter) countPart(p *table.Part) error {
	_, newest, err := p.Bounds(catalog.SequenceColumn)
	for b := 0; b*vector.BlockRows < p.Rows() && err == nil; b++ {
		counted := newest != nil && !newest.IsNull(b) && newest.Ints[b] <= c.after
		if !counted && p.Deleted(b).Count() < min(vector.BlockRows, p.Rows()-b*vector.BlockRows) {
			err = c.countBlock(p, b)
		}
	}
	return err
}

func (c *counter) countBlock(p *table.Part, block int) error {
	var cols [3]*vector.Vector
	for i, id := range []catalog.ColumnID{catalog.SequenceColumn, catalog.EntryKindColumn, c.bucket} {
		if id == 0 {
			break
		}
		if err := p.Read(id, block, &c.stored[i]); err != nil {
			return err
		}
		cols[i] = c.stored[i].Flat(&c.flat[i])
	}
	records, kinds, buckets, deleted := cols[0].Ints, cols[1].Ints, cols[2], p.Deleted(block)
	var last run
	var t *tally
	for i, record := range records {
		if record <= c.after || deleted != nil && deleted.Get(i) {
			continue
		}
		r := run{table.NullValue, record}
		if buckets != nil {
			r.bucket = table.SpanValue(buckets, i)
		}
		if t == nil || r != last {
			last, t = r, tallyOf(c.runs, r)
		}
		t.entries++
		if kind := catalog.EntryKind(kinds[i]); kind >= catalog.DirtyEntry {
			t.dirty++
			c.allDirty = c.allDirty || kind == catalog.AllDirtyEntry
		}
	}
	return nil
}

// DirtyEntries counts those that mark a group, or the whole ledger, to be recomputed.
func DirtyEntries(ledger *table.Version) (n int64, _ error) {
	marks := []int64{int64(catalog.DirtyEntry), int64(catalog.AllDirtyEntry)}
	span := table.Span{Through: ^uint64(0), Column: catalog.EntryKindColumn, Values: marks}
	err := ledger.Each(span, func(_ *table.Part, rows []uint32) { n += int64(len(rows)) })
	return n, err
}
