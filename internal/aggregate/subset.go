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

	nulls     vector.Bitmap
	selection vector.Selection
	ids       []uint32
	args      vector.Batch
}

// WithoutNulls drops the rows in which an argument is NULL. Its results are valid until the next call.
func (s *Subset) WithoutNulls(to Groups, args []*vector.Vector) (Groups, []*vector.Vector) {
	return s.Keep(s.Present(nil, to.Rows, args), to, args)
}

// Present returns those of the marked rows in which no argument is NULL. Nil stands for all rows, in the result too,
// which is valid until the next call.
func (s *Subset) Present(marked *vector.Selection, rows int, args []*vector.Vector) *vector.Selection {
	if !slices.ContainsFunc(args, (*vector.Vector).MayHaveNulls) {
		return marked
	}
	mask := marked.CopyMask(s.selection.Mask, rows)
	for i, arg := range args {
		if s.Nullable == nil || !s.Nullable(i) {
			mask.AndNot(arg.NullRows(&s.nulls))
		}
	}
	if s.selection.Set(mask); s.selection.Count == rows {
		return nil
	}
	return &s.selection
}

// Keep drops all but the marked rows, unless those are nil. Its results are valid until the next call.
func (s *Subset) Keep(marked *vector.Selection, to Groups, columns []*vector.Vector) (Groups, []*vector.Vector) {
	if marked == nil || marked.Count == to.Rows {
		return to, columns
	}
	kept := Groups{Rows: marked.Count, Sole: to.Sole}
	if to.IDs != nil {
		s.ids = vector.Resize(s.ids, kept.Rows+kernel.Slack)
		kept.IDs = s.ids[:kernel.Compress(s.ids, to.IDs, marked.Mask)]
	}
	if s.GroupsOnly {
		return kept, nil
	}
	s.args.Select(&vector.Batch{Len: to.Rows, Cols: columns}, marked)
	return kept, s.args.Cols
}
