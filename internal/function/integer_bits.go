package function

import (
	"github.com/millrace-db/millrace/internal/types"
)

func init() {
	numbers.register("&", "Bitwise and.", example{"12 & 10", "8"}, bitwise(func(dst, xs, ys []int64) error {
		for i := range dst {
			dst[i] = xs[i] & ys[i]
		}
		return nil
	}))
	numbers.register("|", "Bitwise or.", example{"12 | 10", "14"}, bitwise(func(dst, xs, ys []int64) error {
		for i := range dst {
			dst[i] = xs[i] | ys[i]
		}
		return nil
	}))
	numbers.register("#", "Bitwise exclusive or.", example{"12 # 10", "6"}, bitwise(func(dst, xs, ys []int64) error {
		for i := range dst {
			dst[i] = xs[i] ^ ys[i]
		}
		return nil
	}))
	numbers.register("~", "Bitwise not.", example{"~12", "-13"}, over(integers, func(k types.Kind) []*Func {
		return takes(k).gives(k, each1(func(x int64) int64 { return ^x }))
	}))
	numbers.register("<<", "Shifts bits left, dropping those that do not fit.", example{"3 << 4", "48"},
		takes(int2, int4).gives(int2, batch2(shiftLeft[int16](31))),
		takes(int4, int4).gives(int4, batch2(shiftLeft[int32](31))),
		takes(bigint, int4).gives(bigint, batch2(shiftLeft[int64](63))))
	numbers.register(">>", "Shifts bits right, keeping the sign.", example{"-48 >> 4", "-3"},
		takes(int2, int4).gives(int2, batch2(shiftRight(31))),
		takes(int4, int4).gives(int4, batch2(shiftRight(31))),
		takes(bigint, int4).gives(bigint, batch2(shiftRight(63))))
}

func bitwise(loop func(dst, xs, ys []int64) error) []*Func {
	return over(integers, func(k types.Kind) []*Func { return takes(k, k).gives(k, batch2(loop)) })
}

// shiftLeft masks the count, as the processors under PostgreSQL do.
func shiftLeft[T int16 | int32 | int64](mask int64) func(dst, xs, counts []int64) error {
	return func(dst, xs, counts []int64) error {
		for i := range dst {
			dst[i] = int64(T(xs[i] << uint64(counts[i]&mask)))
		}
		return nil
	}
}

func shiftRight(mask int64) func(dst, xs, counts []int64) error {
	return func(dst, xs, counts []int64) error {
		for i := range dst {
			dst[i] = xs[i] >> uint64(counts[i]&mask)
		}
		return nil
	}
}
