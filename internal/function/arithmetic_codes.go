package function

import (
	"math/bits"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/vector"
)

// The functions here compute 32-bit codes from codes of any width.

// divideCodes sets each of dst to (code*step + offset) / divisor, unless the numbers are too large.
func divideCodes(dst, codes vector.Codes, maxCode uint64, step, offset, divisor int64) bool {
	common := int64(gcd(uint64(step), uint64(divisor)))
	step, offset, divisor = step/common, offset/common, divisor/common
	overflow, most := bits.Mul64(maxCode, uint64(step))
	if overflow != 0 || max(most, uint64(divisor)) >= kernel.DividendLimit/2 || (int64(most)+offset)/divisor >= kernel.QuotientLimit {
		return false
	}
	switch out := vector.Cast[uint32](dst.Raw); codes.Width {
	case 0:
		for i := range out {
			out[i] = uint32(offset / divisor)
		}
	case 1:
		kernel.Divide(out, codes.Raw[:len(out)], step, offset, divisor)
	case 2:
		kernel.Divide(out, vector.Cast[uint16](codes.Raw)[:len(out)], step, offset, divisor)
	case 4:
		kernel.Divide(out, vector.Cast[uint32](codes.Raw)[:len(out)], step, offset, divisor)
	default:
		kernel.Divide(out, vector.Cast[uint64](codes.Raw)[:len(out)], step, offset, divisor)
	}
	return true
}

func isNarrow(codes vector.Codes) bool { return 0 < codes.Width && codes.Width < 8 }

// blendCodes is kernel.Bilinear, for narrow codes.
func blendCodes(dst, codes vector.Codes, both, first, second, offset int64) {
	a, b, c, d := uint32(both), uint32(first), uint32(second), uint32(offset)
	switch out := vector.Cast[uint32](dst.Raw); codes.Width {
	case 1:
		kernel.Bilinear(out, codes.Raw[:len(out)], a, b, c, d)
	case 2:
		kernel.Bilinear(out, vector.Cast[uint16](codes.Raw)[:len(out)], a, b, c, d)
	default:
		kernel.Bilinear(out, vector.Cast[uint32](codes.Raw)[:len(out)], a, b, c, d)
	}
}

// widenCodes copies narrow codes.
func widenCodes(dst, codes vector.Codes) {
	switch out := vector.Cast[uint32](dst.Raw); codes.Width {
	case 1:
		kernel.Widen(out, codes.Raw[:len(out)], 0)
	case 2:
		kernel.Widen(out, vector.Cast[uint16](codes.Raw)[:len(out)], 0)
	default:
		copy(dst.Raw, codes.Raw)
	}
}
