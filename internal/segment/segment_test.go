package segment

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const fileName = "000042.seg"

var columns = []catalog.Column{
	{ID: 1, Type: types.Int8.Type()},
	{ID: 7, Type: types.VarcharOf(20)},
	{ID: 3, Type: types.Float8.Type()},
	{ID: catalog.SequenceColumn, Type: types.Int8.Type()},
}

// sample returns rows whose first column has about the given number of distinct values.
func sample(rows, keys int) *vector.Batch {
	r := rand.New(rand.NewPCG(uint64(rows), 0))
	b := vector.NewBatch(catalog.Types(columns))
	b.Len = rows
	for i := range rows {
		vector.Push(b.Cols[0], r.Int64N(int64(keys)))
		vector.Push(b.Cols[1], fmt.Sprint("city ", r.IntN(20)))
		if vector.Push(b.Cols[2], float64(r.IntN(1e4))/100); r.IntN(9) == 0 {
			b.Cols[2].SetNull(i)
		}
		vector.Push(b.Cols[3], int64(i/1000))
	}
	return b
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func build(t testing.TB, rows *vector.Batch, key ...catalog.ColumnID) []byte {
	t.Helper()
	b := NewBuilder(columns, key)
	var piece vector.Batch
	for from := 0; from < rows.Len; from += piece.Len {
		piece.Slice(rows, from, min(rows.Len, 4*from+5))
		if err := b.Append(&piece); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	if size := must(b.Finish(&out)); size != int64(out.Len()) {
		t.Fatalf("Finish reported %d bytes and wrote %d", size, out.Len())
	}
	return out.Bytes()
}

var errWrongAnswer = errors.New("wrong answer")

// readAll reads every section of a segment keyed by its first column, and compares what it finds with want.
func readAll(data []byte, want *vector.Batch) error {
	s, err := Open(fileName, data)
	if err != nil {
		return err
	}
	if s.Rows() != want.Len || !slices.Equal(s.Columns(), columns) {
		return errWrongAnswer
	}
	var v vector.Vector
	for i, c := range columns {
		lowest, highest, err := s.Bounds(c.ID)
		if err != nil {
			return err
		}
		for block := range s.Blocks() {
			if err := s.Read(c.ID, block, &v); err != nil {
				return err
			}
			for row := range v.Len {
				if !vector.Same(&v, row, want.Cols[i], block*vector.BlockRows+row) || !v.IsNull(row) &&
					(vector.Compare(&v, row, lowest, block) < 0 || vector.Compare(&v, row, highest, block) > 0) {
					return errWrongAnswer
				}
			}
		}
	}
	_, err = s.Order()
	return err
}

// find returns the rows that have a digest, given those of all rows.
func find(s *Segment, digests []int64, digest int64) (found []uint32) {
	order := must(s.Order())
	runs, _, _ := new(Searcher).Runs(order, []vector.Range{{Lowest: digest, Highest: digest}}, func(rows []uint32) (some []int64, _ error) {
		for _, row := range rows {
			some = append(some, digests[row])
		}
		return some, nil
	})
	order.Each(runs, func(rows []uint32) { found = append(found, rows...) })
	return found
}

func TestRowsComeBack(t *testing.T) {
	for _, rows := range []int{0, 1, 100, vector.BlockRows, 5*vector.BlockRows + 1} {
		want := sample(rows, 1e6)
		data := build(t, want, 1)
		if err := cmp.Or(readAll(data, want), must(Open(fileName, data)).Verify()); err != nil {
			t.Errorf("%d rows: %v", rows, err)
		}
	}
}

func TestGatherTakesRowsInAnyOrder(t *testing.T) {
	want := sample(3*vector.BlockRows, 1e6)
	s := must(Open(fileName, build(t, want, 1)))
	rows := []uint32{20000, 3, 3, 8191, 8192, 8193, 0, 3*vector.BlockRows - 1}
	var got vector.Vector
	for i, c := range columns {
		if err := s.Gather(c.ID, rows, &got); err != nil {
			t.Fatal(err)
		}
		for j, row := range rows {
			if !vector.Same(&got, j, want.Cols[i], int(row)) {
				t.Errorf("column %d, row %d differs", c.ID, row)
			}
		}
	}
}

func TestStoredOrderAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, c := range []struct{ rows, keys int }{{1, 1}, {2, 9}, {33, 1e6}, {500, 1}, {500, 3}, {4097, 2000}, {20000, 1e9}} {
		for _, width := range []int{2, 1} {
			rows := sample(c.rows, c.keys)
			s := must(Open(fileName, build(t, rows, []catalog.ColumnID{1, 7}[:width]...)))
			digests := new(vector.Digester).Digests(rows.Pick([]int{0, 1}[:width]))
			sorted := vector.Sequence(nil, c.rows)
			slices.SortStableFunc(sorted, func(i, j uint32) int { return cmp.Compare(digests[i], digests[j]) })
			rowsWith := func(digest int64) []uint32 {
				return slices.DeleteFunc(slices.Clone(sorted), func(i uint32) bool { return digests[i] != digest })
			}
			if distinct := len(slices.Compact(slices.Sorted(slices.Values(digests)))) == c.rows; must(s.Order()).Distinct() != distinct {
				t.Errorf("%+v: Distinct is not %v", c, distinct)
			}
			pick := func() int64 {
				return []int64{digests[r.IntN(c.rows)] + r.Int64N(3) - 1, digests[sorted[0]], digests[sorted[c.rows-1]], r.Int64(), 0}[r.IntN(5)]
			}
			for range 60 {
				digest := pick()
				if got := find(s, digests, digest); !slices.Equal(got, rowsWith(digest)) {
					t.Fatalf("%+v: Find(%d) = %v", c, digest, got)
				}
			}
		}
	}
}

func isDamage(err error) bool {
	return sqlerr.Is(err, sqlerr.DataCorrupted) && strings.Contains(err.Error(), fileName)
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	want := sample(100, 1e6)
	data := build(t, want, 1)
	for i := range data {
		data[i] ^= 1 << (i % 8)
		if err := readAll(data, want); !isDamage(err) {
			t.Fatalf("byte %d flipped: reading gave %v", i, err)
		}
		if s, err := Open(fileName, data); err == nil && !isDamage(s.Verify()) {
			t.Fatalf("byte %d flipped: Verify passed", i)
		}
		data[i] ^= 1 << (i % 8)
		if err := cmp.Or(readAll(data[:i], want), errWrongAnswer); !isDamage(err) {
			t.Fatalf("cut to %d bytes: %v", i, err)
		}
		if err := readAll(data[i+1:], want); !isDamage(err) {
			t.Fatalf("first %d bytes lost: %v", i+1, err)
		}
	}
}

func TestDamageSparesOtherBlocks(t *testing.T) {
	data := build(t, sample(2*vector.BlockRows, 1e6), 1)
	data[100]++
	s := must(Open(fileName, data))
	var v vector.Vector
	for attempt := range 2 {
		if !isDamage(s.Read(1, 0, &v)) || !isDamage(s.Gather(1, []uint32{5}, &v)) {
			t.Errorf("the damaged block was read at attempt %d", attempt)
		}
	}
	if err := cmp.Or(s.Read(1, 1, &v), s.Read(7, 0, &v)); err != nil {
		t.Error(err)
	}
}

func TestNewerVersionIsRefusedByName(t *testing.T) {
	data := build(t, sample(1, 1), 1)
	end := len(data) - trailerBytes
	data[end+4]++
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	binary.LittleEndian.PutUint32(data[end+8:], crc32.Checksum(data[start:end+8], castagnoli))
	if _, err := Open(fileName, data); err == nil || !strings.Contains(err.Error(), "format version 2, and this build reads up to 1") {
		t.Errorf("Open gave %v", err)
	}
}

func TestReadDoesNotAllocateAndKeepsItsDictionary(t *testing.T) {
	s := must(Open(fileName, build(t, sample(2*vector.BlockRows, 1e6), 1)))
	var v, other vector.Vector
	allocations := testing.AllocsPerRun(10, func() {
		for _, c := range columns {
			if err := s.Read(c.ID, 1, &v); err != nil {
				t.Fatal(err)
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	if err := cmp.Or(s.Read(7, 0, &v), s.Read(7, 1, &other)); err != nil || v.Dict == nil || v.Dict != other.Dict {
		t.Errorf("dictionaries %p and %p: %v", v.Dict, other.Dict, err)
	}
}

func TestFullSegment(t *testing.T) {
	b := NewBuilder(columns[:1], []catalog.ColumnID{1})
	ids := vector.NewBatch(catalog.Types(columns[:1]))
	for b.Room() > 0 {
		ids.Reset(min(b.Room(), 100_000))
		for i := range ids.Len {
			ids.Cols[0].Ints[i] = int64(b.Rows() + i)
		}
		if err := b.Append(ids); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	if size := must(b.Finish(&out)); b.Rows() != MaxRows || float64(size)/MaxRows > 2.7 {
		t.Errorf("%d serial keys take %d bytes", b.Rows(), size)
	}
	s := must(Open(fileName, out.Bytes()))
	for row := MaxRows - 1; row >= 0; row -= 9973 {
		if got := find(s, b.Digests(), b.Digests()[row]); !slices.Equal(got, []uint32{uint32(row)}) {
			t.Fatalf("row %d found as %v", row, got)
		}
	}
}

func TestWriteErrorIsReported(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	if _, err := NewBuilder(columns, []catalog.ColumnID{1}).Finish(closed); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Finish gave %v", err)
	}
}

func BenchmarkBuild(b *testing.B) {
	rows := sample(MaxRows, 1e9)
	for b.Loop() {
		builder := NewBuilder(columns, []catalog.ColumnID{1})
		if err := builder.Append(rows); err != nil {
			b.Fatal(err)
		}
		must(builder.Finish(io.Discard))
	}
}

func BenchmarkRead(b *testing.B) {
	s := must(Open(fileName, build(b, sample(2*vector.BlockRows, 1e9), 1)))
	var v vector.Vector
	for b.Loop() {
		if err := s.Read(3, 1, &v); err != nil {
			b.Fatal(err)
		}
	}
}

func TestSortByDigestSeparatesCloseDigests(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 0))
	digests := []int64{0, math.MaxInt64}
	for range 5000 {
		digests = append(digests, 1<<40+r.Int64N(1000))
	}
	want := vector.Sequence(nil, len(digests))
	slices.SortStableFunc(want, func(i, j uint32) int { return cmp.Compare(digests[i], digests[j]) })
	for i, item := range sortByDigest(digests, 0, math.MaxInt64) {
		if uint32(item%MaxRows) != want[i] {
			t.Fatalf("position %d has row %d, want %d", i, item%MaxRows, want[i])
		}
	}
}
