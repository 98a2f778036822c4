package json

import (
	"encoding/binary"
	"strings"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Cells are one field's values in a run of rows, still as text. Strings are unescaped, and others as written.
type Cells struct {
	Kinds []Kind
	Texts []string // arbitrary where the kind is absent
}

// Reset makes c so many absent cells.
func (c *Cells) Reset(rows int) {
	c.Kinds, c.Texts = vector.Resize(c.Kinds, rows), vector.Resize(c.Texts, rows)
	clear(c.Kinds)
}

// A Field says what becomes of the values under a key. With the zero Field they are passed over.
type Field struct {
	Cells *Cells
	// Members, if set, has a value that is an object taken apart too. It is asked when a key is first met.
	Members func(name string) Field
	// Visit, if set, is told of each value, in the form of a cell.
	Visit func(k Kind, text string)
}

// A scope is the keys of the objects that lie in one place.
type scope struct {
	// place says where the values of a key go. Keys may share cells, but not within one record.
	place   func(name string) Field
	keys    map[string]*key
	opening key // what comes before an object's first key
}

// A key is one that a splitter has met.
type key struct {
	Field
	name         string
	outer, inner *scope
	serial       int  // of the last object that had it
	noted        bool // as a stranger

	// Objects tend to repeat their keys, order and spacing. gap is the text that last led from the end of
	// this key's value to the start of next's, so one comparison replaces scanning and looking up a key.
	next *key
	gap  []byte
	// quick lets repeats read next's value. words is the gap as it compares it, with masks for its bytes.
	quick        bool
	words, masks [quickGap / 8]uint64
	into         *Cells // next's
}

const (
	longestGap = 256
	quickGap   = 32
)

func (k *key) predict(next *key, gap string, quick bool) {
	k.next, k.gap, k.into, k.quick = next, append(k.gap[:0], gap...), next.Cells, quick && len(gap) <= quickGap
	if k.quick {
		var padded [quickGap]byte
		copy(padded[:], gap)
		for w := range k.words {
			k.words[w], k.masks[w] = binary.LittleEndian.Uint64(padded[8*w:]), 1<<(8*max(0, len(gap)-8*w))-1
		}
	}
}

// A fault is why a row cannot be loaded.
type fault struct {
	column string
	err    *sqlerr.Error
}

// A stranger is the first row that has a key whose values are not wanted.
type stranger struct {
	*key
	row int
}

// A splitter takes objects apart, one a row, into the cells of their fields. It knows nothing of files,
// and borrows the objects' text until reset. It is for one goroutine.
type splitter struct {
	scanner
	scope // of the records
	// endless is set for a stream, which has room for more keys and no use for strangers.
	endless bool
	// whole, if set, is the one key, and its value is the whole record.
	whole string

	rows, capacity int
	faults         []fault // one for each row
	strangers      []stranger
	fault          fault // of the row being filled

	keyCount    int // in all scopes
	keyBytes    int // of their names
	placed      []*Cells
	surplus     key // stands for those past the limit
	serial      int
	tooManyKeys bool
}

// reset makes room for a new run of rows.
func (s *splitter) reset(capacity int) {
	s.rows, s.capacity, s.arena = 0, capacity, s.arena[:0]
	s.faults, s.strangers = s.faults[:0], s.strangers[:0]
	for _, c := range s.placed {
		c.Reset(capacity)
	}
}

// endRow follows split. A row with a fault keeps its place, but nothing of what was read.
func (s *splitter) endRow() {
	if s.fault.err != nil {
		s.rollBack()
	}
	s.rows, s.faults = s.rows+1, append(s.faults, s.fault)
}

// rollBack undoes split.
func (s *splitter) rollBack() {
	for _, c := range s.placed {
		c.Kinds[s.rows] = Absent
	}
	for n := len(s.strangers) - 1; n >= 0 && s.strangers[n].row == s.rows; n-- {
		s.strangers[n].noted, s.strangers = false, s.strangers[:n]
	}
}

// markNulls turns the strings that the user has named as NULL into null.
func (s *splitter) markNulls(words []string) {
	for _, word := range words {
		for _, c := range s.placed {
			for row, k := range c.Kinds[:s.rows] {
				if k == Quoted && c.Texts[row] == word {
					c.Kinds[row] = Null
				}
			}
		}
	}
}

// split fills the next row from the value at i, and returns its end, or failed. A value that is valid JSON
// but cannot be a row sets fault. Of a key that an object repeats, the last value counts.
func (s *splitter) split(i int) int {
	s.fault = fault{}
	s.serial++
	if s.whole != "" {
		return s.member(s.lookUp(&s.scope, s.whole), i, 0)
	}
	if s.at(i) != '{' {
		end, _ := s.value(i, 0)
		if end == failed && s.failedAt == i {
			return s.fail(i, "an object")
		}
		s.fault.err = errNotObject
		return end
	}
	return s.object(&s.scope, i, 0)
}

// object takes apart the object at i, which lies inside depth others.
func (s *splitter) object(in *scope, i, depth int) int {
	for k := &in.opening; ; {
		if k, i = s.repeats(k, i); k != &in.opening && s.at(i) == '}' {
			return i + 1
		}
		if k.next != nil && strings.HasPrefix(s.text[i:], vector.AsString(k.gap)) {
			k, i = k.next, s.space(i+len(k.gap))
		} else if k, i = s.nextKey(in, k, i); k == nil {
			return i
		}
		if i = s.member(k, i, depth+1); i == failed {
			return failed
		}
	}
}

var errNotObject = sqlerr.New(sqlerr.BadCopyFileFormat, "record is not a JSON object").
	WithHint("To load each record whole, name a jsonb column with %s.", ingest.Spell("document", "doc"))

// nextKey reads from the end of last's value to the start of the next, or to the end of the object.
func (s *splitter) nextKey(in *scope, last *key, from int) (next *key, i int) {
	more := true
	if last != &in.opening {
		i, more = s.after(from, '}')
	} else if i = s.space(from + 1); s.at(i) == '}' {
		i, more = i+1, false
	}
	if !more {
		return nil, i
	}
	s.escaped = false
	name, i := s.key(i)
	if i == failed {
		return nil, failed
	}
	if s.escaped {
		var err *sqlerr.Error
		if name, err = s.unescape(name); err != nil {
			s.fault.err = err
			return new(key), i
		}
	}
	if next = s.lookUp(in, name); i-from <= longestGap {
		last.predict(next, s.text[from:i], next.Visit == nil && (next.Cells != nil || s.endless))
	}
	return next, i
}

func (s *splitter) lookUp(in *scope, name string) *key {
	if k := in.keys[name]; k != nil {
		return k
	}
	if !s.endless && s.keyCount == ingest.MaxColumns || s.keyCount == 2*maxKeys {
		s.tooManyKeys = true
		return &s.surplus
	}
	if in.keys == nil {
		in.keys = map[string]*key{}
	}
	name = strings.Clone(name)
	k := newKey(name, in, in.place(name))
	in.keys[name] = k
	s.keyCount, s.keyBytes = s.keyCount+1, s.keyBytes+len(name)
	if k.Cells != nil && k.Cells.Kinds == nil {
		k.Cells.Reset(s.capacity)
		s.placed = append(s.placed, k.Cells)
	}
	return k
}

func newKey(name string, in *scope, f Field) *key {
	k := &key{Field: f, name: name, outer: in}
	if f.Members != nil {
		k.inner = &scope{place: f.Members}
	}
	return k
}

// member reads the value of a key.
func (s *splitter) member(k *key, i, depth int) int {
	s.escaped = false
	var end int
	c, found := k.Cells, Object
	if k.inner != nil && s.at(i) == '{' {
		end = s.object(k.inner, i, depth)
	} else {
		end, found = s.value(i, depth)
	}
	if end == failed || c == nil && k.Visit == nil {
		if c == nil && !k.noted && !s.endless {
			k.noted, s.strangers = true, append(s.strangers, stranger{k, s.rows})
		}
		return end
	}
	text := s.text[i:end]
	if found == Quoted {
		if text = text[1 : len(text)-1]; s.escaped {
			var err *sqlerr.Error
			if text, err = s.unescape(text); err != nil {
				s.fault = fault{k.name, err}
			}
		}
	}
	if k.Visit != nil {
		k.Visit(found, text)
	}
	if c == nil {
		return end
	}
	if c.Kinds[s.rows] != Absent && k.serial != s.serial {
		s.fault = s.clash(k)
	}
	c.Kinds[s.rows], c.Texts[s.rows], k.serial = found, text, s.serial
	return end
}

// clash explains that the object has had another key with k's cells.
func (s *splitter) clash(k *key) fault {
	var first string
	for _, other := range k.outer.keys {
		if other.Cells == k.Cells && other.serial == s.serial {
			first = max(first, other.name)
		}
	}
	return fault{k.name, sqlerr.New(sqlerr.DuplicateColumn, "keys %q and %q match the same column", first, k.name).
		WithHint("Add a column whose name, in double quotes, is spelled just as one of them.")}
}
