package exec

import (
	"cmp"
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/vector"
)

// spooling says when rows are put aside. Tests shrink it.
var spooling = spoolLimits{sampleGroups: 1 << 13, cachedGroups: 1 << 19, blockRows: vector.BlockRows / 2, leastRows: 1 << 16, bytes: 256 << 20}

type spoolLimits struct {
	sampleGroups int   // new groups from which their final number is foretold
	cachedGroups int   // the most that all workers keep in tables of their own
	blockRows    int   // smaller batches are joined first
	leastRows    int   // fewer, in all, do not pay for a table for each partition
	bytes        int64 // of all workers, from where a spool must show that its keys seldom repeat
}

// Rows for each group.
const (
	rowsPerRepeatedGroup = 16 // a table is quick enough, and far smaller than a spool
	rowsPerFittingGroup  = 3  // a table takes no more memory than a spool
)

// A feeder gives rows to the accumulators that take them. It belongs to one worker.
type feeder = func(accumulators []aggregate.Accumulator, groups aggregate.Groups, rows *vector.Batch) error

// A groupInput is one kind of rows that groupTables take. Their keys come first.
type groupInput struct {
	reads     []int // the columns that matter, keys included, in order
	newFeeder func() (feeder, error)
}

// inputOf describes rows that have the shape's layout.
func inputOf(shape groupShape, env *expr.Env) *groupInput {
	in := &groupInput{reads: firstColumns(len(shape.keys)), newFeeder: func() (feeder, error) {
		all, err := newFeeds(shape, env)
		return all.add, err
	}}
	for _, call := range shape.calls {
		if call.Distinct || len(shape.keys) == 0 {
			continue
		}
		inputs, _ := callInputs(call.Call)
		if call.Filter != nil {
			inputs = append(inputs, call.Filter)
		}
		in.reads = append(in.reads, positionsOf(expr.ColumnsOf(inputs), shape.layout)...)
	}
	slices.Sort(in.reads)
	in.reads = slices.DeleteFunc(slices.Compact(in.reads), func(position int) bool { return position < 0 }) // of an outer query
	return in
}

func firstColumns(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// spread returns rows that have only the columns that matter, with those back in their places.
func (in *groupInput) spread(narrow *vector.Batch) *vector.Batch {
	rows := &vector.Batch{Len: narrow.Len, Cols: make([]*vector.Vector, slices.Max(in.reads)+1)}
	for i, position := range in.reads {
		rows.Cols[position] = narrow.Cols[i]
	}
	return rows
}

// An intake brings one worker's rows to its groupTable, until that is about to outgrow the cache. From then on it
// spools them, and they are grouped a partition at a time when the workers' tables are merged.
type intake struct {
	*groupInput
	table *groupTable
	feed  feeder

	state  intakeState
	growth growth

	spool    *hashtable.Spool   // nil until it is needed
	spilled  *partitions        // what the spool had no memory for
	backlog  *hashtable.Backlog // small batches that are on their way there
	repeats  repeatFilter
	declined vector.Batch
	review   int64 // the spool's size at which to look at it next
	charge   *memory.Charge
}

type intakeState uint8

const (
	notYetSpooling intakeState = iota
	nowSpooling
	neverSpooling
)

func (t *groupTable) newIntake(input *groupInput, feed feeder) *intake {
	in := &intake{groupInput: input, table: t, feed: feed}
	// Workers share the last cache, and each one's groups must be merged. But each also has a cache of its own.
	in.growth.limit = spooling.cachedGroups / min(max(t.overflow.run.Workers, 2), 8)
	if t.grouper == nil || slices.ContainsFunc(t.calls, func(c groupCall) bool { return c.ShowsInputOrder() }) {
		in.state = neverSpooling
	}
	return in
}

func (in *intake) add(rows *vector.Batch) error {
	if in.state == nowSpooling {
		return in.putAside(rows.Pick(in.reads))
	}
	t, before := in.table, in.table.len()
	groups := t.assign(t.keysOf(rows))
	if in.state == notYetSpooling && in.growth.outgrowsCache(groups.IDs, before, t.len()) {
		columns, run := rows.Pick(in.reads).Types(), t.overflow.run
		in.state, in.spool, in.backlog = nowSpooling, hashtable.NewSpool(columns, len(t.keys)), hashtable.NewBacklog(columns)
		in.review, in.charge = spooling.bytes/int64(min(run.Workers, 16)), run.account.Charge()
		in.spilled, t.spoolers = run.newPartitions(), append(t.spoolers, in)
	}
	return in.accumulate(groups, rows)
}

func (in *intake) accumulate(groups aggregate.Groups, rows *vector.Batch) error {
	if err := in.feed(in.table.accumulators, groups, rows); err != nil {
		return err
	}
	return in.table.fit()
}

func (in *intake) putAside(rows *vector.Batch) (err error) {
	if len(in.table.calls) == 0 {
		rows = in.repeats.thin(rows)
	}
	if rows.Len >= spooling.blockRows {
		err = in.addBlock(rows)
	} else if in.backlog.Append(rows); in.backlog.Len() >= spooling.blockRows {
		err = in.flush()
	}
	switch bytes := in.spool.Bytes() + in.backlog.Bytes(); {
	case err != nil:
	case !in.charge.Try(2 * bytes): // twice, to leave room for the groups that the rows become
		err = in.makeRoom()
	case bytes < in.review:
	case in.spool.Repetition() >= rowsPerRepeatedGroup:
		err = in.empty()
	default:
		in.review *= 2
	}
	return err
}

func (in *intake) addBlock(rows *vector.Batch) error {
	declined := in.spool.Add(rows)
	if len(declined) == 0 {
		return nil
	}
	in.declined.Gather(rows, declined)
	return in.accumulate(in.table.assign(in.table.keysOf(&in.declined)), in.spread(&in.declined))
}

// flush passes on the rows that wait for more to join them.
func (in *intake) flush() error {
	if in.backlog.Len() == 0 {
		return nil
	}
	return in.addBlock(in.backlog.Take())
}

func (in *intake) makeRoom() error {
	if in.spool.Rows() < spooling.leastRows || in.spool.Repetition() >= rowsPerFittingGroup {
		return in.stopSpooling()
	}
	return in.spill()
}

// empty moves the spooled rows into the worker's own table.
func (in *intake) empty() error {
	return in.unspool(func(_ int, rows *vector.Batch, tags []uint32) error {
		return in.accumulate(in.table.insert(rows, tags), in.spread(rows))
	})
}

// spill moves the spooled rows to disk.
func (in *intake) spill() error {
	return in.unspool(func(partition int, rows *vector.Batch, _ []uint32) error { return in.spilled.append(partition, rows) })
}

func (in *intake) unspool(take func(partition int, rows *vector.Batch, tags []uint32) error) error {
	defer in.release()
	in.charge.Try(in.spool.Bytes())
	var replay hashtable.Replay
	for partition := range hashtable.Partitions {
		err := replay.Each(in.spool, partition, func(rows *vector.Batch, tags []uint32) error { return take(partition, rows, tags) })
		if err = cmp.Or(err, in.spilled.run.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (in *intake) release() {
	in.spool.Reset()
	in.charge.Release()
}

func (in *intake) stopSpooling() error {
	in.state = neverSpooling
	if err := in.flush(); err != nil {
		return err
	}
	return in.empty()
}

// growth watches how a table grows, a sample of new groups at a time.
type growth struct {
	limit   int
	earlier int // groups before the sample
	rows    int
	added   int
	met     int // rows that belong to an earlier group
	mask    vector.Bitmap
}

// outgrowsCache takes a batch's group numbers, and the number of groups before and after it.
func (g *growth) outgrowsCache(ids []uint32, before, after int) bool {
	if before < spooling.sampleGroups {
		return false
	}
	if g.rows == 0 {
		g.earlier = before
	}
	g.mask = vector.Resize(g.mask, vector.Words(len(ids)))
	kernel.Between(g.mask, ids, 0, uint32(g.earlier-1))
	g.rows, g.added, g.met = g.rows+len(ids), g.added+after-before, g.met+g.mask.Count()
	if g.added < spooling.sampleGroups && g.rows < rowsPerRepeatedGroup*spooling.sampleGroups {
		return false
	}
	// The earlier groups are to all groups as their rows are to all rows that were not repeats within the sample.
	outgrows := g.added >= spooling.sampleGroups && int64(g.earlier)*int64(g.met+g.added) > int64(g.limit)*int64(g.met)
	g.rows, g.added, g.met = 0, 0, 0
	return outgrows
}
