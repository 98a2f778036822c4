package function

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var errBoundsReversed = sqlerr.New(sqlerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")

func init() {
	numbers.register("random", "A random number between two bounds, both included.", example{"random(1, 6) BETWEEN 1 AND 6", "t"},
		over([]types.Kind{int4, bigint}, func(k types.Kind) []*Func { return takes(k, k).is(Volatile).gives(k, try2(randomInt)) }),
		takes(decimal, decimal).is(Volatile).prepares(decimal, exact(try2(randomDecimal))))
	numbers.register("random_normal", "A normally distributed number. The mean is 0 and the standard deviation 1, unless given.",
		example{"random_normal(5, 0)", "5"},
		takes().is(Volatile).gives(float8, each0(rand.NormFloat64)),
		takes(float8).is(Volatile).gives(float8, each1(func(mean float64) float64 { return mean + rand.NormFloat64() })),
		takes(float8, float8).is(Volatile).gives(float8, each2(func(mean, deviation float64) float64 { return mean + deviation*rand.NormFloat64() })))

	system.register("uuidv4", "The same as `gen_random_uuid`.", example{"uuid_extract_version(uuidv4())", "4"},
		takes().is(Volatile).gives(uuid, each0(randomUUID)))
	system.register("uuidv7", "A UUID that begins with the time, and sorts after those that the server made before.", example{"uuidv7() < uuidv7()", "t"},
		takes().is(Volatile).gives(uuid, each0(orderedUUID)))
	numbers.register("uuid_extract_version", "The version of a UUID, or NULL if it is not of RFC 9562's variant.",
		example{"uuid_extract_version('019535d9-3df7-79fb-b466-fa907fa17f9e')", "7"},
		takes(uuid).gives(int2, fromUUIDs(func(version, _ uint64) (int64, bool) { return int64(version), true })))
	times.register("uuid_extract_timestamp", "The time in a UUID of version 1 or 7, or else NULL.",
		example{"uuid_extract_timestamp('019535d9-3df7-79fb-b466-fa907fa17f9e')", "2025-02-24 02:46:24.503+00"},
		takes(uuid).gives(timestamptz, fromUUIDs(timeInUUID)))
}

func randomInt(lo, hi int64) (int64, error) {
	switch span := uint64(hi - lo); {
	case lo > hi:
		return 0, errBoundsReversed
	case span == math.MaxUint64:
		return int64(rand.Uint64()), nil
	default:
		return lo + int64(rand.Uint64N(span+1)), nil
	}
}

func randomDecimal(lo, hi numeric.Decimal) (numeric.Decimal, error) {
	switch {
	case !lo.IsFinite() || !hi.IsFinite():
		return lo, sqlerr.New(sqlerr.InvalidParameterValue, "the bounds of a random number must be finite")
	case lo.Cmp(hi) > 0:
		return lo, errBoundsReversed
	}
	return numeric.Random(lo, hi), nil
}

// uuidClock is the time in the latest UUID of version 7, in 4096ths of a millisecond.
var uuidClock struct {
	sync.Mutex
	ticks uint64
}

func orderedUUID() types.Pair {
	id, now := randomUUID(), uint64(time.Now().UnixNano())
	uuidClock.Lock()
	defer uuidClock.Unlock()
	uuidClock.ticks = max(uuidClock.ticks+1, now/1e6<<12|now%1e6<<12/1e6)
	id.Hi = uuidClock.ticks>>12<<16 | 7<<12 | uuidClock.ticks&0xfff
	return id
}

func fromUUIDs(get func(version, hi uint64) (int64, bool)) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for i, id := range args[0].Pairs[:dst.Len] {
			var ok bool
			if dst.Ints[i], ok = get(id.Hi>>12&15, id.Hi); !ok || id.Lo>>62 != 2 {
				dst.SetNull(i)
			}
		}
		return nil
	}
}

func timeInUUID(version, hi uint64) (int64, bool) {
	if version == 1 { // tenths of microseconds since the Gregorian calendar began, low bits first
		ticks := hi&0xfff<<48 | hi>>16&0xffff<<32 | hi>>32
		return int64(ticks/10) + datetime.Days(1582, 10, 15)*datetime.MicrosPerDay, true
	}
	return int64(hi>>16) * 1000, version == 7
}
