package simtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// This file checks what follows from the rows that judge has accepted.

// sometimes says whether to make a check, of which a share is wanted.
func (s *simulation) sometimes(share float64) bool { return s.luck.Float64() < share }

// verify checks a share of the roll-ups and indexes that a transaction shows.
func (s *simulation) verify(c *client, m model, share float64) {
	live := m.liveSales()
	for _, name := range slices.Sorted(maps.Keys(m.rollups)) {
		if name != "counted" && s.sometimes(share) {
			s.verifyRollup(c.inZone(m.rollups[name].zone), m, name, live)
		}
	}
	for _, index := range saleIndexes {
		if m.definitions["index "+index.name] && s.sometimes(share) {
			s.verifyIndex(c, oneOf(s.luck, index.filters...), live)
		}
	}
}

func (s *simulation) verifyRollup(c *client, m model, name string, live []sale) {
	made := m.rollups[name]
	oldest := made.bucket(made.horizonAt(m.now))
	sales := salesWhere(m.sales(made.round), func(s sale) bool { return !s.isPast(oldest) })
	if name == "shares" {
		isFree := func(s sale) bool { return s.cents == 0 }
		if !slices.ContainsFunc(live, isFree) {
			c.expect(`TABLE shares`, made.rows(slices.DeleteFunc(sales, isFree)))
			return
		}
		c.must(`SAVEPOINT before_failing`)
		if _, err := c.query(`TABLE shares`); !sqlerr.Is(err, sqlerr.DivisionByZero) {
			s.fail("the roll-up shares gives the error %v, although a price is 0", err)
		}
		c.must(`ROLLBACK TO before_failing`)
		return
	}
	c.expect(`TABLE `+name, made.rows(sales))
	if name == "takings" {
		c.expect(readLeaders, leadersOf(sales))
	}
	if s.sometimes(0.25) {
		s.verifyRewrite(c, made.variant(s.luck, m.now.Add(time.Duration(-s.luck.IntN(100))*time.Hour)), live)
	}
}

func (c *client) explains(query, part string) bool {
	return slices.ContainsFunc(c.must(`EXPLAIN `+query), func(line string) bool { return strings.Contains(line, part) })
}

func (s *simulation) verifyRewrite(c *client, q saleQuery, live []sale) {
	if c.inZone(q.zone).explains(q.sql(), "Roll-up:") {
		s.seen[rewrites]++
		want := q.rows(live)
		c.expect(q.sql(), want)
		c.must(`SET enable_rollups = off`)
		c.expect(q.sql(), want)
		c.must(`RESET enable_rollups`)
	}
}

// A saleIndex is an index of the main table, and some conditions that it can serve.
type saleIndex struct {
	name, column string
	filters      []saleFilter
}

var saleIndexes = []saleIndex{
	{"by_cents", "cents", []saleFilter{
		{"cents = 7", func(s sale) bool { return s.cents == 7 }},
		{"cents > 92", func(s sale) bool { return s.cents > 92 }},
	}},
	{"by_buyer", "buyer", []saleFilter{{"buyer = 'p'", func(s sale) bool { return s.buyer == "p" }}}},
	{"by_tags", "tags", []saleFilter{
		{"tags @> '{x,z}'", func(s sale) bool { return slices.Contains(s.tags, "x") && slices.Contains(s.tags, "z") }},
	}},
}

func (s *simulation) verifyIndex(c *client, where saleFilter, live []sale) {
	query := `SELECT ` + saleColumns + ` FROM t WHERE ` + where.sql
	c.inZone("").expect(query, showSales(salesWhere(live, where.holds)))
	if s.sometimes(0.25) && c.explains(`ANALYZE `+query, "index=") {
		s.seen[indexSearches]++
	}
}

func showSales(sales []sale) (rows []string) {
	for _, s := range sales {
		rows = append(rows, s.String())
	}
	return rows
}

// verifySnapshots checks a share of the named snapshots, through queries and through scans.
func (s *simulation) verifySnapshots(c *client, m model, share float64) {
	for _, name := range m.snapshotNames() {
		if !s.sometimes(share) {
			continue
		}
		kept := m.snapshots[name]
		c.must(`SET millrace.snapshot = '` + name + `'; BEGIN`)
		c.inZone("").expect(`SELECT `+saleColumns+` FROM t`, showSales(kept.liveSales()))
		s.verify(c, kept.model, share/3)
		c.must(`COMMIT; RESET millrace.snapshot`)
		if kept.scan != nil {
			s.compare("a scan of the snapshot "+name, kept.scan.finish(c.inZone("")), showSales(kept.liveSales()))
		}
	}
}

// A pausedScan has read the first chunk of each split.
type pausedScan struct {
	rows, tokens []string
	chunkRows    int
}

func (s *simulation) startScan(c *client, snapshot string) *pausedScan {
	scan := &pausedScan{chunkRows: s.keys / 3}
	columns := strings.ReplaceAll(saleColumns, " ", "")
	scan.tokens = c.must(fmt.Sprintf(`SELECT token FROM millrace.start_scan('t', 2, columns => '{%s}', snapshot => '%s')`, columns, snapshot))
	scan.advance(c.inZone(""))
	return scan
}

// advance reads a chunk of each split that has not ended.
func (p *pausedScan) advance(c *client) {
	tokens := p.tokens
	p.tokens, p.rows = nil, slices.Clip(p.rows)
	for _, token := range tokens {
		next := "NULL"
		for _, row := range c.must(fmt.Sprintf(`SELECT * FROM millrace.chunk('%s', %d)`, token, p.chunkRows)) {
			end := strings.LastIndex(row, "|")
			p.rows, next = append(p.rows, row[:end]), row[end+1:]
		}
		if next != "NULL" {
			p.tokens = append(p.tokens, next)
		}
	}
}

// finish returns all the rows, and leaves the scan where it was.
func (p *pausedScan) finish(c *client) []string {
	rest := *p
	for len(rest.tokens) > 0 {
		rest.advance(c)
	}
	return slices.Clone(rest.rows)
}
