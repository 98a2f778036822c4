package exec

import (
	"sort"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Sorted runs in memory are merged on all cores. A sample of their rows divides the order into morsels, and each morsel
// sorts its stretch of every run, which is small enough to stay in the cache.

const (
	rowsPerSample    = 512
	samplesPerMorsel = 48 // or one for each run, if that is more
)

// A runRow is a place in the merged order, in which ties go by run and then by row.
type runRow struct{ run, row int }

func mergeHeld(runs []*vector.Batch, keys []vector.SortKey, ts []types.Type) stream {
	if len(runs) == 0 {
		return stream{}
	}
	if len(runs) == 1 {
		return blocksOf(runs[0])
	}
	starts := morselStarts(runs, keys, ts)
	// before returns how many rows of a run precede a morsel.
	before := func(run, morsel int) int {
		switch {
		case morsel == 0:
			return 0
		case morsel > len(starts):
			return runs[run].Len
		}
		start := starts[morsel-1]
		if start.run == run {
			return start.row
		}
		return sort.Search(runs[run].Len, func(row int) bool {
			order := vector.CompareRows(keys, runs[run], row, runs[start.run], start.row)
			return order > 0 || order == 0 && run > start.run
		})
	}
	return stream{morsels: len(starts) + 1, open: func() (reader, error) {
		rows, from, to := vector.NewBatch(ts), make([]int, len(runs)), make([]int, len(runs))
		var piece, out vector.Batch
		var sorter vector.Sorter
		return func(morsel int, emit sink) error {
			total := 0
			for run := range runs {
				from[run], to[run] = before(run, morsel), before(run, morsel+1)
				total += to[run] - from[run]
			}
			rows.Reset(total)
			at := 0
			for run := range runs {
				piece.Slice(runs[run], from[run], to[run])
				for i, column := range rows.Cols {
					column.Place(at, piece.Cols[i])
				}
				at += piece.Len
			}
			for order := sorter.Sort(rows, keys); len(order) > 0; order = order[out.Len:] {
				out.Gather(rows, order[:min(len(order), vector.BlockRows)])
				if err := emit(&out); err != nil {
					return err
				}
			}
			return nil
		}, nil
	}}
}

// morselStarts returns the first row of each morsel but the first.
func morselStarts(runs []*vector.Batch, keys []vector.SortKey, ts []types.Type) (starts []runRow) {
	var places []runRow
	for run, rows := range runs {
		for row := rowsPerSample; row < rows.Len; row += rowsPerSample {
			places = append(places, runRow{run, row})
		}
	}
	step := max(samplesPerMorsel, len(runs))
	if len(places) <= step {
		return nil
	}
	samples := vector.NewBatch(ts)
	for _, p := range places {
		samples.AppendRows(runs[p.run], []uint32{uint32(p.row)})
	}
	order := vector.SortedRows(samples, keys)
	for i := step; i < len(order); i += step {
		starts = append(starts, places[order[i]])
	}
	return starts
}
