package sketch

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}

type anySketch[S any] interface {
	*S
	Merge(*S)
	MarshalBinary() ([]byte, error)
	UnmarshalBinary([]byte) error
}

// inPieces cuts the values up, stores a sketch of each piece, and merges those in a random tree.
func inPieces[S, V any, P anySketch[S]](rng *rand.Rand, blank P, add func(P, V), values []V, pieces int) P {
	parts := make([]P, pieces)
	for i := range parts {
		part := P(new(*blank))
		for _, v := range values[i*len(values)/pieces : (i+1)*len(values)/pieces] {
			add(part, v)
		}
		parts[i] = new(S)
		must(0, parts[i].UnmarshalBinary(must(part.MarshalBinary())))
	}
	rng.Shuffle(pieces, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	for last := pieces - 1; last > 0; last-- {
		parts[rng.IntN(last)].Merge(parts[last])
	}
	return parts[0]
}

func names(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	return values
}

func TestDistinctHasNoBiasAndTheStatedSpread(t *testing.T) {
	const trials = 200
	rng := rand.New(rand.NewPCG(1, 1))
	for _, precision := range []int{4, 8, 12} {
		standard := 1.04 / math.Sqrt(float64(int(1)<<precision))
		for _, n := range []int{200, 1100, 4096, 10_000, 25_000} {
			var sum, squares float64
			var b batcher
			groups, hashes := make([]uint32, n), make([]uint64, n)
			for range trials {
				d := must(NewDistinct(precision))
				for i := range hashes {
					hashes[i] = rng.Uint64()
				}
				if grown := b.Add([]*Distinct{d}, groups, hashes) + b.Flush([]*Distinct{d}); grown != d.Size() {
					t.Fatalf("grew by %d bytes to %d", grown, d.Size())
				}
				off := float64(d.Estimate())/float64(n) - 1
				sum, squares = sum+off, squares+off*off
			}
			if bias, spread := sum/trials, math.Sqrt(squares/trials); math.Abs(bias) > standard/4 || spread > 1.25*standard {
				t.Errorf("precision %d, %d values: bias %.4f and spread %.4f, for a standard error of %.4f", precision, n, bias, spread, standard)
			}
		}
	}
}

// Skewed groups take all ways: sorted while young, through the kernel once grown, and one by one if they are many.
func TestBatchesCountWhatSingleValuesDo(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 8))
		size, skew, values := []int{1, 40, 3000, 200_000}[seed%4], float64(1+seed/4*20), uint64(1)<<(6+rng.IntN(20))
		got, want := make([]*Distinct, size), make([]Distinct, size)
		for i := range got {
			got[i] = new(Distinct)
		}
		var b batcher
		grown := 0
		for batch := range 50 {
			groups := make([]uint32, rng.IntN(8192))
			hashes := make([]uint64, len(groups))
			for i := range groups {
				groups[i] = uint32(math.Pow(rng.Float64(), skew) * float64(size))
				hashes[i] = rand.NewPCG(rng.Uint64N(values), 0).Uint64()
				want[groups[i]].add(hashes[i])
			}
			if grown += b.Add(got, groups, hashes); batch == 40 {
				grown += b.Flush(got)
			}
		}
		grown += b.Flush(got)
		for i, d := range got {
			grown -= d.Size()
			d.normalize()
			want[i].normalize()
			slices.Sort(d.list)
			slices.Sort(want[i].list)
			if !slices.Equal(d.list, want[i].list) || !slices.Equal(d.registers, want[i].registers) {
				t.Fatalf("seed %d: group %d differs", seed, i)
			}
		}
		if grown != 0 {
			t.Fatalf("seed %d: the reported growth is off by %d bytes", seed, grown)
		}
	}
}

func TestCouponsRaiseTheRegistersThatTheirHashesWould(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for precision := minPrecision; precision <= maxPrecision; precision += 7 {
		direct, kept := must(NewDistinct(precision)), must(NewDistinct(precision))
		direct.useRegisters()
		kept.useRegisters()
		for range 5000 {
			hash := rng.Uint64()<<rng.IntN(65) | rng.Uint64()>>rng.IntN(65)>>32
			direct.record(hash)
			kept.recordCoupons([]uint32{couponOf(hash)})
			at := hash >> (64 - precision)
			if direct.registers[at] != kept.registers[at] || couponOf(hash) == 0 {
				t.Fatalf("precision %d, hash %016x: rank %d, want %d", precision, hash, kept.registers[at], direct.registers[at])
			}
			direct.registers[at], kept.registers[at] = 0, 0
		}
	}
}

// Overlapping parts of any precisions, merged in any order, are the sketch of the whole at the lowest of them.
func TestCountsMergeInAnyOrder(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 3))
		values, lowest := names(1+rng.IntN(2<<rng.IntN(12))), 4+rng.IntN(10)
		wholeD, wholeH := must(NewDistinct(lowest)), must(NewHLL(lowest))
		mergedD, mergedH := must(NewDistinct(14)), must(NewHLL(14))
		for _, extra := range rng.Perm(3) {
			d, h := must(NewDistinct(lowest+extra)), must(NewHLL(lowest+extra))
			for range rng.IntN(2 * len(values)) {
				value := values[rng.IntN(len(values))]
				for _, add := range []func(string){d.Add, h.Add, wholeD.Add, wholeH.Add} {
					add(value)
				}
			}
			mergedD.Merge(d)
			mergedH.Merge(h)
		}
		mergedD.Merge(mergedD)
		if got, want := mergedD.Estimate(), wholeD.Estimate(); got != want || !bytes.Equal(mergedD.registers, wholeD.registers) {
			t.Fatalf("seed %d: Distinct gives %d, want %d", seed, got, want)
		}
		if !bytes.Equal(must(mergedH.MarshalBinary()), must(wholeH.MarshalBinary())) {
			t.Fatalf("seed %d: HLL gives %d, want %d", seed, mergedH.Estimate(), wholeH.Estimate())
		}
	}
}

// inputs returns values of several distributions, each as drawn and also sorted.
func inputs(rng *rand.Rand, n int) map[string][]float64 {
	zipf, all := rand.NewZipf(rng, 1.1, 1, 1e6), map[string][]float64{}
	specials := []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, 0x1p-1022}
	for name, draw := range map[string]func(*rand.Rand) float64{
		"uniform": func(r *rand.Rand) float64 { return float64(r.IntN(6000) - 1000) },
		"few":     func(r *rand.Rand) float64 { return float64(r.IntN(1000)) },
		"wide":    func(r *rand.Rand) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(1800)-900) },
		"special": func(r *rand.Rand) float64 { return specials[r.IntN(len(specials))] },
		"skewed":  func(*rand.Rand) float64 { return float64(zipf.Uint64()) },
	} {
		values, own := make([]float64, n), rand.New(rand.NewPCG(uint64(n), 4))
		for i := range values {
			values[i] = draw(own)
		}
		all[name], all["sorted "+name] = values, slices.Sorted(slices.Values(values))
	}
	return all
}

func TestQuantilesKeepTheirError(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 1))
	var fractions []float64
	for i := range 1001 {
		fractions = append(fractions, float64(i)/1000)
	}
	for _, n := range []int{1, 7, 20_000} {
		for name, values := range inputs(rng, n) {
			sorted := slices.Sorted(slices.Values(values))
			for i := 0; i < n && math.IsNaN(sorted[0]); i++ {
				sorted = append(sorted[1:], math.NaN())
			}
			whole, merged := inPieces(rng, new(Quantiles), (*Quantiles).Add, values, 1), inPieces(rng, new(Quantiles), (*Quantiles).Add, values, 200)
			if !bytes.Equal(must(whole.MarshalBinary()), must(merged.MarshalBinary())) {
				t.Errorf("%s, %d values: merging changes the sketch", name, n)
			}
			for i, got := range merged.At(fractions...) {
				want := sorted[max(int(math.Ceil(fractions[i]*float64(n)))-1, 0)]
				isExact := i == 0 || i == 1000 || math.IsInf(want, 0) || math.Abs(want) <= 128 && want == math.Trunc(want)
				if math.IsNaN(got) != math.IsNaN(want) || !math.IsNaN(want) && got != want && (isExact || math.Abs(got-want) > math.Abs(want)/128) {
					t.Fatalf("%s, %d values: %v at %v, want %v", name, n, got, fractions[i], want)
				}
			}
		}
	}
}

func TestTopKKeepsItsError(t *testing.T) {
	const n, k, capacity = 60_000, 20, 1000
	rng := rand.New(rand.NewPCG(5, 1))
	for name, numbers := range inputs(rng, n) {
		values, truth := make([]string, n), map[string]int64{}
		for i, x := range numbers {
			values[i] = strconv.FormatFloat(x, 'b', -1, 64)
			truth[values[i]]++
		}
		slack := int64(n / capacity)
		if len(truth) <= capacity {
			slack = 0
		}
		for _, pieces := range []int{1, 5, 200} {
			s := inPieces(rng, must(NewTopK(k)), (*TopK).Add, values, pieces)
			top, listed := s.Top(), map[string]bool{}
			if len(top) != min(k, len(truth)) || len(s.counters) > 2*capacity {
				t.Fatalf("%s in %d pieces: %d values from %d counters", name, pieces, len(top), len(s.counters))
			}
			for _, item := range top {
				listed[item.Value] = true
				if count := truth[item.Value]; count < item.Count || count > item.MaxCount || item.MaxCount-item.Count > slack {
					t.Fatalf("%s in %d pieces: %v occurs %d times", name, pieces, item, count)
				}
			}
			for value, count := range truth {
				if !listed[value] && count > top[len(top)-1].Count+slack {
					t.Fatalf("%s in %d pieces: %s is left out, and occurs %d times", name, pieces, value, count)
				}
			}
		}
	}
}

// These are the examples of docs/formats/sketches.md. Stored sketches must read the same for ever.
func TestStoredForms(t *testing.T) {
	var d Distinct
	var q Quantiles
	var k TopK
	d.add(0x0123456789abcdef)
	for _, x := range []float64{1, 1, 2} {
		q.Add(x)
		k.Add(strconv.Itoa(int(x)))
	}
	for want, got := range map[string][]byte{
		"44010c000100000067452301":                           must(d.MarshalBinary()),
		"510102000000000000f03f000000000000004081ff0b024001": must(q.MarshalBinary()),
		"54010a00020200013101000132":                         must(k.MarshalBinary()),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

// readsBack checks that bytes are either refused or make a sketch that can be used, stored and read again.
func readsBack[S any, P anySketch[S]](t *testing.T, data []byte, use func(P)) {
	s := P(new(S))
	if s.UnmarshalBinary(data) != nil {
		return
	}
	if err := P(new(S)).UnmarshalBinary(must(s.MarshalBinary())); err != nil {
		t.Fatalf("%T refuses what it wrote: %v", s, err)
	}
	use(s)
	other := P(new(S))
	other.Merge(s)
	s.Merge(other)
	use(s)
}

func FuzzUnmarshal(f *testing.F) {
	for _, n := range []int{0, 3, 20, 300} {
		d, h, q, k := must(NewDistinct(4)), must(NewHLL(8)), new(Quantiles), new(TopK)
		for i, value := range names(n) {
			d.Add(value)
			h.Add(value)
			q.Add(float64(i % 9))
			k.Add(value[:1])
		}
		for _, marshal := range []func() ([]byte, error){d.MarshalBinary, h.MarshalBinary, q.MarshalBinary, k.MarshalBinary} {
			f.Add(must(marshal()))
		}
	}
	f.Add(must(hex.DecodeString(smallHLL4)))
	f.Fuzz(func(t *testing.T, data []byte) {
		count := func(estimate int64) {
			if estimate < 0 {
				t.Fatalf("the estimate is %d", estimate)
			}
		}
		readsBack(t, data, func(d *Distinct) { d.Add("x"); count(d.Estimate()) })
		readsBack(t, data, func(h *HLL) { count(h.Estimate()); h.Add("x") })
		readsBack(t, data, func(q *Quantiles) { q.At(0, 0.5, 1); q.Add(1) })
		readsBack(t, data, func(k *TopK) { k.Top(); k.Add("x") })
	})
}
