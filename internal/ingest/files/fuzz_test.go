package files

import (
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Packing hides its contents from the fuzzer, so the target packs them too. That must change no row.
func FuzzUnpack(f *testing.F) {
	for _, content := range []string{row(1), `[{"id": 2}]`, "\xff\xfei\x00d\x00\n\x007\x00", gzipped(row(3)), zstded(row(4)), zipped("a.csv", row(5), "b.json", `{"id":6}`)} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		fuzztest.Frugal(t, len(content))
		want, err := loadBytes(t, content)
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		if got, err := loadBytes(t, gzipped(content)); !sqlerr.Is(err, sqlerr.ProgramLimitExceeded) && (err != nil || got != want) {
			t.Fatalf("it has %q, but %q in gzip: %v", want, got, err)
		}
	})
}
