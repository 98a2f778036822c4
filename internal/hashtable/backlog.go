package hashtable

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Backlog joins small batches into one that is worth spooling. A column stays coded while its dictionary stays the same.
type Backlog struct {
	rows   *vector.Batch // views of the others
	values *vector.Batch
	codes  [][]uint32
}

// NewBacklog returns an empty Backlog.
func NewBacklog(columns []types.Type) *Backlog {
	return &Backlog{vector.NewBatch(columns), vector.NewBatch(columns), make([][]uint32, len(columns))}
}

// Len returns the number of rows.
func (l *Backlog) Len() int { return l.rows.Len }

// Bytes returns the memory of the values.
func (l *Backlog) Bytes() int64 { return l.values.Bytes() }

// Append copies the rows of a batch.
func (l *Backlog) Append(b *vector.Batch) {
	at := l.rows.Len
	l.rows.Len += b.Len
	for i, v := range b.Cols {
		joined, values := l.rows.Cols[i], l.values.Cols[i]
		if v.Form == vector.Dict && (at == 0 || joined.Form == vector.Dict && joined.Dict == v.Dict) {
			l.codes[i] = append(l.codes[i][:at], make([]uint32, b.Len)...)
			v.Codes.Widen(l.codes[i][at:], new([8]uint32))
			joined.SetDict(l.rows.Len, vector.CodesOf(l.codes[i]), v.Dict)
			continue
		}
		if at == 0 || joined.Form == vector.Dict {
			if values.Reset(values.Type, 0); at > 0 {
				values.Append(joined)
			}
		}
		values.Append(v)
		joined.View(values)
	}
}

// Take removes all rows. They are valid until the next Append.
func (l *Backlog) Take() *vector.Batch {
	rows := *l.rows
	l.rows.Len = 0
	return &rows
}
