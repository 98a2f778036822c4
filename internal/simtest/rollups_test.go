package simtest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/datetime"
)

// This file has the roll-ups of the main table, each part in SQL and again in plain Go.

// A saleTerm gives one cell for a group's rows.
type saleTerm struct {
	sql string
	of  func([]sale) string
}

func centsOf(sales []sale) (ascending []int) {
	for _, s := range sales {
		if s.cents != noCents {
			ascending = append(ascending, s.cents)
		}
	}
	slices.Sort(ascending)
	return ascending
}

func sumOf(values []int) (sum int) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// overCents is an aggregate that is NULL without a value.
func overCents(sql string, of func(ascending []int) any) saleTerm {
	return saleTerm{sql, func(sales []sale) string {
		if cents := centsOf(sales); len(cents) > 0 {
			return fmt.Sprint(of(cents))
		}
		return "NULL"
	}}
}

func countBuyers(sales []sale) string {
	buyers := map[string]bool{}
	for _, s := range sales {
		buyers[s.buyer] = true
	}
	delete(buyers, "")
	return strconv.Itoa(len(buyers))
}

func listBuyers(sales []sale) string {
	counts := map[string]int{}
	for _, s := range sales {
		counts[s.buyer]++
	}
	delete(counts, "")
	var items []string
	for _, buyer := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		items = append(items, fmt.Sprintf(`{"count": %d, "value": %q, "max_count": %[1]d}`, counts[buyer], buyer))
	}
	return showIf(len(items) > 0, "["+strings.Join(items[:min(3, len(items))], ", ")+"]")
}

func salesWhere(sales []sale, holds func(sale) bool) []sale {
	return slices.DeleteFunc(slices.Clone(sales), func(s sale) bool { return !holds(s) })
}

var (
	dearSales = saleFilter{"cents > 40", func(s sale) bool { return s.cents > 40 }}

	byShop = saleTerm{"shop", func(s []sale) string { return showText(s[0].shop) }}
	byTag  = saleTerm{"tag", func(s []sale) string { return s[0].tag }}

	countSales   = saleTerm{"count(*)", func(s []sale) string { return strconv.Itoa(len(s)) }}
	sumCents     = overCents("sum(cents)", func(c []int) any { return sumOf(c) })
	minCents     = overCents("min(cents)", func(c []int) any { return c[0] })
	maxCents     = overCents("max(cents)", func(c []int) any { return c[len(c)-1] })
	anyCheap     = overCents("bool_or(cents < 10)", func(c []int) any { return strconv.FormatBool(c[0] < 10)[:1] })
	sumPrices    = overCents("sum(DISTINCT cents)", func(c []int) any { return sumOf(slices.Compact(c)) })
	exactBuyers  = saleTerm{"count(DISTINCT buyer)", countBuyers}
	dearBuyers   = saleTerm{"count(DISTINCT buyer) FILTER (WHERE cents > 40)", func(s []sale) string { return countBuyers(salesWhere(s, dearSales.holds)) }}
	approxBuyers = saleTerm{"approx_count_distinct(buyer)", countBuyers} // sketches are exact for values so few and so small
	topBuyers    = saleTerm{"approx_top_k(buyer, 3)", listBuyers}
	medianCents  = overCents("approx_percentile(cents, 0.5)", func(c []int) any { return c[(len(c)-1)/2] })
	sumKilos     = saleTerm{"sum(kg)", func(sales []sale) string {
		var sum float64
		for _, s := range sales {
			sum += s.kg
		}
		return showIf(len(sales) > 0, showFloat(sum))
	}}
	sumShares = overCents("sum(100 / cents)", func(cents []int) any {
		var sum int
		for _, c := range cents {
			sum += 100 / c
		}
		return sum
	})
)

// A saleQuery is an aggregate over the table.
type saleQuery struct {
	zone, unit       string // of the time bucket, if there is a unit
	groups, measures []saleTerm
	unnests          bool
	where            []saleFilter
	moreThan         int // rows in a group
}

var saleRollups = map[string]saleQuery{
	"hourly":  {zone: "Europe/Paris", unit: "hour", measures: []saleTerm{countSales, sumCents, maxCents, exactBuyers}},
	"utc":     {unit: "hour", groups: []saleTerm{byShop}, measures: []saleTerm{sumCents, anyCheap, topBuyers}},
	"daily":   {zone: "Europe/Paris", unit: "day", groups: []saleTerm{byShop}, measures: []saleTerm{minCents, maxCents, sumKilos, approxBuyers}},
	"weekly":  {zone: "Europe/Paris", unit: "week", measures: []saleTerm{sumCents, exactBuyers, dearBuyers, medianCents}},
	"monthly": {zone: "Europe/Paris", unit: "month", groups: []saleTerm{byShop}, measures: []saleTerm{sumKilos, approxBuyers}, moreThan: 2},
	"binned":  {unit: "bin", measures: []saleTerm{maxCents}},
	"dear":    {zone: "Europe/Paris", unit: "date", measures: []saleTerm{countSales, minCents, sumPrices}, where: []saleFilter{dearSales}},
	"tagged":  {groups: []saleTerm{byTag, byShop}, measures: []saleTerm{countSales, maxCents, exactBuyers}, unnests: true},
	"shares":  {unit: "day", measures: []saleTerm{countSales, sumShares}}, // fails on a price of 0
	"takings": takingsRollup,
	"whole":   {measures: []saleTerm{countSales, sumCents, minCents, sumKilos, sumPrices, topBuyers}},
}

// These may have a retention of their own.
var lapsingRollups = []string{"takings", "utc", "daily", "weekly", "monthly", "binned", "dear"}

// countedRollup is never dropped.
var countedRollup = saleQuery{groups: []saleTerm{{sql: "id"}}, measures: []saleTerm{countSales}}

var takingsRollup = saleQuery{zone: "Europe/Paris", unit: "day", groups: []saleTerm{byShop}, measures: []saleTerm{countSales, sumCents}}

// readLeaders is a top list, as the manual makes them.
const readLeaders = `SELECT * FROM (
	SELECT date_trunc AS day, shop, rank() OVER (PARTITION BY date_trunc ORDER BY m1::float8 / m0 DESC) AS place
	FROM takings WHERE m1 IS NOT NULL) ranked WHERE place <= 2`

// leadersOf returns its rows.
func leadersOf(sales []sale) (rows []string) {
	groups := slices.DeleteFunc(takingsRollup.group(sales), func(g []sale) bool { return len(centsOf(g)) == 0 })
	day := func(g []sale) string { return showTime(takingsRollup.bucket(g[0].at)) }
	mean := func(g []sale) float64 { return float64(sumOf(centsOf(g))) / float64(len(g)) }
	for _, g := range groups {
		place := 1
		for _, rival := range groups {
			if day(rival) == day(g) && mean(rival) > mean(g) {
				place++
			}
		}
		if place <= 2 {
			rows = append(rows, fmt.Sprintf("%s|%s|%d", day(g), byShop.of(g), place))
		}
	}
	return rows
}

var paris, _ = datetime.SettingZone("Europe/Paris")

func (q saleQuery) location() *time.Location {
	if q.zone == "" {
		return time.UTC
	}
	return paris
}

func (q saleQuery) bucket(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	t = t.In(q.location())
	year, month, day := t.Date()
	switch q.unit {
	case "hour":
		return t.Truncate(time.Hour)
	case "bin":
		return t.Truncate(6 * time.Hour)
	case "week":
		day -= (int(t.Weekday()) + 6) % 7
	case "month":
		day = 1
	case "year":
		month, day = 1, 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}

func (q saleQuery) keys() []saleTerm {
	if q.unit == "" {
		return q.groups
	}
	bucket := saleTerm{"date_trunc('" + q.unit + "', at)", func(s []sale) string { return showTime(q.bucket(s[0].at)) }}
	switch q.unit {
	case "bin":
		bucket.sql = "date_bin('6 hours', at, '2000-01-01 00:00+00')"
	case "date":
		bucket = saleTerm{"at::date", func(s []sale) string { return showIf(!s[0].at.IsZero(), q.bucket(s[0].at).Format(time.DateOnly)) }}
	}
	return append([]saleTerm{bucket}, q.groups...)
}

func (q saleQuery) sql() string {
	var outputs []string
	for _, key := range q.keys() {
		outputs = append(outputs, key.sql)
	}
	for i, measure := range q.measures {
		outputs = append(outputs, fmt.Sprint(measure.sql, " AS m", i))
	}
	sql, clause := "SELECT "+strings.Join(outputs, ", ")+" FROM t", " WHERE "
	if q.unnests {
		sql += ", unnest(tags) tag"
	}
	for _, f := range q.where {
		sql, clause = sql+clause+f.sql, " AND "
	}
	if keys := outputs[:len(q.keys())]; len(keys) > 0 {
		sql += " GROUP BY " + strings.Join(keys, ", ")
	}
	if q.moreThan > 0 {
		sql += fmt.Sprint(" HAVING count(*) > ", q.moreThan)
	}
	return sql
}

func cellsOf(terms []saleTerm, group []sale) string {
	cells := make([]string, len(terms))
	for i, term := range terms {
		cells[i] = term.of(group)
	}
	return strings.Join(cells, "|")
}

func (q saleQuery) group(sales []sale) (groups [][]sale) {
	for _, f := range q.where {
		sales = salesWhere(sales, f.holds)
	}
	keys, places := q.keys(), map[string]int{}
	if len(keys) == 0 {
		groups, places[""] = [][]sale{nil}, 0
	}
	for _, s := range sales {
		tags := []string{""}
		if q.unnests {
			tags = s.tags
		}
		for _, s.tag = range tags {
			key := cellsOf(keys, []sale{s})
			if _, known := places[key]; !known {
				places[key], groups = len(groups), append(groups, nil)
			}
			groups[places[key]] = append(groups[places[key]], s)
		}
	}
	return groups
}

func (q saleQuery) rows(sales []sale) (rows []string) {
	for _, g := range q.group(sales) {
		if q.moreThan == 0 || len(g) > q.moreThan {
			rows = append(rows, cellsOf(slices.Concat(q.keys(), q.measures), g))
		}
	}
	return rows
}

// variant returns a query that a roll-up of q can often answer, and sometimes only seems to.
func (q saleQuery) variant(r *rand.Rand, since time.Time) saleQuery {
	if since = q.bucket(since); q.unit != "" && !since.IsZero() && r.IntN(4) > 0 {
		q.where = append(slices.Clip(q.where), saleFilter{"at >= '" + showTime(since) + "'", func(s sale) bool { return !s.at.Before(since) }})
	}
	if len(q.groups) > 0 && r.IntN(3) == 0 {
		q.where = append(slices.Clip(q.where), saleFilter{"shop <> 'b'", func(s sale) bool { return s.shop != "b" && s.shop != "" }})
	}
	if q.unit != "" {
		q.zone, q.unit = oneOf(r, q.zone, q.zone, q.zone, ""), oneOf(r, q.unit, q.unit, "", "day", "week", "month", "year")
	}
	q.groups, q.measures, q.moreThan = q.groups[:r.IntN(len(q.groups)+1)], q.measures[r.IntN(len(q.measures)):], r.IntN(2)
	return q
}

// A madeRollup is one that exists.
type madeRollup struct {
	saleQuery
	round   int
	days    int       // its retention, or 0
	horizon time.Time // the furthest that its retentions have come
}

// horizonAt returns the time by which a bucket must have ended to be gone.
func (m madeRollup) horizonAt(now time.Time) time.Time {
	if m.days == 0 {
		return m.horizon
	}
	return laterOf(m.horizon, now.In(m.location()).AddDate(0, 0, -m.days))
}
