package vector

import (
	"math"

	"github.com/millrace-db/millrace/internal/types"
)

// A Scorer gives rows numbers that never contradict their order by one key, in any batch. Its zero value is ready.
type Scorer struct {
	flat   Vector
	rows   []uint32
	scores []uint64
}

// ScoresExactly reports whether values with the same score are equal, unless that is 0 or the greatest, which NULL shares.
func ScoresExactly(t types.Type) bool {
	return t.Class() == types.IntClass || t.Class() == types.FloatClass
}

// Scores returns the number of each row of b. They are valid until the next call.
func (s *Scorer) Scores(b *Batch, key SortKey) []uint64 {
	v := withKeys(&Batch{Len: b.Len, Cols: []*Vector{b.Cols[key.Column].Flat(&s.flat)}}, []SortKey{{}}).Cols[0]
	if len(s.rows) < b.Len {
		s.rows = Sequence(s.rows, b.Len)
	}
	s.scores = Resize(s.scores, b.Len)
	scores, ofNull := s.scores, uint64(math.MaxUint64)
	if rank(scores, v, s.rows[:b.Len], 0); key.Descending {
		for i := range scores {
			scores[i] = ^scores[i]
		}
	}
	if key.NullsFirst {
		ofNull = 0
	}
	for i := range v.Nulls.Ones() {
		scores[i] = ofNull
	}
	return scores
}
