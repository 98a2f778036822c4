package faulttest

import (
	"strings"
	"testing"
)

func TestHistoryFindsEachViolation(t *testing.T) {
	// Each case starts with write 0 acknowledged and write 1 unanswered.
	type rows = map[int]int
	read := func(h *history, found rows) { h.saw("t", h.now(), found) }
	for _, c := range []struct {
		name string
		key  int
		then func(*history)
		want string
	}{
		{"an unanswered write comes late", 0, func(h *history) { read(h, rows{0: 2}); read(h, rows{0: 2, 1: 2}) }, ""},
		{"a read overlaps the answer", 0, func(h *history) { began := h.now(); h.acknowledge(1); h.saw("t", began, rows{0: 2}) }, ""},
		{"lost", 0, func(h *history) { read(h, rows{1: 2}) }, "write 0 to t is missing"},
		{"doubled", 0, func(h *history) { read(h, rows{0: 2, 1: 4}) }, "write 1 to t has 4 rows"},
		{"in part", 0, func(h *history) { read(h, rows{0: 2, 1: 1}) }, "write 1 to t has 1 rows"},
		{"seen and gone", 0, func(h *history) { read(h, rows{0: 2, 1: 2}); read(h, rows{0: 2}) }, "write 1 to t is missing"},
		{"refused and seen", 0, func(h *history) { h.refuse(1); read(h, rows{0: 2, 1: 2}) }, "write 1 to t was refused"},
		{"seen and refused", 0, func(h *history) { read(h, rows{0: 2, 1: 2}); h.refuse(1) }, "write 1 to t was refused"},
		{"invented", 0, func(h *history) { read(h, rows{0: 2, 7: 2}) }, "write 7 to t was never sent"},
		{"replaced", 1, func(h *history) { read(h, rows{0: 2}); read(h, rows{1: 2}) }, ""},
		{"an unanswered upsert overtakes", 1, func(h *history) { h.acknowledge(h.begin("t", 1, 2)); read(h, rows{1: 2}) }, ""},
		{"an upsert is lost", 1, func(h *history) { h.acknowledge(1); read(h, rows{0: 2}) }, "write 1 to t is missing"},
		{"a key is lost", 1, func(h *history) { read(h, rows{}) }, "write 0 to t is missing"},
		{"a key has two rows", 1, func(h *history) { read(h, rows{0: 2, 1: 2}) }, "shares its key"},
		{"an upsert comes twice", 1, func(h *history) {
			read(h, rows{1: 2})
			h.acknowledge(h.begin("t", 1, 2))
			read(h, rows{1: 2})
		}, "write 2 to t is missing"},
	} {
		h := new(history)
		h.acknowledge(h.begin("t", c.key, 2))
		h.begin("t", c.key, 2)
		c.then(h)
		if got := strings.Join(h.verdict(), "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: the verdict is %q, want %q", c.name, got, c.want)
		}
	}
}
