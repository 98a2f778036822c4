package backup

import (
	"reflect"
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/storetest"
)

func FuzzDescriptor(f *testing.F) {
	for _, contents := range []string{
		`{"snapshot": 1781524800000000, "manifests": ["a.manifest", "b.manifest"]}`,
		`{"snapshot": 1, "manifests": ["../a.manifest"]}`, `{"snapshot": 1, "manifests": []}`, `null`,
		`{"snapshot": 9000000000000000000, "manifests": ["a.manifest"]}`,
	} {
		data := descriptorFormat.Wrap([]byte(contents))
		f.Add(data[:len(data)-4])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.Frugal(t, len(data))
		p, err := decodeDescriptor("d", fuzztest.Sealed(data))
		if fuzztest.NoBug(t, err); err != nil {
			return
		}
		if len(p.Manifests) == 0 {
			t.Fatal("a backup has no shard")
		}
		for _, name := range p.Manifests {
			if err := store.CheckName(name); err != nil {
				t.Fatal(err)
			}
		}
		in := Place{Store: storetest.NewMemory()}
		if err := writeDescriptor(t.Context(), in, p); err != nil {
			t.Fatal(err)
		}
		if again, err := Find(t.Context(), in, ""); err != nil || !reflect.DeepEqual(again, p) {
			t.Fatalf("%v came back as %v: %v", p, again, err)
		}
	})
}
