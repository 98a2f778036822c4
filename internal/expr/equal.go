package expr

import (
	"hash/maphash"
	"slices"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Equal reports whether two expressions are written alike.
func Equal(a, b *Expr) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	return a.Op == b.Op && a.Type == b.Type && a.Column.ID == b.Column.ID && a.Index == b.Index &&
		sameFunc(a.Func, b.Func) && sameValue(a.Value, b.Value) && slices.EqualFunc(a.Args, b.Args, Equal)
}

func sameFunc(a, b *function.Func) bool {
	return a == b || a.Name == b.Name && a.Zone == b.Zone && slices.Equal(a.Args, b.Args)
}

// sameValue is stricter than SQL's equality: 1.0 and 1.00 give different results.
func sameValue(a, b *vector.Vector) bool {
	if a == b || a.IsNull(0) || b.IsNull(0) {
		return a == b || a.IsNull(0) == b.IsNull(0)
	}
	switch a.Type.Class() { // a long list compares each pair of its constants, so the usual ones allocate nothing
	case types.IntClass:
		return a.Type == b.Type && a.Ints[0] == b.Ints[0]
	case types.StringClass:
		return a.Type == b.Type && a.Strings[0] == b.Strings[0]
	}
	x, _ := a.MarshalBinary()
	y, _ := b.MarshalBinary()
	return slices.Equal(x, y)
}

// A Set numbers expressions from 0, and gives those that are Equal one number. Looking for every part of an expression
// takes time in proportion to its size, however many the set has. The zero value is empty.
type Set struct {
	members []*Expr
	numbers map[uint64][]int // by hash
	hashes  map[*Expr]uint64 // of the nodes met that have arguments
}

// Index returns the number of e, or -1.
func (s *Set) Index(e *Expr) int {
	if len(s.members) > 0 {
		for _, i := range s.numbers[s.hash(e)] {
			if Equal(s.members[i], e) {
				return i
			}
		}
	}
	return -1
}

// Add returns the number of e, and whether that is a new one.
func (s *Set) Add(e *Expr) (number int, added bool) {
	if i := s.Index(e); i >= 0 {
		return i, false
	}
	if s.numbers == nil {
		s.numbers, s.hashes = map[uint64][]int{}, map[*Expr]uint64{}
	}
	hash, number := s.hash(e), len(s.members)
	s.members, s.numbers[hash] = append(s.members, e), append(s.numbers[hash], number)
	return number, true
}

var hashSeed = maphash.MakeSeed()

func (s *Set) hash(e *Expr) uint64 {
	if hash, ok := s.hashes[e]; ok {
		return hash
	}
	own := struct {
		op     Op
		typ    types.Type
		column ColumnID
		number int64
		text   string
	}{op: e.Op, typ: e.Type, column: e.Column.ID, number: int64(e.Index)}
	switch v := e.Value; {
	case e.Func != nil:
		own.text = e.Func.Name
	case v == nil || v.IsNull(0):
	case v.Type.Class() == types.IntClass:
		own.number = v.Ints[0]
	case v.Type.Class() == types.StringClass:
		own.text = v.Strings[0]
	default:
		bytes, _ := v.MarshalBinary()
		own.text = string(bytes)
	}
	hash := maphash.Comparable(hashSeed, own)
	for _, arg := range e.Args {
		hash = maphash.Comparable(hashSeed, [2]uint64{hash, s.hash(arg)})
	}
	if len(e.Args) > 0 {
		s.hashes[e] = hash
	}
	return hash
}
