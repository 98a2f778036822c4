package table

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/codec"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Segments often inherit dictionaries, so that each one's starts the next one's. They are then all read with a single
// copy of the longest, and a query does its work on an entry once, rather than once in each segment.

const (
	signedEntries  = 8 // dictionaries that agree in so many are likely to be related
	recentLineages = 8 // of a column, among which a segment's is looked for; relatives lie close together
)

// lineages finds a table's related dictionaries.
type lineages struct {
	mu     sync.Mutex
	recent map[catalog.ColumnID][]*lineage // the last that was asked for is at the end
}

// A lineage is the dictionaries of one column that have the same first entries. Their files keep it alive.
type lineage struct {
	typ       types.Type
	signature uint64
	members   atomic.Int32
	longest   atomic.Pointer[vector.Vector] // nil until a member has joined

	mu       sync.Mutex
	text     []byte   // all entries, back to back
	strings  []string // in memory that the garbage collector does not trace
	outgrown [][]byte // text that readers may still borrow
}

// A membership is one segment's place in a lineage.
type membership struct {
	finding, joining sync.Once
	lineage          *lineage // nil if the dictionary cannot have one
	joined           bool     // the longest starts with it
}

// Heritage returns the dictionaries that a new segment of about so many rows should start with, for the stored columns.
// They are those of the last segment before a part, or of the last of all for nil, and last as long as v's files.
func (v *Version) Heritage(before *Part, rows int) segment.Heritage {
	var last *Part
	for _, p := range v.parts {
		if p == before {
			break
		}
		if p.file != nil {
			last = p
		}
	}
	if last == nil || last.isOutcast() {
		return nil
	}
	heritage := make(segment.Heritage, len(v.stored))
	_ = sqlerr.Guard(func() error { // a damaged segment leaves nothing
		var block vector.Vector
		for i, c := range v.stored {
			if c.Type.Class() != types.StringClass {
				continue
			}
			if err := last.read(c.ID, 0, &block); err != nil {
				return err
			}
			if block.Form == vector.Dict && codec.WorthInheriting(block.Dict, rows) {
				heritage[i] = block.Dict
			}
		}
		return nil
	})
	return heritage
}

// Disinherit keeps the dictionaries of the present segments, which may hold the text of deleted rows, out of all later
// ones. The segments become Outcasts.
func (v *Version) Disinherit() {
	for _, p := range v.parts {
		if p.file != nil {
			p.file.outcast.Store(true)
		}
	}
	v.lineages.mu.Lock()
	defer v.lineages.mu.Unlock()
	clear(v.lineages.recent)
}

func (p *Part) isOutcast() bool { return p.file != nil && p.file.outcast.Load() }

// sharedDictionary returns one that starts with a segment's own, and lasts at least as long.
func (p *Part) sharedDictionary(column catalog.ColumnID, own *vector.Vector) *vector.Vector {
	if p.isOutcast() {
		return own
	}
	known, ok := p.file.memberships.Load(column)
	if !ok {
		known, _ = p.file.memberships.LoadOrStore(column, new(membership))
	}
	m := known.(*membership)
	m.finding.Do(func() { m.lineage = p.lineages.find(column, own) })
	if m.lineage == nil || m.lineage.members.Load() < 2 { // one that is alone is not worth a copy
		return own
	}
	if m.joining.Do(func() { m.joined = m.lineage.join(own) }); !m.joined {
		return own
	}
	if longest := m.lineage.longest.Load(); longest.Len <= 2*own.Len {
		return longest
	}
	return own
}

func (all *lineages) find(column catalog.ColumnID, entries *vector.Vector) *lineage {
	if !codec.Heritable(entries) {
		return nil
	}
	l := &lineage{typ: entries.Type}
	for _, s := range entries.Strings[:min(signedEntries, entries.Len)] {
		l.signature = xxh3.HashStringSeed(s, l.signature)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	recent := all.recent[column]
	if at := slices.IndexFunc(recent, func(other *lineage) bool { return other.signature == l.signature && other.typ == l.typ }); at >= 0 {
		l = recent[at]
		recent = slices.Delete(recent, at, at+1)
	} else if len(recent) == recentLineages {
		recent = slices.Delete(recent, 0, 1)
	}
	if all.recent == nil {
		all.recent = map[catalog.ColumnID][]*lineage{}
	}
	all.recent[column] = append(recent, l)
	l.members.Add(1)
	return l
}

// join reports whether a dictionary agrees with the longest as far as both go, and if so makes that no shorter than it.
func (l *lineage) join(entries *vector.Vector) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	longest := l.longest.Load()
	for i, s := range l.strings[:min(len(l.strings), entries.Len)] {
		if s != entries.Strings[i] || s == "" && longest.IsNull(i) != entries.IsNull(i) {
			return false
		}
	}
	if entries.Len > len(l.strings) {
		l.extend(entries)
	}
	return true
}

// extend writes only past what readers see, and changes l only once it has read all the entries, which may fault.
func (l *lineage) extend(entries *vector.Vector) {
	text, strings, bytes := l.text, l.strings, len(l.text)
	for _, s := range entries.Strings[len(strings):] {
		bytes += len(s)
	}
	if bytes > cap(text) || entries.Len > cap(strings) {
		l.outgrown = append(l.outgrown, text)
		text = make([]byte, 0, bytes+bytes/8+len(text))
		strings = vector.Cast[string](make([]types.Pair, 0, entries.Len+entries.Len/8+len(strings)))
	}
	for _, s := range entries.Strings[len(strings):] {
		text = append(text, s...)
		all := vector.AsString(text)
		strings = append(strings, all[len(all)-len(s):])
	}
	longest := new(vector.Vector)
	vector.SetValues(longest, l.typ, slices.Clip(strings), slices.Clone(entries.Nulls))
	longest.Distinct = entries.Distinct
	l.text, l.strings = text, strings
	l.longest.Store(longest)
}
