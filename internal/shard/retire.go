package shard

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/table"
)

// Retire removes a span of a ledger's entries, so that the rest of the commit can put fewer in their place. Entries
// that were appended after the span's record have no bearing on it. It is rejected with ErrConflict if the ledger has
// been emptied since, or another span of it retired.
func Retire(ledger catalog.TableID, span table.Span) Change {
	return Change{Table: ledger, kind: retire, span: span}
}

// judgeRetirements returns ErrConflict if a span is no longer as its writer saw it.
func (m *machine) judgeRetirements(changes []Change) error {
	for _, c := range changes {
		if c.kind != retire {
			continue
		}
		if v := m.version(c.Table); v == nil || v.LastRetire() > c.span.Through {
			return ErrConflict
		}
	}
	return nil
}

func appendSpan(dst []byte, s table.Span) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, s.Through), uint64(s.Column))
	dst = binary.AppendUvarint(dst, uint64(len(s.Values)))
	for _, value := range s.Values {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(value))
	}
	return dst
}

func (d *decoder) span() table.Span {
	s := table.Span{Through: d.number(math.MaxUint64), Column: catalog.ColumnID(d.number(math.MaxInt32))}
	for n := d.number(uint64(len(d.rest))); n > 0 && !d.bad; n-- {
		s.Values = append(s.Values, int64(d.fixed()))
	}
	d.bad = d.bad || !slices.IsSorted(s.Values)
	return s
}
