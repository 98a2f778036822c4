package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// A cellTable stands before a worker's groupTable, and takes the batches whose keys are small codes. Its accumulators
// are indexed by the codes themselves, so a row needs neither a hash nor a look-up. When the codes change their
// meaning, as with the next segment's dictionary, each used cell is merged into its group.
//
// Rows that follow each other into one cell would wait for each other's stores. So where that is common, the cells are
// repeated in several lanes, which the rows take in turn. Long runs of one cell are pointed out to the accumulators.
type cellTable struct {
	table        *groupTable
	feeds        feeds
	cells        *hashtable.Cells
	accumulators []aggregate.Accumulator // all Compact; nil where there is no feed
	rows         []int64                 // in each cell, of the batches that no call took whole
	cellBytes    int64
	charge       *memory.Charge

	stride, lanes    int // the cells of a lane; and the lanes, or 0 if it holds nothing
	credit           int // cells that may be set up, earned by rows, so that ever-changing codes cost little
	sampled, repeats int // pairs of rows, and those that shared a cell
	taken            int // rows since the last flush
	retired          bool

	ids, used, from []uint32
	occupied, ends  vector.Bitmap
	runs            vector.Selection
	keys            vector.Batch
}

const (
	maxCells     = 1 << 18
	maxCellBytes = 48 << 20
	maxLaneCells = 1 << 15 // in all lanes together
	cellsPerRow  = 4
	maxLanes     = 8
	minLaneRows  = 512
	minRun       = 20 // rows, on average, for runs to be summed as such
)

// newCellTable returns nil unless every call has a few words for each group.
func newCellTable(table *groupTable, calls feeds, account *memory.Account) *cellTable {
	c := &cellTable{table: table, feeds: calls, accumulators: make([]aggregate.Accumulator, len(calls)), cellBytes: 8}
	for i, f := range calls {
		if f == nil {
			continue
		}
		a, ok := table.calls[i].newAccumulator().(aggregate.Compact)
		if !ok || table.calls[i].Merges {
			return nil
		}
		a.Grow(1)
		c.accumulators[i], c.cellBytes = a, c.cellBytes+3*a.Bytes() // it may keep a second state, and grows by doubling
	}
	c.cells, c.charge = hashtable.NewCells(table.keys), account.Charge()
	return c
}

// add reports whether it took the rows, which have the layout of the table's shape.
func (c *cellTable) add(rows *vector.Batch) (taken bool, err error) {
	if c.retired {
		return false, nil
	}
	c.credit = min(c.credit+cellsPerRow*rows.Len, maxCells)
	if c.stride == 0 && 2*rows.Len > vector.BlockRows {
		c.credit = maxCells // a long scan is likely, and one row in the table would mean hashing all keys in the end
	}
	cells, same := c.cells.Admit(rows.Cols[:len(c.table.keys)], min(maxCells, int(maxCellBytes/c.cellBytes)))
	if !same || c.lanes == 0 {
		if cells == 0 || cells > c.credit {
			return false, nil
		}
		if err := c.flush(); err != nil || c.retired {
			return false, err
		}
		c.cells.Adopt()
		// An odd stride keeps a cell's lanes from being a multiple of 4 KiB apart, which processors take for one address.
		if c.stride = cells | 1; !c.growTo(1) {
			return false, nil
		}
	}
	c.taken += rows.Len
	to := c.groupsOf(rows.Len)
	if err := c.feeds.add(c.accumulators, to, rows); err != nil {
		return false, err
	}
	if !slices.ContainsFunc(c.feeds, func(f *feed) bool { return f != nil && f.taken == rows.Len }) {
		c.count(to)
	}
	return true, nil
}

func (c *cellTable) growTo(lanes int) bool {
	if !c.charge.Try(int64(lanes*c.stride) * c.cellBytes) {
		return false
	}
	c.credit -= (lanes - c.lanes) * c.stride
	c.lanes = lanes
	for _, a := range c.accumulators {
		if a != nil {
			a.Grow(lanes * c.stride)
		}
	}
	return true
}

// groupsOf returns the cell and lane of each admitted row, as a group.
func (c *cellTable) groupsOf(rows int) aggregate.Groups {
	if cell, ok := c.cells.Sole(); ok {
		return aggregate.Groups{Rows: rows, Sole: cell}
	}
	var offsets [maxLanes]uint32
	for c.wantsLanes() && c.growTo(2*c.lanes) {
	}
	for i := range offsets {
		offsets[i] = uint32(i & (c.lanes - 1) * c.stride)
	}
	c.ids = vector.Resize(c.ids, rows)
	c.cells.Number(c.ids, offsets)
	to := aggregate.Groups{Rows: rows, IDs: c.ids}
	if rows >= minLaneRows && c.sample() {
		c.ends = vector.Resize(c.ends, vector.Words(rows))
		kernel.RunEnds(c.ends, c.ids, &offsets)
		if c.runs.Set(c.ends); c.runs.Count*minRun <= rows {
			to.Runs = c.runs.Rows()
		}
	}
	return to
}

// sample notes how often nearby rows of a lane share a cell, and reports whether most do.
func (c *cellTable) sample() bool {
	const pairs = 32
	repeats := 0
	for i := range pairs {
		if at := i * (len(c.ids) / pairs); c.ids[at] == c.ids[at+maxLanes] {
			repeats++
		}
	}
	c.sampled, c.repeats = c.sampled+pairs, c.repeats+repeats
	return repeats > pairs/2
}

// wantsLanes aims at a chance of one in 256 that two rows meet.
func (c *cellTable) wantsLanes() bool {
	size := c.lanes * c.stride
	return c.lanes < maxLanes && 256*c.repeats > c.lanes*c.sampled && 2*size <= maxLaneCells && size <= c.credit
}

func (c *cellTable) count(to aggregate.Groups) {
	c.rows = append(c.rows, make([]int64, c.lanes*c.stride-len(c.rows))...)
	if to.IDs == nil {
		c.rows[to.Sole]++
	}
	kernel.CountBy(c.rows, to.IDs)
}

// flush moves all that it holds to the table.
func (c *cellTable) flush() error {
	if c.lanes == 0 {
		return nil
	}
	used, before := c.usedCells(), c.table.len()
	c.table.grouper.Expect(len(used))
	for cells := range slices.Chunk(used, vector.BlockRows) {
		if err := c.merge(cells); err != nil {
			return err
		}
	}
	// Keys that keep moving on would fill the table, a few rows to a group. They are better spooled.
	added := c.table.len() - before
	c.retired = before > 2*spooling.sampleGroups && 4*added > 3*len(used) && c.taken < rowsPerRepeatedGroup*added
	c.taken = 0
	for _, a := range c.accumulators {
		if a != nil {
			a.(aggregate.Compact).Reset()
		}
	}
	c.rows, c.lanes = c.rows[:0], 0
	return nil
}

// usedCells lists the cells that have had a row in any lane.
func (c *cellTable) usedCells() []uint32 {
	c.occupied = c.occupied.Cleared(c.lanes * c.stride)
	for _, a := range c.accumulators {
		if a != nil {
			a.(aggregate.Compact).Occupied(c.occupied)
		}
	}
	aggregate.MarkNonZero(c.occupied, c.rows)
	if c.lanes > 1 {
		for at := range c.occupied.Ones() {
			c.occupied.Unset(at)
			c.occupied.Set(at % c.stride)
		}
	}
	c.used = vector.Resize(c.used, c.occupied.Count()+kernel.Slack)
	return c.used[:kernel.Indexes(c.used, c.occupied)]
}

func (c *cellTable) merge(cells []uint32) error {
	c.cells.Keys(&c.keys, cells)
	if err := c.combineInto(c.table.accumulators, c.table.insert(&c.keys, nil).IDs, cells); err != nil {
		return err
	}
	return c.table.fit()
}

// combineInto merges all lanes of each cell into the group at the same place.
func (c *cellTable) combineInto(accumulators []aggregate.Accumulator, groups, cells []uint32) error {
	c.from = vector.Resize(c.from, len(cells))
	for lane := range c.lanes {
		kernel.Widen(c.from, cells, uint32(lane*c.stride))
		for i, a := range c.accumulators {
			if a == nil {
				continue
			}
			if err := accumulators[i].(aggregate.Combiner).Combine(groups, a.(aggregate.Combiner), c.from); err != nil {
				return err
			}
		}
	}
	return nil
}

// close flushes for the last time.
func (c *cellTable) close() error {
	defer c.charge.Release()
	return c.flush()
}
