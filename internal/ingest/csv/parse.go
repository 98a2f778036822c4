package csv

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// stripRows is how many rows are parsed together: few enough to stay in the cache from one column to the next,
// and to have a bit each in a word.
const stripRows = 64

// parse turns a piece's rows into batches.
func (r *reader) parse(p *piece) error {
	for _, f := range r.fields[len(p.converters):] {
		p.converters = append(p.converters, ingest.NewConverter(f.Type, r.zone, r.order))
	}
	p.filled = 0
	for rows := range slices.Chunk(p.rows, vector.BlockRows) {
		batch := r.nextBatch(p, len(rows))
		for at := 0; at < len(rows); at += stripRows {
			if err := r.parseStrip(p, batch, at, rows[at:min(at+stripRows, len(rows))]); err != nil {
				return err
			}
		}
	}
	return p.shapeErr
}

func (r *reader) nextBatch(p *piece, rows int) *vector.Batch {
	if p.filled == len(p.batches) {
		p.batches = append(p.batches, &vector.Batch{Cols: make([]*vector.Vector, r.width)})
	}
	batch := p.batches[p.filled]
	p.filled++
	batch.Len = rows
	for _, f := range r.fields {
		if f.position < 0 {
			continue
		}
		if batch.Cols[f.position] == nil {
			batch.Cols[f.position] = new(vector.Vector)
		}
		batch.Cols[f.position].Reset(f.Type, rows)
	}
	return batch
}

// parseStrip goes a column at a time. After a bad value it looks on only in the rows above, to find the first.
func (r *reader) parseStrip(p *piece, batch *vector.Batch, at int, rows []record) (first error) {
	for j := 0; j < len(r.fields) && len(rows) > 0; j++ {
		var dst *vector.Vector
		if position := r.fields[j].position; position >= 0 {
			dst = batch.Cols[position]
		}
		texts, err := r.gather(p, rows, j, dst, at)
		bad := len(texts)
		if dst == nil {
			if i := slices.IndexFunc(texts, func(s string) bool { return ingest.TrimBlanks(s) != "" }); i >= 0 {
				bad, err = i, sqlerr.New(sqlerr.BadCopyFileFormat, "a field that the header does not name has a value")
			}
		} else if i, convertErr := p.converters[j].Convert(dst, at, texts); convertErr != nil {
			bad, err = i, convertErr
		}
		if err != nil {
			first, rows = r.badField(p, rows[bad], j, err), rows[:bad]
		}
	}
	return first
}

func (r *reader) badField(p *piece, rec record, j int, err error) error {
	return r.place.inField(r.explain(err), p.lineOf(rec, j), r.fields[j].Name, p.field(rec, j))
}

// gather returns the values of field j, up to the first that is bad. A NULL is "", and is marked in dst
// from row at, unless dst is nil.
func (r *reader) gather(p *piece, rows []record, j int, dst *vector.Vector, at int) ([]string, error) {
	p.texts = vector.Resize(p.texts, len(rows))
	texts := p.texts
	special := cutFields(texts, vector.AsString(p.text), p.edges[j:], rows, r.quote)
	if p.badText || r.padded {
		special = 1<<len(rows) - 1
	} else if search := p.hasQuote && r.syntax != fileSyntax; search || r.null != "" {
		for i, s := range texts {
			if s == r.null || search && strings.IndexByte(s, r.quote) >= 0 {
				special |= 1 << i
			}
		}
	}
	mayUnwrap := r.escape == r.quote && !p.badText && !r.fields[j].forceNull
	for ; special != 0; special &= special - 1 {
		i := bits.TrailingZeros64(special)
		if s := texts[i]; mayUnwrap && isPlainQuoted(s, r.quote) {
			texts[i] = s[1 : len(s)-1]
			continue
		}
		value, isNull, err := r.decode(p, &r.fields[j], texts[i])
		if err != nil {
			return texts[:i], err
		}
		if texts[i] = value; isNull && dst != nil {
			dst.SetNull(at + i)
		}
	}
	return texts, nil
}

// cutFields sets texts to the raw fields that follow each row's first edge. It marks those that are empty,
// or start with a quote or a space.
func cutFields(texts []string, text string, edges []int32, rows []record, quote byte) (special uint64) {
	texts = texts[:len(rows)]
	for i, rec := range rows {
		s := text[edges[rec.first]+1 : edges[rec.first+1]]
		if s == "" || s[0] == quote || s[0] == ' ' {
			special |= 1 << (i & 63)
		}
		texts[i] = s
	}
	return special
}

// isPlainQuoted reports whether a field is a pair of quotes round text that is not blank and holds no other.
func isPlainQuoted(s string, quote byte) bool {
	return len(s) > 2 && s[0] == quote && s[1] > ' ' && strings.IndexByte(s[1:], quote) == len(s)-2
}

// decode reads a field that may be quoted, escaped or NULL.
func (r *reader) decode(p *piece, f *field, raw string) (value string, isNull bool, err error) {
	if p.badText {
		if err := format.CheckText(raw); err != nil {
			return "", false, err
		}
	}
	if isNull = raw == r.null && !f.forceNotNull; !isNull {
		var quoted bool
		if value, quoted, err = p.value(raw); err != nil {
			return "", false, err
		}
		if r.syntax == fileSyntax {
			// Only text can be empty, so other types take "" from a file that quotes everything for NULL.
			isNull = !quoted && (value == "" || value == r.null) ||
				!f.Type.Kind.IsText() && ingest.TrimBlanks(value) == ""
		} else {
			isNull = quoted && f.forceNull && value == r.null
		}
	}
	switch {
	case !isNull:
		return value, false, nil
	case f.NotNull:
		return "", true, nullViolation(f.Name)
	}
	return "", true, nil
}
