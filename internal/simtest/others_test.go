package simtest

import (
	"fmt"
	"maps"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
)

// This file changes the other tables: a journal without a key, and two that come and go together with their rows.

func (s *simulation) changeOtherTable() {
	switch n := s.IntN(4); {
	case n == 0 && s.opts.Shards == 1: // with more, a request can reach only some, and is then not to be repeated
		s.copyOnce()
	case n < 2 && s.definitions["table copied"]:
		s.perform(dropOther("copied"))
	case n < 2:
		s.perform(statement(`CREATE TABLE copied AS TABLE journal`, func(m *model) {
			m.define("table copied", true)
			for row := range maps.Clone(m.otherRows) {
				if values, ok := strings.CutPrefix(row, "journal|"); ok {
					m.otherRows["copied|"+values] = true
				}
			}
		}))
	case s.definitions["column loaded.more"]:
		s.perform(dropOther("loaded"))
	default:
		s.perform(s.load())
	}
}

// newRows returns a few lines of CSV that no table has, each with a number and then the given fields.
func (s *simulation) newRows(fields string) (lines []string) {
	for range 1 + s.IntN(7) {
		s.serial++
		lines = append(lines, fmt.Sprint(s.serial, ",", fields))
	}
	return lines
}

func (m *model) addRows(table string, lines []string) {
	for _, line := range lines {
		m.otherRows[table+"|"+strings.ReplaceAll(line, ",", "|")] = true
	}
}

func (s *simulation) addToJournal() *change {
	lines := s.newRows("1")
	return statement(`INSERT INTO journal VALUES (`+strings.Join(lines, "), (")+`)`, func(m *model) { m.addRows("journal", lines) })
}

// copyOnce sends a request until it has been acknowledged twice.
func (s *simulation) copyOnce() {
	lines := s.newRows("once")
	sql := fmt.Sprintf(`COPY journal FROM STDIN (FORMAT csv, request_id 'request %d')`, s.serial)
	for range 2 {
		s.insist(func() *change {
			send := func(c *client) error { return c.exec(sql, strings.Join(lines, "\n")) }
			return &change{title: sql, send: send, effect: func(m *model) { m.addRows("journal", lines) }}
		})
	}
}

// load creates its table or adds a column to it, and rejects a row.
func (s *simulation) load() *change {
	definition, how, header, fields := "table loaded", []ingest.Setting{{Name: "create", Value: "true"}, {Name: "key", Value: "id"}}, "id,kind", "first"
	if s.definitions[definition] {
		definition, how, header, fields = "column loaded.more", []ingest.Setting{{Name: "evolve", Value: "true"}}, "id,kind,more", "second,yet"
	}
	lines := s.newRows(fields)
	keyless := fmt.Sprint(",", fields, s.serial)
	data := header + "\n" + strings.Join(lines, "\n") + "\n" + keyless + "\n"
	return &change{
		title: "a load makes the " + definition + ": " + data,
		send: func(c *client) error {
			settings := append(how, ingest.Setting{Name: "format", Value: "csv"}, ingest.Setting{Name: "header", Value: "true"}, ingest.Setting{Name: "on_error", Value: "ignore"})
			_, err := c.Load(s.t.Context(), engine.Load{Table: "loaded", Paths: []string{"-"}, Settings: settings, Stdin: strings.NewReader(data)})
			return err
		},
		effect: func(m *model) {
			m.define(definition, true)
			m.addRows("loaded", lines)
			m.otherRows["rejects|"+keyless] = true
		},
	}
}

func dropOther(table string) *change {
	return statement(`DROP TABLE `+table, func(m *model) {
		m.define("table "+table, false)
		m.define("column "+table+".more", false)
		maps.DeleteFunc(m.otherRows, func(row string, _ bool) bool { return strings.HasPrefix(row, table+"|") })
	})
}
