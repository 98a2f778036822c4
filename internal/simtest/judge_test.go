package simtest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A sight is what a session sees of the things that changes change.
type sight struct {
	definitions []string
	rows        map[int]string // of the main table
	counts      map[int]string // by the roll-up "counted", which alone tells a row that was deleted from one that has expired
	otherRows   map[string]int
}

// The other tables. A row of each is told from all others by its first column.
var otherTables = []string{"journal", "loaded", "copied"}

// definitions returns one for each table, roll-up, index, subscription and snapshot, and one for a table's retention.
func (c *client) definitions() []string {
	all := c.must(`SELECT 'table', table_name, options FROM millrace.tables WHERE schema_name = 'public'
		UNION ALL SELECT 'rollup', rollup_name, retention FROM millrace.rollups
		UNION ALL SELECT 'index', index_name, NULL FROM millrace.indexes
		UNION ALL SELECT 'subscription', name, NULL FROM millrace.subscriptions
		UNION ALL SELECT 'snapshot', name, expires_at::text FROM millrace.snapshots`)
	for i, row := range all {
		if table, ok := strings.CutPrefix(row, "table|"); ok {
			name, options, _ := strings.Cut(table, "|")
			if _, retention, ok := strings.Cut(options, "retention = '"); ok {
				all = append(all, "retention "+retention[:strings.Index(retention, "'")])
			}
			row = "table " + name
		}
		all[i] = strings.ReplaceAll(strings.TrimSuffix(row, "|NULL"), "|", " ")
	}
	return all
}

func (c *client) look() sight {
	seen := sight{definitions: c.inZone("").definitions(), rows: map[int]string{}, counts: map[int]string{}, otherRows: map[string]int{}}
	has := func(definition string) bool { return slices.Contains(seen.definitions, definition) }
	byID := func(query string, note func(id int, rest []string)) {
		for _, row := range c.must(query) {
			cells := strings.Split(row, "|")
			id, _ := strconv.Atoi(cells[0])
			note(id, cells)
		}
	}
	if has("rollup counted") {
		byID(`TABLE counted`, func(id int, cells []string) { seen.counts[id] += cells[1] })
		byID(`TABLE t`, func(id int, cells []string) {
			if len(cells) > saleWidth && cells[saleWidth] == "1" { // the default of the column "extra"
				cells = cells[:saleWidth]
			}
			seen.rows[id] += strings.Join(cells, "|")
		})
		seen.noteColumns("t", c, saleWidth)
	}
	for _, table := range otherTables {
		if has("table " + table) {
			for _, row := range c.must(`TABLE ` + table) {
				seen.otherRows[table+"|"+strings.TrimSuffix(row, "|NULL")]++
			}
			seen.noteColumns(table, c, 2)
		}
	}
	for _, row := range c.must(`SELECT 'rejects', raw FROM millrace.rejects`) {
		seen.otherRows[strings.TrimSpace(row)]++
	}
	slices.Sort(seen.definitions)
	return seen
}

// noteColumns adds those that the table which was last read has gained.
func (seen *sight) noteColumns(table string, c *client, original int) {
	for _, column := range c.columns[original:] {
		seen.definitions = append(seen.definitions, "column "+table+"."+column.Name)
	}
}

// A fact is a part of a sight. It returns how a future differs from it, or "".
type fact func(future) string

// judge returns the model that a session shows, which must be that of one of the futures.
//
// With several shards a crash can leave a commit on only some, so there each shard may show another future. Where a row
// without a key went is not known, so each counts as a shard of its own.
func (s *simulation) judge(c *client, futures []future) model {
	s.t.Helper()
	seen, histories := c.look(), map[int]keyHistory{}
	units := map[string][]fact{}
	add := func(unit string, f fact) {
		if s.opts.Shards == 1 {
			unit = ""
		}
		units[unit] = append(units[unit], f)
	}
	add("", func(f future) string {
		if want := f.allDefinitions(); !slices.Equal(seen.definitions, want) {
			return fmt.Sprintf("the definitions are %q, want %q", seen.definitions, want)
		}
		return ""
	})
	otherRows := maps.Clone(seen.otherRows)
	for _, f := range futures {
		for row := range f.otherRows {
			otherRows[row] = seen.otherRows[row]
		}
	}
	for row, times := range otherRows {
		add(row, func(f future) string {
			if times > 1 || f.otherRows[row] != (times == 1) {
				return fmt.Sprintf("the row %s is there %d times", row, times)
			}
			return ""
		})
	}
	for id := range s.ids {
		got := describeKey(seen.rows[id], showText(seen.counts[id]))
		add(s.unitOf(id), func(f future) string {
			possible := f.outcomes(id)
			i := slices.IndexFunc(possible, func(h keyHistory) bool { return h.String() == got })
			if i < 0 {
				return fmt.Sprintf("key %d is %s, want one of %v; it was %v", id, got, possible, f.histories[id])
			}
			histories[id] = possible[i]
			return ""
		})
	}

	var shown model
	for unit, facts := range units {
		if i := s.choose(futures, facts); unit == "" {
			shown = futures[i].clone()
			s.countDoubt(futures, i)
		}
	}
	shown.histories, shown.otherRows = histories, map[string]bool{}
	for row := range seen.otherRows {
		shown.otherRows[row] = true
	}
	return shown
}

// choose returns the place of the first future of which all the facts hold.
func (s *simulation) choose(futures []future, facts []fact) int {
	s.t.Helper()
	var differences []string
	for i, f := range futures {
		difference := ""
		if !slices.ContainsFunc(facts, func(differs fact) bool { difference = differs(f); return difference != "" }) {
			return i
		}
		differences = append(differences, difference)
	}
	s.fail("%s", strings.Join(differences, "\nor else, with a change that is in doubt: "))
	return -1
}

func (s *simulation) countDoubt(futures []future, chosen int) {
	if chosen > 0 {
		s.seen[keptInDoubt]++
	} else if len(futures) > 1 {
		s.seen[lostInDoubt]++
	}
}

func (s *simulation) unitOf(id int) string {
	if !s.keyed {
		return "row " + strconv.Itoa(id)
	}
	shard, _ := bits.Mul64(xxh3.Hash(binary.LittleEndian.AppendUint64(nil, uint64(id))), uint64(s.opts.Shards))
	return "shard " + strconv.FormatUint(shard, 10)
}
