package types

import "math/bits"

// A Pair is a 16-byte value: a UUID or an interval.
type Pair struct{ Hi, Lo uint64 }

// A Span is an interval's three fields. They stay apart because months and days vary in length.
type Span struct {
	Months int32 `json:"months,omitempty"`
	Days   int32 `json:"days,omitempty"`
	Micros int64 `json:"micros,omitempty"`
}

// Pair packs s.
func (s Span) Pair() Pair {
	return Pair{Hi: uint64(uint32(s.Months))<<32 | uint64(uint32(s.Days)), Lo: uint64(s.Micros)}
}

// Span unpacks an interval.
func (p Pair) Span() Span {
	return Span{Months: int32(p.Hi >> 32), Days: int32(p.Hi), Micros: int64(p.Lo)}
}

// Rank returns an unsigned number that orders intervals as PostgreSQL does: a month counts as 30 days
// and a day as 24 hours.
func (s Span) Rank() Pair {
	const microsPerDay = 86_400_000_000
	const bias = 1 << 40 // more days than any interval has, so the product is never negative
	hi, lo := bits.Mul64(uint64(int64(s.Months)*30+int64(s.Days)+bias), microsPerDay)
	lo, carry := bits.Add64(lo, uint64(s.Micros), 0)
	return Pair{Hi: hi + carry + uint64(s.Micros>>63), Lo: lo}
}
