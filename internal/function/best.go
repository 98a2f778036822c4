package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
)

// Best picks among argument lists by PostgreSQL's rules for functions. The index is -1 if none fits, or if
// several fit equally well, which is ambiguous.
func Best(candidates [][]types.Type, args []types.Type) (index int, ambiguous bool) {
	var left shortlist
	for i, params := range candidates {
		if fits(params, args) {
			left = append(left, candidate{i, params})
		}
	}
	left = left.withMost(func(i int, param types.Kind) bool { return param == args[i].Kind })
	left = left.withMost(func(i int, param types.Kind) bool {
		return param == args[i].Kind || placeOf(param).preferred && placeOf(args[i].Kind).category == param
	})
	left = left.byLiteralCategories(args).byKnownType(args)
	if len(left) != 1 {
		return -1, len(left) > 1
	}
	return left[0].index, false
}

func castsImplicitly(from, to types.Type) bool { return CanCast(from, to, Implicit) }

type candidate struct {
	index  int
	params []types.Type
}

type shortlist []candidate

// withMost keeps the candidates that have the most good parameters.
func (s shortlist) withMost(good func(i int, param types.Kind) bool) (kept shortlist) {
	best := 0
	for _, c := range s {
		score := 0
		for i, param := range c.params {
			score += int(bit(good(i, param.Kind)))
		}
		if score > best {
			best, kept = score, kept[:0]
		}
		if score == best {
			kept = append(kept, c)
		}
	}
	return kept
}

// withAll keeps the candidates whose parameters are all good, unless there are none.
func (s shortlist) withAll(good func(i int, param types.Kind) bool) shortlist {
	kept := s.withMost(good)
	for _, c := range kept {
		for i, param := range c.params {
			if !good(i, param.Kind) {
				return s
			}
		}
	}
	return kept
}

// byLiteralCategories takes each untyped literal as text if a candidate would, or else as the one category that
// all candidates want, and within the category as the preferred type if a candidate would.
func (s shortlist) byLiteralCategories(args []types.Type) shortlist {
	wanted := make([]place, len(args))
	for i, arg := range args {
		if arg.Kind != types.Unknown {
			continue
		}
		conflict := false
		for n, c := range s {
			switch p := placeOf(c.params[i].Kind); {
			case n > 0 && p.category == wanted[i].category:
				wanted[i].preferred = wanted[i].preferred || p.preferred
			case n == 0 || p.category == text:
				wanted[i] = p
			default:
				conflict = true
			}
		}
		if conflict && wanted[i].category != text {
			return s
		}
	}
	return s.withAll(func(i int, param types.Kind) bool {
		p := placeOf(param)
		return args[i].Kind != types.Unknown || p.category == wanted[i].category && p.preferred == wanted[i].preferred
	})
}

// byKnownType takes the untyped literals to have the type of the other arguments, if those agree.
func (s shortlist) byKnownType(args []types.Type) shortlist {
	var known types.Type
	for _, arg := range args {
		if known.Kind == types.Unknown {
			known = arg
		} else if arg.Kind != types.Unknown && arg.Kind != known.Kind {
			return s
		}
	}
	assumed := slices.Repeat([]types.Type{known}, len(args))
	if kept := slices.DeleteFunc(slices.Clone(s), func(c candidate) bool { return !fits(c.params, assumed) }); len(kept) > 0 {
		return kept
	}
	return s
}
