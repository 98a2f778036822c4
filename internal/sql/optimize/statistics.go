package optimize

import (
	"math/bits"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// Nothing is stored for the optimizer, so nothing goes stale. It reads a few short windows of each column that
// matters, spread evenly over the table. What cannot be read counts as unknown, and is for the scan to report.
const (
	sampleWindows = 32
	windowRows    = 128
)

// A PartialSource holds only some of a database's shards, and its tables are taken to be so much larger.
type PartialSource interface {
	plan.Source
	// Share returns the part of all shards that it holds, which may be none.
	Share() float64
}

// unseenRows is the guess for a table of which no shard is at hand.
const unseenRows = 10_000

// inAllShards estimates a count of rows from that in a source.
func inAllShards(source plan.Source, table catalog.TableID, rows int) int {
	partial, ok := source.(PartialSource)
	if !ok || table.IsVirtual() {
		return rows
	}
	if share := partial.Share(); share > 0 {
		return int(float64(rows) / share)
	}
	return unseenRows
}

// Sizes are the row counts of the tables that a plan's joins were ordered for.
type Sizes map[catalog.TableID]int

// Outdated reports whether a table has grown or shrunk so much that the plan should be made again.
func (s Sizes) Outdated(source plan.Source) bool {
	const factor, slack = 4, 100
	for table, then := range s {
		parts, _ := source.Parts(table)
		if now := inAllShards(source, table, storedRows(parts)); max(now, then) > factor*min(now, then)+slack {
			return true
		}
	}
	return false
}

func storedRows(parts []plan.Part) (rows int) {
	for _, part := range parts {
		rows += part.Rows()
	}
	return rows
}

type statistics struct {
	source  plan.Source
	samples map[catalog.TableID]*sample
}

func newStatistics(source plan.Source) *statistics {
	return &statistics{source, map[catalog.TableID]*sample{}}
}

func (s *statistics) of(table catalog.TableID) *sample {
	if s.samples[table] == nil {
		parts, _ := s.source.Parts(table)
		found := newSample(parts)
		found.stored, found.live = inAllShards(s.source, table, found.stored), inAllShards(s.source, table, found.live)
		s.samples[table] = found
	}
	return s.samples[table]
}

func (s *statistics) sizes() Sizes {
	sizes := Sizes{}
	for table, sample := range s.samples {
		sizes[table] = sample.stored
	}
	return sizes
}

// A sample is some of a table's rows, deleted or not. Its columns are read at first need.
type sample struct {
	stored, live int // rows of the table
	rows         int // of the sample
	windows      []sampleWindow
	columns      map[catalog.ColumnID]*vector.Vector
}

type sampleWindow struct {
	part            plan.Part
	block, from, to int
}

func newSample(parts []plan.Part) *sample {
	s := &sample{stored: storedRows(parts), columns: map[catalog.ColumnID]*vector.Vector{}}
	stride, next := max(windowRows, (s.stored+sampleWindows-1)/sampleWindows), 0
	for _, part := range parts {
		lender, lends := part.(plan.Lender)
		far := lends && !lender.AtHand() // an estimate is not worth a fetch
		for block := 0; block*vector.BlockRows < part.Rows(); block++ {
			rows := min(vector.BlockRows, part.Rows()-block*vector.BlockRows)
			if s.live += rows - part.Deleted(block).Count(); far {
				continue
			}
			for ; next < rows; next += stride {
				w := sampleWindow{part, block, next, min(next+windowRows, rows)}
				s.windows, s.rows = append(s.windows, w), s.rows+w.to-w.from
			}
			next -= rows
		}
	}
	return s
}

// read returns a Flat column, or nil if it cannot be read.
func (s *sample) read(c plan.ScanColumn) *vector.Vector {
	values, known := s.columns[c.Stored]
	if known {
		return values
	}
	values = new(vector.Vector)
	values.Reset(c.Column.Type, s.rows) // room for all
	values.Reset(c.Column.Type, 0)
	block, window := vector.New(c.Column.Type), vector.New(c.Column.Type)
	for _, w := range s.windows {
		if err := w.part.Read(c.Stored, w.block, block); err != nil {
			values = nil
			break
		}
		window.Slice(block, w.from, w.to)
		values.Append(window)
	}
	s.columns[c.Stored] = values
	return values
}

// distinct estimates how many different values a column has, by Chao's formula: the more of them were seen
// once rather than twice, the more were missed. A run of equal values is one sighting, since sorted columns
// would otherwise seem to have few.
func (s *sample) distinct(c plan.ScanColumn) float64 {
	values := s.read(c)
	if values == nil || s.rows == 0 {
		return float64(s.live)
	}
	estimate, once, twice := countSightings(slices.Compact(hashtable.Hash(nil, &vector.Batch{Len: s.rows, Cols: []*vector.Vector{values}})))
	if unseen := float64(s.stored - s.rows); unseen > 0 && once > 0 {
		estimate += once * once / (2*twice + once*float64(s.rows)/unseen)
	}
	return min(estimate, float64(s.live))
}

// countSightings returns how many different hashes there are, and how many of them occur once and twice. A map would take
// longer than all the rest of planning.
func countSightings(hashes []uint64) (different, once, twice float64) {
	type slot struct{ tag, count uint32 }
	slots := make([]slot, 1<<bits.Len(uint(3*len(hashes)/2)))
	var reached [4]float64 // how many were seen at least so often
	for _, hash := range hashes {
		at, tag := int(hash>>32)&(len(slots)-1), uint32(hash)
		for slots[at].count > 0 && slots[at].tag != tag {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] = (slot{tag, slots[at].count + 1}); int(slots[at].count) < len(reached) {
			reached[slots[at].count]++
		}
	}
	return reached[1], reached[1] - reached[2], reached[2] - reached[3]
}

// matches returns the sampled rows that pass a scan's filter, or nil if that depends on the run or fails.
func (s *sample) matches(scan *plan.Scan, filter *expr.Expr) vector.Bitmap {
	if s.rows == 0 || !filter.IsImmutable() {
		return nil
	}
	scanned, layout, rows := scan.Scanned(), filter.Columns(), &vector.Batch{Len: s.rows}
	for _, c := range layout {
		i := plan.ScanPosition(scanned, c.ID)
		if i < 0 || s.read(scanned[i]) == nil {
			return nil
		}
		rows.Cols = append(rows.Cols, s.read(scanned[i]))
	}
	mask := vector.Bitmap(nil).Filled(s.rows)
	if program, err := expr.Compile(filter, layout, nil); err != nil || program.Filter(rows, mask) != nil {
		return nil
	}
	return mask
}
