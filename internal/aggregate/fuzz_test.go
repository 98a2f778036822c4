package aggregate

import (
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The states that are bytes in a format of their own are those of sketches.
func FuzzSketchStates(f *testing.F) {
	values := vector.Of(types.Float8.Type(), 1.5, 2, 2, 300)
	calls := []sketchCall{
		callOf("approx_count_distinct", values.Type, nil), callOf("approx_top_k", values.Type, integer(2)),
		callOf("approx_percentile", values.Type, vector.Of(values.Type, 0.5)),
	}
	stateOf := func(c sketchCall) []*vector.Vector {
		return must(c.over(1, make([]uint32, values.Len), values).State())
	}
	for i, c := range calls {
		f.Add(uint8(i), stateOf(c)[0].Strings[0])
	}
	f.Fuzz(func(t *testing.T, i uint8, image string) {
		fuzztest.Frugal(t, len(image))
		c := calls[int(i)%len(calls)]
		state, a := stateOf(c), c.over(1, make([]uint32, values.Len), values)
		state[0] = vector.Of(state[0].Type, image)
		err := a.Merge(Groups{Rows: 1, IDs: []uint32{0}}, state)
		if err == nil {
			_, err = a.Result()
		}
		fuzztest.NoBug(t, err)
	})
}
