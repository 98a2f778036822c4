package function

import (
	"math"
	"math/bits"
	"sort"

	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	numbers.register("div", "The whole part of a quotient.", example{"div(9.5, 2)", "4"},
		takes(decimal, decimal).prepares(decimal, slow2(numeric.Decimal.DivTrunc)))
	numbers.register("gcd", "Greatest common divisor.", example{"gcd(1071, 462)", "21"},
		onMagnitudes(gcd), takes(decimal, decimal).prepares(decimal, slow2(numeric.Decimal.GCD)))
	numbers.register("lcm", "Least common multiple.", example{"lcm(4, 6)", "12"},
		onMagnitudes(lcm), takes(decimal, decimal).prepares(decimal, slow2(numeric.Decimal.LCM)))
	numbers.register("factorial", "The product of the numbers from 1 up to one of at most 32,177.", example{"factorial(5)", "120"},
		takes(bigint).prepares(decimal, slow1(numeric.Factorial)))

	numbers.register("scale", "The number of decimal places. NULL for NaN and the infinities.", example{"scale(8.4100)", "4"},
		takes(decimal).gives(int4, scales(numeric.Decimal.Scale)))
	numbers.register("min_scale", "`scale` without the zeros at the end.", example{"min_scale(8.4100)", "2"},
		takes(decimal).gives(int4, scales(func(d numeric.Decimal) int { return d.TrimScale().Scale() })))
	numbers.register("trim_scale", "Drops the zeros at the end of the fraction.", example{"trim_scale(8.4100)", "8.41"},
		takes(decimal).prepares(decimal, exact(each1(numeric.Decimal.TrimScale))))

	numbers.register("width_bucket", "Which of n equal buckets between two bounds holds a value, from 1. Outside them it is 0 or n + 1.",
		example{"width_bucket(5.35, 0, 10, 5)", "3"},
		takes(float8, float8, float8, int4).gives(int4, widthBuckets(floatBucket)),
		takes(decimal, decimal, decimal, int4).gives(int4, widthBuckets(decimalBucket)))
	numbers.register("width_bucket", "How many of the sorted bounds in an array a value has reached.", example{"width_bucket(42, ARRAY[0, 18, 65])", "2"},
		takes(anyCompatible, anyCompatibleArray).prepares(int4, searchBounds))
}

// onMagnitudes makes overloads for integers of a function that ignores their signs.
func onMagnitudes(f func(a, b uint64) uint64) []*Func {
	return over([]types.Kind{int4, bigint}, func(k types.Kind) []*Func {
		_, greatest := k.Range()
		return takes(k, k).gives(k, try2(func(a, b int64) (int64, error) {
			if result := f(uint64(max(a, -a)), uint64(max(b, -b))); result <= uint64(greatest) {
				return int64(result), nil
			}
			return 0, outOfRange(k)
		}))
	})
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// lcm gives the greatest uint64 for a result beyond that.
func lcm(a, b uint64) uint64 {
	if hi, lo := bits.Mul64(a/max(gcd(a, b), 1), b); hi == 0 {
		return lo
	}
	return math.MaxUint64
}

func scales(scale func(numeric.Decimal) int) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for i, d := range args[0].Decimals[:dst.Len] {
			if dst.Ints[i] = int64(scale(d)); !d.IsFinite() {
				dst.SetNull(i)
			}
		}
		return nil
	}
}

func badBuckets(problem string) error {
	return sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", problem)
}

var (
	errBucketCount    = badBuckets("count must be greater than zero")
	errBucketNaN      = badBuckets("operand, lower bound, and upper bound cannot be NaN")
	errBucketInfinite = badBuckets("lower and upper bounds must be finite")
	errBucketEmpty    = badBuckets("lower bound cannot equal upper bound")
)

func widthBuckets[T vector.Value](bucket func(x, from, to T, n int64) (int64, error)) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		xs, froms, tos := vector.Values[T](args[0]), vector.Values[T](args[1]), vector.Values[T](args[2])
		for i, n := range args[3].Ints[:dst.Len] {
			if n <= 0 {
				return errBucketCount
			}
			if dst.Ints[i], err = bucket(xs[i], froms[i], tos[i], n); err != nil {
				return err
			}
			if dst.Ints[i] > math.MaxInt32 {
				return outOfRange(int4)
			}
		}
		return nil
	}
}

func searchBounds(site Site) Kernel {
	array := newElements(site, 1)
	return byRow(newPacer(site), func(dst *vector.Vector, args []*vector.Vector, row int) error {
		bounds := array.load(args, row)
		if bounds.Nulls.Any() {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
		dst.Ints[row] = int64(sort.Search(bounds.Len, func(i int) bool { return vector.Compare(args[0], row, bounds, i) < 0 }))
		return nil
	})
}

func floatBucket(x, from, to float64, n int64) (int64, error) {
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case math.IsNaN(x) || math.IsNaN(from) || math.IsNaN(to):
		return 0, errBucketNaN
	case !isFinite(from) || !isFinite(to):
		return 0, errBucketInfinite
	case from == to:
		return 0, errBucketEmpty
	case x < from:
		return 0, nil
	case x >= to:
		return n + 1, nil
	case !isFinite(to - from):
		x, from, to = x/2, from/2, to/2
	}
	return min(int64(float64(n)*((x-from)/(to-from))), n-1) + 1, nil
}

func decimalBucket(x, from, to numeric.Decimal, n int64) (int64, error) {
	if from.Cmp(to) > 0 {
		x, from, to = x.Neg(), from.Neg(), to.Neg()
	}
	switch {
	case x.IsNaN() || from.IsNaN() || to.IsNaN():
		return 0, errBucketNaN
	case from.IsInf() || to.IsInf():
		return 0, errBucketInfinite
	case from.Cmp(to) == 0:
		return 0, errBucketEmpty
	case x.Cmp(from) < 0:
		return 0, nil
	case x.Cmp(to) >= 0:
		return n + 1, nil
	}
	width, err := to.Sub(from)
	if err != nil {
		return 0, err
	}
	x, _ = x.Sub(from) // less than the width
	if x, err = x.Mul(whole(n)); err == nil {
		x, err = x.DivTrunc(width)
	}
	bucket, _ := x.Int64()
	return bucket + 1, err
}
