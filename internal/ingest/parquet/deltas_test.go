package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/fuzztest"
)

func TestTheCountsOfDeltasAllocateNothing(t *testing.T) {
	fuzztest.Frugal(t, 0)
	header := append(binary.AppendUvarint(nil, 1<<30), 1, 3, 0) // three zeros, in one part of a huge block
	decode, err := deltaStrings(slices.Concat(header, []byte{0, 0}, header, []byte{2, 0}, []byte("abc")), 0, true)
	var got stored
	if got.reset(arrowvec.NewAllowance(100, io.ErrShortBuffer).Share()); err == nil {
		err = decode(&got, 3)
	}
	if err != nil || string(got.bytes) != "abc" || !slices.Equal(got.offsets, []int32{0, 0, 1, 3}) {
		t.Errorf("got %q, ending at %v, and %v", got.bytes, got.offsets, err)
	}
}

func TestDeltasOfEveryWidth(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var leaf leafData[int64]
	var want []string
	for i := range 65*128 + 7 {
		x := int64(rng.Uint64() & (1<<(i/128) - 1))
		if i > 65*128 {
			x = []int64{math.MinInt64, math.MaxInt64}[i%2]
		}
		leaf.add(x, 1, 1, 0)
		want = append(want, fmt.Sprint(x))
	}
	data := parquetOf(t, schema.NewInt64Node("x", parquet.Repetitions.Optional, -1), leaf,
		parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked))
	checkRows(t, mustRead(t, data).rows, want...)
}

// DuckDB takes the differences of 32-bit integers in 64 bits.
func TestDeltasMayBeWiderThanTheirValues(t *testing.T) {
	page := binary.AppendVarint([]byte{0x80, 1, 4, 2}, math.MaxInt32)
	page = append(binary.AppendVarint(page, math.MinInt32-math.MaxInt32), 0, 0, 0, 0)
	var got stored
	decode, err := deltaNumbers[uint32](page, 4)
	if err == nil {
		err = decode(&got, 2)
	}
	if numbers := view[int32](got.bytes); err != nil || !slices.Equal(numbers, []int32{math.MaxInt32, math.MinInt32}) {
		t.Errorf("got %v, %v", numbers, err)
	}
}

func TestValuesOfOneLengthMayHavePrefixes(t *testing.T) {
	lengths := func(first, step int64) []byte {
		return append(binary.AppendVarint(binary.AppendVarint([]byte{0x80, 1, 4, 2}, first), step), 0, 0, 0, 0)
	}
	c := column{leaf: &node{physical: parquet.Types.FixedLenByteArray, width: 3}}
	var got stored
	decode, err := c.decoder(page{encoding: parquet.Encodings.DeltaByteArray, values: slices.Concat(lengths(0, 2), lengths(3, -2), []byte("abcd"))})
	if err == nil {
		err = decode(&got, 2)
	}
	if err != nil || string(got.bytes) != "abcabd" {
		t.Errorf("got %q, %v", got.bytes, err)
	}
}
