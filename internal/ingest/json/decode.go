package json

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A target is the columns that objects are decoded into. Decoders on many goroutines share it.
type target struct {
	columns []catalog.Column
	rivals  []catalog.Column // the columns, and then any others that a key may match better
	opts    *ingest.Options
	order   ingest.DateOrder

	mu        sync.Mutex
	positions map[string]int
}

func newTarget(columns, unread []catalog.Column, opts *ingest.Options) *target {
	t := &target{columns: columns, rivals: slices.Concat(columns, unread), opts: opts, positions: map[string]int{}}
	for j, c := range t.rivals {
		t.positions[c.Name] = j
	}
	return t
}

// position returns a key's column, or -1. Each key is matched alone, since the order of keys means nothing.
func (t *target) position(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	j, known := t.positions[key]
	if !known {
		name := ingest.Name(fieldName(key))
		if j, known = t.positions[name]; !known || j < 0 || t.rivals[j].Name != name { // most keys need no search
			j = ingest.Match([]string{key}, t.rivals)[0]
		}
		t.positions[key] = j
	}
	if j >= len(t.columns) {
		return -1
	}
	return j
}

// fieldName returns the key itself if it can name a column. Long keys that begin alike, as the questions of
// a survey do, are told apart by a checksum.
func fieldName(key string) string {
	const kept = 52
	if key != "" && len(key) <= types.MaxNameBytes {
		return key
	}
	name := ingest.Names([]string{key})[0]
	if key == "" {
		return name
	}
	name = strings.TrimRight(strings.ToValidUTF8(name[:min(len(name), kept)], ""), "_")
	return fmt.Sprintf("%s_%08x", name, crc32.ChecksumIEEE([]byte(key)))
}

// A decoder turns a splitter's runs of rows into batches. Like the splitter, it knows nothing of files.
type decoder struct {
	*target
	from  *splitter
	found []*Column // nil where no object has had the column's key
	// defaulting lists the found columns that have something other than NULL for a row without their key.
	defaulting []int
}

// attach readies a zero decoder.
func (d *decoder) attach(t *target, from *splitter) {
	d.target, d.from, d.found, from.place = t, from, make([]*Column, len(t.columns)), d.place
}

func (d *decoder) place(name string) Field {
	j := d.position(name)
	if j < 0 {
		return Field{}
	}
	if d.found[j] == nil {
		d.found[j] = NewColumn(d.columns[j].Type, d.opts, d.order)
		if hasDefault(d.columns[j]) {
			d.defaulting = append(d.defaulting, j)
		}
	}
	return Field{Cells: &d.found[j].Cells}
}

// decode converts the splitter's rows. One with a value that does not fit gets a fault, and stays in the batch.
// An error is about the whole input, and where says in which row it came to light.
func (d *decoder) decode(where func(row int) ingest.Place) error {
	d.from.markNulls(d.opts.Nulls)
	for j, c := range d.found {
		if c == nil {
			continue
		}
		err := c.Convert(d.from.rows, func(row int, err error) error {
			if ingest.IsFatal(err) {
				at := where(row)
				return sqlerr.From(err).In("%s, line %d, column %s", at.File, at.Line, d.columns[j].Name)
			}
			if d.from.faults[row].err == nil {
				d.from.faults[row] = fault{d.columns[j].Name, sqlerr.From(err)}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func hasDefault(c catalog.Column) bool { return c.Default != "" || c.Generated != "" }

// alike returns the end of the good rows, from a good one on, that leave the same columns to their defaults.
func (d *decoder) alike(from int) (to int) {
	for to = from + 1; to < d.from.rows && d.from.faults[to].err == nil; to++ {
		for _, j := range d.defaulting {
			if kinds := d.found[j].Kinds; (kinds[to] == Absent) != (kinds[from] == Absent) {
				return to
			}
		}
	}
	return to
}

// slice makes dst a view of rows that are alike, with nil for a column that takes its default.
func (d *decoder) slice(dst *vector.Batch, from, to int) {
	dst.Len, dst.Cols = to-from, vector.Resize(dst.Cols, len(d.found))
	for j, c := range d.found {
		switch {
		case c == nil, c.Kinds[from] == Absent && hasDefault(d.columns[j]):
			dst.Cols[j] = nil
		case dst.Len == d.from.rows:
			dst.Cols[j] = &c.Values
		default:
			c.view.Slice(&c.Values, from, to)
			dst.Cols[j] = &c.view
		}
	}
}
