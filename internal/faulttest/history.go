// Package faulttest breaks a cluster of real processes and its services while clients use it, and checks what they see.
package faulttest

import (
	"fmt"
	"slices"
	"sync"
)

// A moment orders the events of a history. The first is 1.
type moment int

// A write adds rows with its id to a table.
type write struct {
	id    int
	table string
	key   int // if not zero, it replaces the row of that key
	rows  int

	began   moment
	settled moment // when it was first acknowledged or seen; until then it may take effect at any time, or never
	refused bool
}

// precedes reports whether the write had certainly taken effect before a moment.
func (w *write) precedes(m moment) bool { return w.settled != 0 && w.settled < m }

// A history records writes, and judges each read by them. It is safe for concurrent use.
type history struct {
	mu         sync.Mutex
	clock      moment
	writes     []*write // by id
	reads      int
	violations []string
}

func (h *history) tick() moment {
	h.clock++
	return h.clock
}

// now is called before a read is sent.
func (h *history) now() moment {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tick()
}

// begin is called before a write is sent, and returns its id.
func (h *history) begin(table string, key, rows int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.writes = append(h.writes, &write{id: len(h.writes), table: table, key: key, rows: rows, began: h.tick()})
	return len(h.writes) - 1
}

func (h *history) acknowledge(id int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settle(h.writes[id])
}

func (h *history) settle(w *write) {
	if w.settled == 0 {
		w.settled = h.tick()
	}
}

// refuse notes an error which says that nothing was written.
func (h *history) refuse(id int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.writes[id]
	if w.refused = true; w.settled != 0 {
		h.violate(w, "was refused, but took effect")
	}
}

func (h *history) violate(w *write, format string, args ...any) {
	violation := fmt.Sprintf("write %d to %s ", w.id, w.table) + fmt.Sprintf(format, args...)
	if !slices.Contains(h.violations, violation) {
		h.violations = append(h.violations, violation)
	}
}

// saw judges a read of a whole table, which found so many rows of each write.
func (h *history) saw(table string, began moment, rows map[int]int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reads++
	current := map[int]*write{} // by key
	for id, count := range rows {
		if id < 0 || id >= len(h.writes) || h.writes[id].table != table {
			h.violate(&write{id: id, table: table}, "was never sent")
			continue
		}
		w := h.writes[id]
		switch {
		case w.refused:
			h.violate(w, "was refused, but took effect")
		case count != w.rows:
			h.violate(w, "has %d rows, not %d", count, w.rows)
		case w.key != 0 && current[w.key] != nil:
			h.violate(w, "shares its key with another row")
		}
		current[w.key] = w
		h.settle(w)
	}
	for _, w := range h.writes {
		if _, found := rows[w.id]; found || w.table != table || !w.precedes(began) {
			continue
		}
		if instead := current[w.key]; w.key == 0 || instead == nil || instead.precedes(w.began) {
			h.violate(w, "is missing, though it had been acknowledged or seen")
		}
	}
}

// verdict returns the violations since the last.
func (h *history) verdict() (violations []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	violations, h.violations = h.violations, nil
	return violations
}
