package index

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func FuzzFile(f *testing.F) {
	f.Add(encode(f, vector.Of(types.Text.Type(), "pa", "pb", "pc")))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		var h header
		if _, err := binary.Decode(data, binary.LittleEndian, &h); err == nil && h.bodyAt() <= len(data) {
			data = slices.Clone(data)
			binary.LittleEndian.PutUint32(data[4:], crc32.Checksum(data[8:h.bodyAt()], castagnoli))
		}
		if err := Verify("test.index", 0, data); err != nil && !strings.Contains(err.Error(), "test.index") {
			t.Fatal(err)
		}
	})
}

func FuzzRange(f *testing.F) {
	f.Add("prefix-a prefix-ab prefix-abcdefghi prefix-abcdefghj prefix-b", "prefix-ab", "prefix-abcdefghi")
	f.Fuzz(func(t *testing.T, values, low, high string) {
		bytea := types.Bytea.Type()
		column := vector.Of(bytea, strings.Split(values, " ")...)
		want := rowsWhere(column.Len, func(row int) bool { return low <= column.Strings[row] && column.Strings[row] <= high })
		q := &Query{Low: Bound{Values: vector.Of(bytea, low)}, High: Bound{Values: vector.Of(bytea, high)}}
		if m, ok, err := build(t, column).Search(q, column.Len, gatherFrom(column)); !ok || !slices.Equal(found(m, column.Len), want) {
			t.Fatalf("found %v (%v, %v), want %v", found(m, column.Len), ok, err, want)
		}
	})
}
