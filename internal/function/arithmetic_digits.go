package function

import (
	"math"
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Most numerics are money: a batch has one scale, and bounds far inside 64 bits. Where the bounds prove that
// no row overflows, + - and * run on the digits as integers, unchecked, and give a Packed vector again. Packed integers
// are digits of scale zero, and have / and % by a constant too.

// digitLimit bounds the size of digits, so that the sum or difference of any two fits.
const digitLimit = 1 << 62

// digits is a batch of numerics, each (base + code*step) / 10^scale. It is a vector.Frame whose step may also
// be negative, or zero for a constant, so that scaling and negating touch no row.
type digits struct {
	codes           vector.Codes
	base, step      int64
	least, greatest int64 // under NULLs too
	scale           int
}

func digitsWithin(codes vector.Codes, base, step, least, greatest int64, scale int) (digits, bool) {
	if least == greatest {
		codes, base, step = vector.Codes{}, least, 0
	}
	return digits{codes, base, step, least, greatest, scale}, -digitLimit < least && greatest < digitLimit && scale <= math.MaxUint8
}

// productBounds returns the least and greatest products of a value of d with one of o.
func (d digits) productBounds(o digits) (least, greatest int64, ok bool) {
	hi, lo := bits.Mul64(uint64(max(-d.least, d.greatest)), uint64(max(-o.least, o.greatest)))
	p, q, r, s := d.least*o.least, d.least*o.greatest, d.greatest*o.least, d.greatest*o.greatest
	return min(p, q, r, s), max(p, q, r, s), hi == 0 && lo < digitLimit
}

// times multiplies by the constant factor / 10^scale.
func (d digits) times(factor int64, scale int) (digits, bool) {
	least, greatest, fits := d.productBounds(digits{least: factor, greatest: factor})
	product, ok := digitsWithin(d.codes, d.base*factor, d.step*factor, least, greatest, d.scale+scale)
	return product, fits && ok
}

// padded returns the same values with a scale that is no smaller.
func (d digits) padded(scale int) (digits, bool) {
	const mostZeros = 18
	zeros := scale - d.scale
	if zeros > mostZeros {
		return d, false
	}
	return d.times(int64(math.Pow10(zeros)), zeros)
}

// expand writes each row's digits, plus offset.
func (d digits) expand(dst []int64, offset int64) {
	switch raw, base := d.codes.Raw, d.base+offset; d.codes.Width {
	case 0:
		for i := range dst {
			dst[i] = base
		}
	case 1:
		kernel.Unpack(dst, raw[:len(dst)], base, d.step)
	case 2:
		kernel.Unpack(dst, vector.Cast[uint16](raw)[:len(dst)], base, d.step)
	case 4:
		kernel.Unpack(dst, vector.Cast[uint32](raw)[:len(dst)], base, d.step)
	default:
		kernel.Unpack(dst, vector.Cast[uint64](raw)[:len(dst)], base, d.step)
	}
}

// A digitReader finds the digits of an argument, which is a numeric or an integer.
type digitReader struct {
	flat   vector.Vector
	values []int64
	nulls  vector.Bitmap
}

func (r *digitReader) read(v *vector.Vector) (digits, bool) {
	if v.Form == vector.Packed {
		f := v.Frame
		return digitsWithin(v.Codes, f.Base, f.Step, f.Base, f.Value(f.MaxCode), int(f.Exp))
	}
	if v.IsConstant() {
		r.flat.Slice(v.Dict, 0, 1)
		v = &r.flat
	}
	v = v.Flat(&r.flat)
	values, scale := v.Ints, 0
	if v.Type.Kind == decimal {
		var ok bool
		r.values = vector.Resize(r.values, v.Len)
		values = r.values
		if scale, ok = commonScale(values, v.Decimals, v.Nulls); !ok {
			return digits{}, false
		}
	}
	least, greatest := kernel.MinMaxInt(values)
	return digitsWithin(vector.CodesOf(vector.Cast[uint64](values)), 0, 1, least, greatest, scale)
}

// commonScale writes the digits of numerics, if those that are not NULL are small and have one scale.
func commonScale(dst []int64, ds []numeric.Decimal, nulls vector.Bitmap) (scale int, ok bool) {
	scale = -1
	for i := range dst {
		x, small := ds[i].Small()
		switch {
		case small && ds[i].Scale() == scale:
		case nulls != nil && nulls.Get(i):
			x = 0
		case small && scale < 0:
			scale = ds[i].Scale()
		default:
			return 0, false
		}
		dst[i] = x
	}
	return max(scale, 0), true
}

// A digitOperator computes one call's batches.
type digitOperator struct {
	result  types.Type
	readers [2]digitReader
	dst     *vector.Vector
	rows    int
	other   []int64
}

// onDigits makes a Shortcut of an operation. For a function of one argument, y means nothing.
func onDigits(operate func(op *digitOperator, x, y digits) (digits, bool)) func(Site) Shortcut {
	return func(site Site) Shortcut {
		op := &digitOperator{result: site.Result}
		return func(dst *vector.Vector, args []*vector.Vector) (ok bool) {
			if op.dst, op.rows = dst, args[0].Len; op.rows == 0 {
				return false
			}
			var operands [2]digits
			for i, arg := range args {
				if arg.Form != vector.Packed && !arg.IsConstant() && site.Result.Kind != decimal {
					return false // the kernel is as quick as finding the bounds
				}
				if operands[i], ok = op.readers[i].read(arg); !ok {
					return false
				}
			}
			result, ok := operate(op, operands[0], operands[1])
			if ok = ok && op.holds(result); ok {
				op.store(result, op.nullRows(args))
			}
			return ok
		}
	}
}

// holds reports whether the result's type has each of the values.
func (op *digitOperator) holds(d digits) bool {
	switch op.result.Kind {
	case decimal:
		return true
	case float8:
		return max(-d.least, d.greatest) <= 1<<53 && d.scale <= 22
	}
	least, greatest := op.result.Kind.Range()
	return least <= d.least && d.greatest <= greatest
}

func (op *digitOperator) nullRows(args []*vector.Vector) (nulls vector.Bitmap) {
	for i, arg := range args {
		if own := arg.NullRows(&op.readers[i].nulls); own != nil {
			if nulls == nil {
				nulls = op.dst.OwnNulls(op.rows)
			}
			nulls.Or(own)
		}
	}
	return nulls
}

// store keeps the codes of d if they count up from its least value, as a Frame's must.
func (op *digitOperator) store(d digits, nulls vector.Bitmap) {
	switch {
	case d.step >= 0 && d.base == d.least:
	case isNarrow(d.codes) && d.greatest-d.least <= math.MaxUint32:
		codes := op.dst.OwnCodes(4, op.rows)
		blendCodes(codes, d.codes, 0, 0, d.step, d.base-d.least)
		d.codes, d.step = codes, 1
	default:
		codes := op.dst.OwnCodes(8, op.rows)
		d.expand(vector.Cast[int64](codes.Raw), -d.least)
		d.codes, d.step = codes, 1
	}
	step := max(d.step, 1)
	frame := vector.Frame{Base: d.least, Step: step, MaxCode: uint64((d.greatest - d.least) / step), Exp: uint8(d.scale)}
	op.dst.SetPacked(op.result, op.rows, d.codes, frame, nulls)
}

// expandBoth returns the digits of x, plus offset, as the result's codes to be, and those of y.
func (op *digitOperator) expandBoth(x, y digits, offset int64) (codes vector.Codes, xs, ys []int64) {
	codes, op.other = op.dst.OwnCodes(8, op.rows), vector.Resize(op.other, op.rows)
	xs = vector.Cast[int64](codes.Raw)
	x.expand(xs, offset)
	y.expand(op.other, 0)
	return codes, xs, op.other
}

// blend gives the result 32-bit codes, if they are enough. The factors are those of kernel.Bilinear.
func (op *digitOperator) blend(x, y digits, span, both, first, second, offset int64) (codes vector.Codes, ok bool) {
	if !isNarrow(x.codes) || !isNarrow(y.codes) || uint64(span) > math.MaxUint32 {
		return codes, false
	}
	codes = op.dst.OwnCodes(4, op.rows)
	widenCodes(codes, x.codes)
	blendCodes(codes, y.codes, both, first, second, offset)
	return codes, true
}

func (op *digitOperator) add(x, y digits) (digits, bool) {
	scale := max(x.scale, y.scale)
	x, okX := x.padded(scale)
	y, okY := y.padded(scale)
	if !okX || !okY {
		return x, false
	}
	if x.step == 0 {
		x, y = y, x
	}
	least, greatest := x.least+y.least, x.greatest+y.greatest
	if y.step == 0 {
		return digitsWithin(x.codes, x.base+y.base, x.step, least, greatest, scale)
	}
	if codes, ok := op.blend(x, y, greatest-least, 0, x.step, y.step, x.base+y.base-least); ok {
		return digitsWithin(codes, least, 1, least, greatest, scale)
	}
	codes, xs, ys := op.expandBoth(x, y, -least)
	for i, y := range ys[:len(xs)] {
		xs[i] += y
	}
	return digitsWithin(codes, least, 1, least, greatest, scale)
}

func (op *digitOperator) subtract(x, y digits) (digits, bool) {
	y, _ = y.times(-1, 0) // the limit is the same on both sides
	return op.add(x, y)
}

func (op *digitOperator) multiply(x, y digits) (digits, bool) {
	if x.step == 0 {
		x, y = y, x
	}
	if y.step == 0 {
		return x.times(y.base, y.scale)
	}
	least, greatest, fits := x.productBounds(y)
	if !fits {
		return x, false
	}
	if codes, ok := op.blend(x, y, greatest-least, x.step*y.step, x.step*y.base, x.base*y.step, x.base*y.base-least); ok {
		return digitsWithin(codes, least, 1, least, greatest, x.scale+y.scale)
	}
	codes, xs, ys := op.expandBoth(x, y, 0)
	for i, y := range ys[:len(xs)] {
		xs[i] = xs[i]*y - least
	}
	return digitsWithin(codes, least, 1, least, greatest, x.scale+y.scale)
}

// divide is for Packed integers that are not negative, and a positive constant.
func (op *digitOperator) divide(x, y digits) (digits, bool) {
	if x.least < 0 || y.step != 0 || y.base <= 0 {
		return x, false
	}
	least, greatest := x.least/y.base, x.greatest/y.base
	codes := op.dst.OwnCodes(4, op.rows)
	if least < greatest && !divideCodes(codes, x.codes, uint64((x.greatest-x.least)/x.step), x.step, x.least%y.base, y.base) {
		return x, false
	}
	return digitsWithin(codes, least, 1, least, greatest, 0)
}

func (op *digitOperator) remainder(x, y digits) (digits, bool) {
	quotient, ok := op.divide(x, y)
	switch {
	case ok && quotient.step == 0:
		whole, _ := quotient.times(y.base, 0) // no greater than x
		return op.subtract(x, whole)
	case !ok || !isNarrow(x.codes) || y.base > math.MaxUint32:
		return x, false
	}
	blendCodes(quotient.codes, x.codes, 0, -y.base, x.step, x.least%y.base)
	return digitsWithin(quotient.codes, 0, 1, 0, y.base-1, 0)
}

func (*digitOperator) negate(x, _ digits) (digits, bool) { return x.times(-1, 0) }

func (*digitOperator) keep(x, _ digits) (digits, bool) { return x, true }

// orOnDigits gives overloads of integers or numerics their Shortcut.
func orOnDigits(operate func(op *digitOperator, x, y digits) (digits, bool), overloads []*Func) []*Func {
	for _, f := range overloads {
		f.Shortcut = onDigits(operate)
	}
	return overloads
}
