package sketch

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

const (
	minPrecision     = 4
	defaultPrecision = 12
	maxPrecision     = 18
)

// Distinct counts distinct values with a HyperLogLog of 2^precision one-byte registers, 4,096 by default.
// Its standard error is 1.04/√registers, which is then 1.6 %.
//
// Up to a quarter as many values as registers, and at least 128, it keeps 32 bits of each one's hash instead. The
// count is then exact unless two of those collide, which among 100 values happens about once in a million times.
type Distinct struct {
	registers []uint8 // nil while there are coupons
	coupons
	extra int8 // the precision less the default
}

// NewDistinct returns an empty sketch of 2^precision registers. The precision is from 4 to 18.
func NewDistinct(precision int) (*Distinct, error) {
	if err := checkRange("precision", precision, minPrecision, maxPrecision); err != nil {
		return nil, err
	}
	return &Distinct{extra: int8(precision - defaultPrecision)}, nil
}

func (d *Distinct) precision() uint { return uint(d.extra+defaultPrecision) & 63 }

// limit is the most coupons that are counted as they are.
func (d *Distinct) limit() int { return max(128, 1<<d.precision()/4) }

// topRank is the greatest value of a register.
func (d *Distinct) topRank() int { return 65 - int(d.precision()) }

// Add counts a value.
func (d *Distinct) Add(value string) { d.add(xxh3.HashString(value)) }

// addCoupons counts the values of a list, which it may change.
func (d *Distinct) addCoupons(list []uint32) {
	const worthSettling = 16
	if d.registers == nil {
		more := coupons{list: list}
		if len(list) >= worthSettling {
			more.settleUpTo(d.limit())
		}
		if more.settled <= d.limit() && d.merge(&more, d.limit()) {
			return
		}
		d.useRegisters()
		list = more.list
	}
	d.recordCoupons(list)
}

// byteRanks holds the place of each byte's first one. A look-up is quicker than the instruction.
var byteRanks = func() (ranks [256]uint8) {
	for b := range ranks {
		ranks[b] = uint8(bits.LeadingZeros8(uint8(b)) + 1)
	}
	return ranks
}()

func (d *Distinct) add(hash uint64) {
	if d.registers == nil && d.makeRoom(1, d.limit()) {
		d.list = append(d.list, couponOf(hash))
		return
	}
	d.useRegisters()
	d.record(hash)
}

// record picks a register by the first bits of a hash, and raises it to the place of the first one in the rest.
func (d *Distinct) record(hash uint64) {
	m := uint64(len(d.registers))
	at, rest := bits.Mul64(hash, m)
	d.registers[at] = uint8(max(int(d.registers[at]), bits.LeadingZeros64(rest|m/2)+1))
}

// A coupon is the top half of a hash. If its last 14 bits are below 64 they might not show the first one after the
// register's number, so they give way to its place.
const (
	couponTail = 1<<(32-maxPrecision) - 1
	hashTail   = 1<<(64-maxPrecision) - 1
)

func couponOf(hash uint64) uint32 {
	coupon := uint32(hash >> 32)
	if coupon&couponTail < 64 {
		return coupon&^couponTail | uint32(bits.LeadingZeros64(hash&hashTail)-maxPrecision+1)
	}
	return coupon
}

// hashOf returns a hash that does to the registers what the coupon's own would, at any precision.
func hashOf(coupon uint32) uint64 {
	if place := coupon & couponTail; place < 64 {
		return uint64(coupon&^couponTail)<<32 | (hashTail+1)>>place&hashTail
	}
	return uint64(coupon) << 32
}

func (d *Distinct) useRegisters() {
	if d.registers == nil {
		d.registers = make([]uint8, 1<<d.precision())
		d.recordCoupons(d.list)
		d.coupons = coupons{}
	}
}

func (d *Distinct) recordCoupons(list []uint32) {
	for len(list) > 0 {
		if list = raiseByFirstByte(d.registers, list); len(list) > 0 {
			d.record(hashOf(list[0]))
			list = list[1:]
		}
	}
}

// raiseByFirstByte records coupons until one has no one in the byte after its register's number, and returns the rest.
func raiseByFirstByte(registers []uint8, list []uint32) []uint32 {
	for i, coupon := range list {
		split := uint64(coupon) * uint64(len(registers))
		rank, register := uint32(byteRanks[uint8(split>>24)]), &registers[split>>32]
		if rank > 8 {
			return list[i:]
		}
		*register = uint8(max(uint32(*register), rank))
	}
	return nil
}

// recordRegisters takes the registers of a sketch of at least d's precision.
func (d *Distinct) recordRegisters(others []uint8) {
	if len(others) == len(d.registers) {
		raise(d.registers, others)
		return
	}
	tail := 64 - bits.TrailingZeros(uint(len(others)))
	for i, rank := range others {
		if rank != 0 {
			d.record(uint64(i)<<tail | 1<<tail>>rank)
		}
	}
}

// normalize makes the form depend on the values alone, and not on when repeats were last dropped.
func (d *Distinct) normalize() {
	if d.settle() > d.limit() {
		d.useRegisters()
	}
}

// Merge adds the values of other. The lower of the two precisions remains.
func (d *Distinct) Merge(other *Distinct) {
	if d == other {
		return
	}
	if finer := d.registers; other.extra < d.extra {
		if d.extra = other.extra; finer != nil {
			d.registers = make([]uint8, 1<<d.precision())
			d.recordRegisters(finer)
		}
	}
	if other.registers != nil {
		d.useRegisters()
		d.recordRegisters(other.registers)
	} else if d.registers != nil || !d.merge(&other.coupons, d.limit()) {
		d.useRegisters()
		d.recordCoupons(other.list)
	}
}

// Estimate returns the number of distinct values.
func (d *Distinct) Estimate() int64 {
	if d.normalize(); d.registers == nil {
		return int64(len(d.list))
	}
	return max(whole(estimate(d.registers, d.topRank())), int64(d.limit())+1)
}

// Size returns the bytes of memory that d refers to.
func (d *Distinct) Size() int { return cap(d.registers) + 4*cap(d.list) }

// The two forms of a Distinct.
const (
	asCoupons   = 0
	asRegisters = 1
)

// AppendBinary implements [encoding.BinaryAppender]. It never fails.
func (d *Distinct) AppendBinary(dst []byte) ([]byte, error) {
	d.normalize()
	dst = append(dst, distinctTag, version, byte(d.precision()))
	if d.registers != nil {
		return append(append(dst, asRegisters), d.registers...), nil
	}
	return appendCoupons(le.AppendUint32(append(dst, asCoupons), uint32(len(d.list))), d.list), nil
}

// MarshalBinary implements [encoding.BinaryMarshaler]. It never fails.
func (d *Distinct) MarshalBinary() ([]byte, error) { return d.AppendBinary(nil) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (d *Distinct) UnmarshalBinary(data []byte) error {
	data, err := open(data, distinctTag, "Distinct")
	if err != nil {
		return err
	}
	if len(data) < 6 || data[0] < minPrecision || data[0] > maxPrecision {
		return errDamaged
	}
	read, form, body := Distinct{extra: int8(data[0]) - defaultPrecision}, data[1], data[2:]
	switch count := int(le.Uint32(body)); {
	case form == asRegisters && len(body) == 1<<read.precision() && noneAbove(body, read.topRank()):
		read.registers = slices.Clone(body)
	case form == asCoupons && count <= read.limit() && len(body) == 4+4*count:
		read.coupons = coupons{list: readCoupons(body[4:]), settled: count}
		if len(read.list) != count {
			return errDamaged
		}
	default:
		return errDamaged
	}
	*d = read
	return nil
}
