package simtest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file models the main table, t, and makes the writes to it.

const (
	saleColumns = `id, rev, at, shop, cents, kg, buyer, tags, note`
	saleWidth   = 9
	createSales = `CREATE TABLE IF NOT EXISTS t (id int%s, rev int, at timestamptz, shop text, cents int, kg float8, buyer text, tags text[], note int) WITH (%s)`
)

var saleColumnNames = strings.Split(saleColumns, ", ")

// A sale is one row. The zero time, "" and noCents are NULL.
type sale struct {
	id, rev     int
	at          time.Time
	shop, buyer string
	cents, note int
	kg          float64 // in quarters, so that a sum is the same in any order; or infinite, which no subtraction undoes
	tags        []string
	tag         string // after unnest
}

const noCents = math.MinInt

func showText(s string) string { return cmp.Or(s, "NULL") }

func showIf(known bool, value any) string {
	if !known {
		return "NULL"
	}
	return fmt.Sprint(value)
}

func showFloat(f float64) string {
	return strings.Replace(strconv.FormatFloat(f, 'f', -1, 64), "+Inf", "Infinity", 1)
}

func showTime(t time.Time) string { return showIf(!t.IsZero(), t.Format("2006-01-02 15:04:05-07")) }

func (s sale) cells() []string {
	return []string{strconv.Itoa(s.id), strconv.Itoa(s.rev), showTime(s.at), showText(s.shop), showIf(s.cents != noCents, strconv.Itoa(s.cents)),
		showFloat(s.kg), showText(s.buyer), "{" + strings.Join(s.tags, ",") + "}", strconv.Itoa(s.note)}
}

func (s sale) String() string { return strings.Join(s.cells(), "|") }

func (s sale) isPast(horizon time.Time) bool { return !s.at.IsZero() && s.at.Before(horizon) }

// A keyHistory is the row that a key has, and those of its rows that have expired, which roll-ups go on counting.
type keyHistory struct {
	live    *sale
	expired []expiredSale
	marker  deleteMarker
}

// A deleteMarker stops the writes of lower versions for a time.
type deleteMarker struct {
	rev   int
	until time.Time
}

// markerLife ends between two steps of the clock.
const markerLife = 100*time.Hour + 30*time.Minute

// A commitTime is the clock and the table's horizon as a write finds them.
type commitTime struct{ now, horizon time.Time }

func (h keyHistory) outranks(rev int, at commitTime) bool {
	return h.live != nil && rev < h.live.rev || at.now.Before(h.marker.until) && rev < h.marker.rev
}

type expiredSale struct {
	sale
	round int // roll-ups that are made later do not know it
}

func (h keyHistory) isDue(horizon time.Time) bool { return h.live != nil && h.live.isPast(horizon) }

func (h keyHistory) expire(round int) keyHistory {
	return keyHistory{expired: append(slices.Clip(h.expired), expiredSale{*h.live, round}), marker: h.marker}
}

func (h keyHistory) store(s sale, horizon time.Time) keyHistory {
	if !s.isPast(horizon) {
		h.live = &s
	}
	return h
}

// String gives the live row, and how many rows a roll-up counts.
func (h keyHistory) String() string {
	if h.live == nil {
		return describeKey("", showIf(len(h.expired) > 0, len(h.expired)))
	}
	return describeKey(h.live.String(), strconv.Itoa(len(h.expired)+1))
}

func describeKey(row, counted string) string { return "(" + row + ") counted " + counted }

// A saleWrite is a statement, and what it does to each key.
type saleWrite struct {
	sql, stdin string
	truncates  bool
	apply      func(id int, h keyHistory, at commitTime) keyHistory
}

var truncateSales = saleWrite{sql: `TRUNCATE t`, truncates: true, apply: func(int, keyHistory, commitTime) keyHistory { return keyHistory{} }}

// A saleWriter makes random writes.
type saleWriter struct {
	*rand.Rand
	keyed, versioned bool
	keys             int // upserts choose among so many
	ids              int // are or may be in use
	moment           func() time.Time
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (w *saleWriter) freshID() int {
	w.ids++
	return w.ids - 1
}

func (w *saleWriter) someCount() int { return 1 + w.IntN(oneOf(w.Rand, 2, 8, w.keys)) }

func (w *saleWriter) someSales(n int) []sale {
	sales := make([]sale, n)
	for i := range sales {
		s := sale{
			id: w.IntN(w.keys), rev: w.IntN(4), at: w.moment(), shop: oneOf(w.Rand, "a", "a", "b", "c", ""),
			cents: 1 + w.IntN(99), kg: float64(w.IntN(80)-20) / 4, buyer: oneOf(w.Rand, "p", "q", "r", "s", "t", "u", ""),
		}
		if !w.keyed {
			s.id = w.freshID()
		}
		switch rare := w.IntN(2 * w.keys); {
		case rare == 0:
			s.cents = 0
		case rare%20 == 1:
			s.kg = math.Inf(1)
		case rare%10 == 2:
			s.cents = noCents
		}
		for range w.IntN(4) {
			s.tags = append(s.tags, oneOf(w.Rand, "x", "y", "z"))
		}
		sales[i] = s
	}
	return sales
}

func insertSales(sales []sale) string {
	rows := make([]string, len(sales))
	for i, s := range sales {
		rows[i] = strings.ReplaceAll("('"+strings.Join(s.cells(), "', '")+"')", "'NULL'", "NULL")
	}
	return `INSERT INTO t VALUES ` + strings.Join(rows, ", ")
}

func (w *saleWriter) write() saleWrite {
	switch n := w.IntN(40); {
	case n == 0:
		return truncateSales
	case n < 7:
		return w.delete()
	case n < 16:
		return w.update()
	case n < 20 && w.keyed:
		return w.onConflict()
	}
	return w.upsert(w.someSales(w.someCount()))
}

func (w *saleWriter) upsert(sales []sale) saleWrite {
	byID := map[int][]sale{}
	for _, s := range sales {
		byID[s.id] = append(byID[s.id], s)
	}
	write := saleWrite{sql: insertSales(sales), apply: func(id int, h keyHistory, at commitTime) keyHistory {
		for _, s := range byID[id] {
			h = w.offer(h, s, at)
		}
		return h
	}}
	if len(sales) > 100 || w.IntN(3) == 0 {
		var lines strings.Builder
		for _, s := range sales {
			lines.WriteString(strings.Join(s.cells(), "\t") + "\n")
		}
		write.sql, write.stdin = `COPY t (`+saleColumns+`) FROM STDIN (NULL 'NULL')`, lines.String()
	}
	return write
}

// offer stores a row unless it is stale.
func (w *saleWriter) offer(h keyHistory, s sale, at commitTime) keyHistory {
	if w.versioned && h.outranks(s.rev, at) {
		return h
	}
	return h.store(s, at.horizon)
}

func firstOfEachKey(sales []sale) []sale {
	seen := map[int]bool{}
	return slices.DeleteFunc(sales, func(s sale) bool {
		repeated := seen[s.id]
		seen[s.id] = true
		return repeated
	})
}

func (w *saleWriter) onConflict() saleWrite {
	sales, byID := firstOfEachKey(w.someSales(w.someCount())), map[int]sale{}
	for _, s := range sales {
		byID[s.id] = s
	}
	return saleWrite{
		sql: insertSales(sales) + ` ON CONFLICT (id) DO UPDATE SET cents = excluded.cents, buyer = excluded.buyer`,
		apply: func(id int, h keyHistory, at commitTime) keyHistory {
			s, proposed := byID[id]
			if !proposed {
				return h
			}
			if h.live != nil {
				stored := *h.live
				stored.cents, stored.buyer = s.cents, s.buyer
				s = stored
			}
			return w.offer(h, s, at)
		},
	}
}

// A saleFilter is a condition, in SQL and in Go.
type saleFilter struct {
	sql   string
	holds func(sale) bool
}

func (w *saleWriter) filter() saleFilter {
	every, cents, shop := oneOf(w.Rand, 2, 5, w.keys), 60+w.IntN(40), oneOf(w.Rand, "a", "b", "c")
	rest := w.IntN(every)
	byID := saleFilter{fmt.Sprintf("id %% %d = %d", every, rest), func(s sale) bool { return s.id%every == rest }}
	return oneOf(w.Rand, byID, byID,
		saleFilter{fmt.Sprintf("cents > %d OR cents = 0", cents), func(s sale) bool { return s.cents > cents || s.cents == 0 }},
		saleFilter{"shop = '" + shop + "'", func(s sale) bool { return s.shop == shop }})
}

func (w *saleWriter) delete() saleWrite {
	where := w.filter()
	return saleWrite{sql: `DELETE FROM t WHERE ` + where.sql, apply: func(_ int, h keyHistory, _ commitTime) keyHistory {
		if h.live != nil && where.holds(*h.live) {
			h.live = nil
		}
		return h
	}}
}

func (w *saleWriter) update() saleWrite {
	type assignment struct {
		sql string
		do  func(*sale)
	}
	where, moved := w.filter(), w.moment()
	set := oneOf(w.Rand,
		assignment{"note = note + 1", func(s *sale) { s.note++ }},
		assignment{"shop = 'b', rev = 0", func(s *sale) { s.shop, s.rev = "b", 0 }},
		assignment{"cents = 7", func(s *sale) { s.cents = 7 }},
		assignment{"kg = 0.25, buyer = NULL", func(s *sale) { s.kg, s.buyer = 0.25, "" }},
		assignment{"tags = '{y,y}'", func(s *sale) { s.tags = []string{"y", "y"} }},
		assignment{"at = " + showIf(!moved.IsZero(), "'"+showTime(moved)+"'"), func(s *sale) { s.at = moved }})
	return saleWrite{sql: `UPDATE t SET ` + set.sql + ` WHERE ` + where.sql, apply: func(_ int, h keyHistory, at commitTime) keyHistory {
		if h.live == nil || !where.holds(*h.live) {
			return h
		}
		s := *h.live
		set.do(&s)
		return h.store(s, at.horizon)
	}}
}

// move gives another key to a row that is not about to expire.
func (w *saleWriter) move(from sale) saleWrite {
	to := from
	to.id = w.freshID()
	return saleWrite{sql: fmt.Sprintf(`UPDATE t SET id = %d WHERE id = %d`, to.id, from.id), apply: func(id int, h keyHistory, _ commitTime) keyHistory {
		switch id {
		case from.id:
			h.live = nil
		case to.id:
			h.live = &to
		}
		return h
	}}
}
