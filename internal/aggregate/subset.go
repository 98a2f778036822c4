package aggregate

import (
	"slices"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Subset cuts a batch down to the rows that an aggregate takes. Its zero value is ready.
type Subset struct {
	GroupsOnly bool                  // leave the arguments out, for a Func that is CountsOnly
	Nullable   func(column int) bool // which columns WithoutNulls passes over; nil for none

	mask, nulls vector.Bitmap
	selection   vector.Selection
	ids         []uint32
	args        vector.Batch
}

// WithoutNulls drops the rows in which an argument is NULL. Its results are valid until the next call.
func (s *Subset) WithoutNulls(to Groups, args []*vector.Vector) (Groups, []*vector.Vector) {
	if !slices.ContainsFunc(args, (*vector.Vector).MayHaveNulls) {
		return to, args
	}
	s.mask = s.mask.Filled(to.Rows)
	for i, arg := range args {
		if s.Nullable == nil || !s.Nullable(i) {
			s.mask.AndNot(arg.NullRows(&s.nulls))
		}
	}
	return s.Keep(s.mask, to, args)
}

// Keep drops the rows outside mask. Its results are valid until the next call.
func (s *Subset) Keep(mask vector.Bitmap, to Groups, columns []*vector.Vector) (Groups, []*vector.Vector) {
	if s.selection.Set(mask); s.selection.Count == to.Rows {
		return to, columns
	}
	kept := Groups{Rows: s.selection.Count}
	if to.IDs != nil {
		s.ids = vector.Resize(s.ids, kept.Rows+kernel.Slack)
		kept.IDs = s.ids[:kernel.Compress(s.ids, to.IDs, mask)]
	}
	if s.GroupsOnly {
		return kept, nil
	}
	s.args.Select(&vector.Batch{Len: to.Rows, Cols: columns}, &s.selection)
	return kept, s.args.Cols
}
