package simtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func (s *simulation) setUp() {
	key, options := "", "time_column = 'at', changes = '1000 days'"
	if s.keyed {
		key = " PRIMARY KEY"
	}
	if s.versioned {
		options += fmt.Sprintf(", version_column = 'rev', tombstone_ttl = '%v minutes'", markerLife.Minutes())
	}
	if s.ordered {
		options += ", order_by = 'shop, at'"
	}
	s.establish("table t", fmt.Sprintf(createSales, key, options))
	s.establish("table journal", `CREATE TABLE journal (n int, kind text)`)
	s.insist(func() *change { return s.createRollup("counted", countedRollup) })
	for _, name := range slices.Sorted(maps.Keys(saleRollups)) {
		if s.IntN(5) == 0 {
			s.perform(s.createRollup(name, saleRollups[name]))
		}
	}
	s.subscribe()
	s.perform(writing(s.upsert(s.someSales(2 * s.keys))))
	s.perform(s.toggleIndex())
	s.changeOtherTable()
	s.perform(s.alterRetention())
}

// tearDown drops everything, after which no file may hold rows.
func (s *simulation) tearDown() {
	s.note("everything is dropped")
	s.hangUp()
	s.setClock(s.now.AddDate(0, 1, 0)) // by when all snapshots and request ids have expired
	s.camera.sparsity = 1 << 30
	c := s.connect(s.db)
	c.must(`DROP TABLE IF EXISTS t, ` + strings.Join(otherTables, ", ") + ` CASCADE`)
	c.must(`TRUNCATE millrace.rejects`)
	c.must(`VACUUM`)
	c.Close()
	for _, path := range s.listFiles(s.disk, dataDir) {
		if !s.scarred && (strings.HasSuffix(path, ".seg") || strings.HasSuffix(path, ".index")) {
			s.fail("the file %s is left", path)
		}
	}
}

func (s *simulation) step() {
	switch n := s.IntN(64); {
	case n < 7:
		s.setClock(s.now.Add(time.Duration(oneOf(s.Rand, 1, 6, 23, 30, 60)) * time.Hour))
		s.note("the clock moves to %v", s.now)
		s.perform()
	case n < 10:
		s.perform(&change{title: "the background has a while", send: func(*client) error { time.Sleep(retryTime); return nil }})
	case n < 12:
		s.perform(s.alterRetention())
	case n < 14:
		s.alterRollup()
	case n < 18:
		s.toggleRollup()
	case n < 20:
		s.perform(s.toggleIndex(), writing(s.someWrite()))
	case n < 22:
		s.perform(s.alterColumns())
	case n < 28:
		s.maintain(writing(s.someWrite()))
	case n < 33:
		s.transaction()
	case n < 36:
		s.writeSlowly()
	case n < 41:
		s.stream()
	case n < 45:
		s.changeSnapshot()
	case n < 49:
		s.changeOtherTable()
	case n < 51:
		s.shutDown()
	case n < 54:
		s.perform(writing(s.someWrite()), s.addToJournal())
	default:
		s.perform(writing(s.someWrite()))
	}
}

// insist performs changes that can be repeated until one is acknowledged.
func (s *simulation) insist(next func() *change) {
	for acknowledged := false; !acknowledged; {
		c := next()
		s.perform(c)
		acknowledged = c.err == nil
	}
}

// establish runs a statement until its definition is there.
func (s *simulation) establish(definition, sql string) {
	for !s.definitions[definition] {
		s.perform(statement(sql, func(m *model) { m.define(definition, true) }))
	}
}

// someMoment returns a time that is recent, late, near the landmark, at the very edge of the horizon, or NULL.
func (s *simulation) someMoment() time.Time {
	near := func(t time.Time, from, to int, unit time.Duration) time.Time {
		return t.Add(time.Duration(from+s.IntN(to-from+1)) * unit)
	}
	switch n := s.IntN(20); {
	case n == 0:
		return time.Time{}
	case n == 1:
		return near(s.now.Add(-s.retention), -1, 1, time.Second)
	case n < 4:
		return near(s.now, -20, 0, 24*time.Hour)
	case n < 8:
		return near(s.landmark, -4, 4, 30*time.Minute)
	}
	return near(s.now, -12, 4, 6*time.Hour)
}

func (s *simulation) someWrite() saleWrite {
	if h := s.histories[s.IntN(s.ids)]; s.IntN(6) == 0 && h.live != nil && !h.isDue(s.horizon()) {
		return s.move(*h.live)
	}
	return s.write()
}

func (s *simulation) maintain(beside *change) {
	c := statement(oneOf(s.Rand, "CHECKPOINT", "CHECKPOINT", "VACUUM", "VACUUM FULL"), nil)
	if s.perform(c, beside); c.err == nil && s.hasDueRows() {
		s.fail("rows that were due have not expired")
	}
}

// expireDueRows comes before a change of which nothing would tell whether it had found them.
func (s *simulation) expireDueRows() {
	for s.hasDueRows() {
		s.maintain(s.addToJournal())
	}
}

func (s *simulation) shutDown() {
	s.round++
	s.note("the database is closed")
	s.hangUp()
	powerLoss := s.IntN(2) == 0
	if s.IntN(3) == 0 {
		s.setFault()
	}
	faulty, err := s.faulty, s.db.Close()
	if s.mend(); !faulty && !s.scarred {
		s.check(err)
		s.verifyFiles(s.disk, func(string) bool { return false })
	}
	s.restart(powerLoss)
	s.settle(nil)
}

func setRetention(n int, unit string) string {
	if n == 0 {
		return `RESET (retention)`
	}
	return fmt.Sprintf(`SET (retention = '%d %s')`, n, unit)
}

func (s *simulation) alterRetention() *change {
	hours := oneOf(s.Rand, 12, 48, 48, 120, 0)
	return statement(`ALTER TABLE t `+setRetention(hours, "hours"), func(m *model) { m.held, m.retention = m.horizon(), time.Duration(hours)*time.Hour })
}

func (s *simulation) alterColumns() *change {
	switch s.IntN(3) {
	case 0:
		return statement(`ALTER TABLE t ADD IF NOT EXISTS extra int DEFAULT 1`, func(m *model) { m.define("column t.extra", true) })
	case 1:
		return statement(`ALTER TABLE t DROP IF EXISTS extra`, func(m *model) { m.define("column t.extra", false) })
	}
	return statement(`ALTER TABLE t ALTER note TYPE bigint`, nil)
}

func (s *simulation) toggleIndex() *change {
	index := oneOf(s.Rand, saleIndexes...)
	sql, exists := fmt.Sprintf(`CREATE INDEX %s ON t (%s)`, index.name, index.column), s.definitions["index "+index.name]
	if exists {
		sql = `DROP INDEX ` + index.name
	}
	c := statement(sql, func(m *model) { m.define("index "+index.name, !exists) })
	c.builds = !exists
	return c
}

func (s *simulation) alterRollup() {
	name, days := oneOf(s.Rand, lapsingRollups...), oneOf(s.Rand, 1, 3, 6, 0)
	if made, exists := s.rollups[name]; exists {
		made.horizon, made.days = made.horizonAt(s.now), days
		s.perform(statement(`ALTER MATERIALIZED VIEW `+name+` `+setRetention(days, "days"), func(m *model) { m.rollups[name] = made }))
	}
}

func (s *simulation) createRollup(name string, q saleQuery) *change {
	made, options := madeRollup{saleQuery: q, round: s.round + 1}, ""
	if slices.Contains(lapsingRollups, name) && s.IntN(2) == 0 {
		made.days = oneOf(s.Rand, 1, 3)
		options = fmt.Sprintf(` WITH (retention = '%d days')`, made.days)
	}
	sql := `SET LOCAL TimeZone = '` + cmp.Or(q.zone, "UTC") + `'; CREATE MATERIALIZED VIEW IF NOT EXISTS ` + name + options + ` AS ` + q.sql()
	c := statement(sql, func(m *model) { m.rollups[name] = made })
	c.builds = true
	return c
}

func (s *simulation) toggleRollup() {
	name := oneOf(s.Rand, slices.Sorted(maps.Keys(saleRollups))...)
	if _, exists := s.rollups[name]; exists {
		s.perform(statement(`DROP MATERIALIZED VIEW `+name, func(m *model) { delete(m.rollups, name) }), writing(s.someWrite()))
	} else if name != "shares" { // whose build would fail on a price of 0
		s.expireDueRows()
		s.perform(s.createRollup(name, saleRollups[name]), writing(s.someWrite()))
	}
}

func (s *simulation) changeSnapshot() {
	name, hours := oneOf(s.Rand, "red", "blue"), oneOf(s.Rand, 10, 200, 500)
	expires := s.now.Add(time.Duration(hours) * time.Hour)
	switch exists, drop := slices.Contains(s.snapshotNames(), name), s.IntN(2) == 0; {
	case !exists:
		s.expireDueRows()
		kept := &snapshot{model: s.clone(), expires: expires}
		s.perform(statement(fmt.Sprintf(`CALL millrace.create_snapshot('%s', '%d hours')`, name, hours), func(m *model) { m.snapshots[name] = kept }))
		if s.snapshots[name] == kept {
			kept.scan = s.startScan(s.reader, name)
		}
	case drop:
		s.perform(statement(`CALL millrace.drop_snapshot('`+name+`')`, func(m *model) { delete(m.snapshots, name) }))
	default:
		extended := *s.snapshots[name]
		extended.expires = expires
		s.perform(statement(fmt.Sprintf(`CALL millrace.extend_snapshot('%s', '%d hours')`, name, hours), func(m *model) { m.snapshots[name] = &extended }))
	}
}

// transaction writes to two tables, takes some of that back, and reads its own writes.
func (s *simulation) transaction() {
	entry := s.addToJournal()
	c := &change{effect: entry.effect, mayConflict: s.hasDueRows()}
	script := []saleWrite{{sql: `BEGIN`}, {sql: entry.title}}
	for range 1 + s.IntN(4) {
		if w := s.write(); s.IntN(5) == 0 {
			script = append(script, saleWrite{sql: `SAVEPOINT s`}, w, saleWrite{sql: `ROLLBACK TO s`})
		} else {
			script, c.writes = append(script, w), append(c.writes, w)
		}
	}
	for _, w := range script {
		s.note("%s %s", w.sql, w.stdin)
	}
	own := future{model: s.model}.with(c)
	if c.title = oneOf(s.Rand, "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"); c.title == "ROLLBACK" {
		c.writes, c.effect = nil, nil
	}
	c.send = func(writer *client) error {
		for _, w := range script {
			if err := writer.exec(w.sql, w.stdin); err != nil {
				writer.must(`ROLLBACK`)
				return err
			}
		}
		if !c.mayConflict && !s.faulty { // so no row can expire between two of its reads
			zone := writer.zone
			s.verify(writer, s.judge(writer, []future{own}), 1)
			writer.inZone(zone)
		}
		c.began = s.camera.now()
		return writer.exec(c.title, "")
	}
	s.perform(c)
}

// writeSlowly begins or commits a transaction that stays open over other steps.
func (s *simulation) writeSlowly() {
	if slow := s.slowWriter; slow != nil {
		s.slowWriter = nil
		s.perform(&change{title: "the slow transaction commits", writes: []saleWrite{s.slowWrite}, send: func(*client) error {
			defer slow.Close()
			return slow.exec(`COMMIT`, "")
		}})
		return
	}
	s.slowWriter, s.slowWrite = s.connect(s.db), s.upsert(s.slowSales())
	s.note("a slow transaction begins: %s %s", s.slowWrite.sql, s.slowWrite.stdin)
	s.slowWriter.must(`BEGIN`)
	s.check(s.slowWriter.exec(s.slowWrite.sql, s.slowWrite.stdin))
}

// slowSales keeps clear of what a bulk write to an ordered table decides by the horizon before its commit.
func (s *simulation) slowSales() []sale {
	sales := s.someSales(s.someCount())
	if s.ordered {
		sales = slices.DeleteFunc(firstOfEachKey(sales), func(sale sale) bool { return sale.isPast(s.horizon()) })
	}
	return append(sales, sale{id: s.freshID()})
}
