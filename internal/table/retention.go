package table

import (
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A table's horizon at some moment follows from its retention, but is never before the one that it has reached.
// Writes before the horizon are skipped at once, and Expire removes the rows that it has overtaken.

// Compaction keeps apart so many ages within a table's retention. Expired rows take space until their segment's newest
// row has expired too, which is about one such share longer.
const agesPerRetention = 8

// Reached returns the horizon that the table can no longer go back behind, or types.NegInfinity.
func (v *Version) Reached() int64 { return v.reached }

// Horizon returns the time before which a write is skipped at a given moment, or types.NegInfinity.
func (v *Version) Horizon(now int64) int64 { return v.horizon(v.reached, now) }

// HoldHorizon keeps the horizon from ever going back behind where it is now.
func (t *Table) HoldHorizon(now int64) { t.reached, t.version = t.horizon(t.reached, now), nil }

// FreeHorizon lets the horizon follow from the retention alone.
func (t *Table) FreeHorizon() { t.reached, t.version = types.NegInfinity, nil }

func (l *layout) horizon(reached, now int64) int64 { return max(reached, l.def.Retention.Horizon(now)) }

// asTime returns the lowest value of the time column that is not past a horizon. A date lasts until its day ends.
func (l *layout) asTime(horizon int64) int64 {
	if l.byID[l.def.TimeColumn].Type.Kind == types.Date {
		return datetime.DateOf(horizon)
	}
	return horizon
}

// timeLimit returns the limit of a table with a time column.
func (l *layout) timeLimit(reached, now int64) limit {
	if l.def.TimeColumn == 0 {
		return noLimit
	}
	return limit{l.def.TimeColumn, l.asTime(l.horizon(reached, now))}
}

// maySkip reports whether an edit can leave a key that it names as it was.
func (l *layout) maySkip(e Edit) bool {
	return l.guards(e) || l.def.TimeColumn != 0 && !e.Delete && !l.appends(e)
}

// expiredIn returns the upserts that bring a time past the limit, or nil.
func (l *layout) expiredIn(m Mutations, lim limit) (expired vector.Bitmap) {
	if lim.isNone() {
		return nil
	}
	var flat vector.Vector
	at := slices.Index(l.storedIDs, lim.column)
	times := m.Rows.Cols[at].Flat(&flat)
	for i, time := range times.Ints {
		if time >= lim.lowest || isSet(times.Nulls, i) || isSet(m.Deletes, i) || m.Absent != nil && isSet(m.Absent[at], i) {
			continue
		}
		if expired == nil {
			expired = expired.Cleared(m.Rows.Len)
		}
		expired.Set(i)
	}
	return expired
}

// withoutExpired returns the mutations that are not past the limit, and how many are.
func (l *layout) withoutExpired(m Mutations, lim limit) (Mutations, int64) {
	rows := l.expiredIn(m, lim)
	if rows == nil {
		return m, 0
	}
	var kept vector.Selection
	rows.Invert(m.Rows.Len)
	kept.Set(rows)
	return m.Gather(kept.Rows()), int64(m.Rows.Len - kept.Count)
}

// skipExpired deletes the rows of a new segment that are past the limit, before they can replace any.
func (t *Table) skipExpired(p *Part, lim limit) (skipped int64, err error) {
	err = p.eachPast(lim, func(rows []uint32) error {
		for _, row := range rows {
			t.remove(locate(p.slot, row))
		}
		skipped += int64(len(rows))
		return nil
	})
	return skipped, err
}

// bringsExpired reports whether an edit has a row that is past the limit.
func (l *layout) bringsExpired(e Edit, lim limit) bool {
	if e.Delete || lim.isNone() {
		return false
	}
	for _, file := range e.Files {
		if p := (&Part{layout: l, file: file, rows: file.Rows}); p.hasPast(lim) {
			return true
		}
	}
	if e.Batch == nil {
		return false
	}
	m, err := l.mutationsOf(e)
	return err == nil && l.expiredIn(m, lim) != nil
}

// These stand where a segment's age would.
const (
	timeless = math.MaxInt64 // it will never expire, or its table has no retention
	spent    = math.MinInt64 // it has no live row
)

// An age says when a segment can be dropped whole. Only segments of one period merge.
type age struct {
	period   int64
	expiring bool // the horizon is passing through it, so a rewrite would soon be wasted
}

func (v *Version) ageOf(p *Part) age {
	length := v.def.Retention.Roughly()
	if length == 0 || p.file == nil {
		return age{period: timeless}
	}
	if p.LiveRows() == 0 {
		return age{period: spent}
	}
	if !p.file.knowsBounds(v.def.TimeColumn) { // until the next seal has read them, since callers cannot wait for a fetch
		return age{period: timeless, expiring: true}
	}
	newest := p.newestTime()
	if !datetime.IsFinite(newest) {
		return age{period: timeless}
	}
	width := max(1, v.asTime(length/agesPerRetention))
	reached := v.asTime(v.reached)
	return age{period: newest / width, expiring: reached <= newest && newest-width < reached}
}

// newestTime returns a segment's upper bound on the time column, or types.NegInfinity if it has none.
func (p *Part) newestTime() int64 {
	newest := types.NegInfinity
	_ = sqlerr.Guard(func() error { // whoever rewrites the segment meets the damage too
		_, highest, err := p.Bounds(p.def.TimeColumn)
		for b := range p.blocks() {
			if bound := rankAt(highest, b); err == nil && bound.known {
				newest = max(newest, bound.value)
			}
		}
		return err
	})
	return newest
}
