package editor

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A menu is the completions that are on show.
type menu struct {
	start   int // of the text that they replace
	choices []string
	chosen  int // or -1
}

// complete writes as much as all completions share, and shows them. After that it steps through them.
func (e *entry) complete(step int) {
	if m := e.menu; m != nil {
		m.chosen = (max(m.chosen, min(-step, 0)) + step + len(m.choices)) % len(m.choices)
		e.replace(m.start, e.cursor, m.choices[m.chosen])
		return
	}
	start, choices := e.Complete(e.text, e.cursor)
	if len(choices) == 0 {
		return
	}
	shared := choices[0]
	for _, choice := range choices {
		for !strings.HasPrefix(choice, shared) {
			_, size := utf8.DecodeLastRuneInString(shared)
			shared = shared[:len(shared)-size]
		}
	}
	if len(choices) == 1 || len(shared) > e.cursor-start {
		e.replace(start, e.cursor, shared)
	}
	if len(choices) > 1 {
		e.menu = &menu{start, choices, -1}
	}
}

// rows lays out the page of choices that has the chosen one.
func (m *menu) rows(width, height int, escape func(string) string) (rows []string) {
	const gap, reversed, plain = 2, "\x1b[7m", "\x1b[m"
	labels, widest := make([]string, len(m.choices)), 0
	for i, choice := range m.choices {
		labels[i] = clip(escape(strings.TrimSuffix(choice, " ")), width)
		widest = max(widest, uniseg.StringWidth(labels[i]))
	}
	across := (width + gap) / (widest + gap)
	page := across * max(1, height-1)
	first := max(m.chosen, 0) / page * page
	last := min(first+page, len(labels))
	for i := first; i < last; i++ {
		if i%across == 0 {
			rows = append(rows, "")
		} else {
			rows[len(rows)-1] += strings.Repeat(" ", widest+gap-uniseg.StringWidth(labels[i-1]))
		}
		if i == m.chosen {
			rows[len(rows)-1] += reversed + labels[i] + plain
		} else {
			rows[len(rows)-1] += labels[i]
		}
	}
	if last < len(labels) {
		rows = append(rows, clip(fmt.Sprintf("and %d more", len(labels)-last), width))
	}
	return rows
}
