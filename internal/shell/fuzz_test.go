package shell

import (
	"testing"

	"github.com/millrace-db/millrace/internal/fuzztest"
)

func FuzzUnfinishedText(f *testing.F) {
	f.Add(`select k.c, E'\'' from "Order Lines" o join shop.clerks as k /* $a$ */ on (`, uint8(10))
	f.Add("copy orders (id) from stdin", uint8(13))
	tables := &Catalog{relations: []relation{{"public", "Order Lines", true, []string{"id"}}, {"shop", "clerks", false, []string{"city"}}}}
	f.Fuzz(func(t *testing.T, text string, at uint8) {
		cursor := min(int(at), len(text))
		if start, _ := tables.Complete(text, cursor); start < 0 || start > cursor {
			t.Fatalf("the word before %d starts at %d", cursor, start)
		}
		TakesData(text)
		_, err := parsePattern(text)
		fuzztest.NoBug(t, err)
	})
}
