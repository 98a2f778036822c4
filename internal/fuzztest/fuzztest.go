// Package fuzztest has what the fuzz targets of all packages ask of a decoder.
package fuzztest

import (
	"encoding/binary"
	"hash/crc32"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// NoBug fails the test if err is an internal error, which no input should cause.
func NoBug(t *testing.T, err error) {
	t.Helper()
	if sqlerr.Is(err, sqlerr.InternalError) {
		t.Fatal(err)
	}
}

// Frugal fails the test if, from now to its end, it allocates more than the size of its input can explain.
func Frugal(t *testing.T, inputBytes int) {
	t.Helper()
	const free, perByte = 128 << 20, 4 << 10
	before := allocated()
	t.Cleanup(func() {
		if bytes := allocated() - before; bytes > free+perByte*uint64(inputBytes) {
			t.Errorf("an input of %d bytes took %d MiB", inputBytes, bytes>>20)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// Sealed returns data and its CRC-32C, so that a changed input gets past the checksum.
func Sealed(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}
