package segment

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

// The blocks are trusted once they match their checksums, so this changes only the footer that points to them.
func FuzzFooter(f *testing.F) {
	sound := build(f, sample(100, 50), 1)
	end := len(sound) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(sound[end:]))
	f.Add(sound[start:end])
	f.Fuzz(func(t *testing.T, footer []byte) {
		fuzztest.Frugal(t, len(footer))
		tail := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(slices.Clip(footer), uint32(len(footer))), version)
		data := slices.Concat(sound[:start], fuzztest.Sealed(tail), []byte(magic))
		s, err := Open(fileName, data)
		if err == nil {
			err = s.Verify()
			outline := must(s.Outline())
			for _, c := range outline.Columns() {
				_, _, failure := outline.ReadBounds(c.ID, func(offset, length int64) ([]byte, error) { return data[offset:][:length], nil })
				fuzztest.NoBug(t, failure)
			}
		}
		if err != nil && !isDamage(err) {
			t.Fatal(err)
		}
	})
}
