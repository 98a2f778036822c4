package table

import (
	"context"
	"io"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Rewrite copies the live rows of neighbouring parts into one segment, with their stamps, in their order or
// the table's order_by. That is a flush for a memtable and a compaction for segments.
type Rewrite struct {
	*layout
	sources []*Part    // by slot
	origins []location // in sources, of each row of the new segment
	digests []int64
	indexes indexFiles // of the new segment

	heritage segment.Heritage
}

// NewRewrite plans to rewrite parts of one Version, which have at most segment.MaxRows live rows. A memtable
// must have been sealed.
func NewRewrite(parts []*Part) *Rewrite {
	r := &Rewrite{layout: parts[0].layout, sources: numbered(parts)}
	live := 0
	for _, p := range parts {
		live += p.LiveRows()
	}
	r.origins = make([]location, 0, live)
	for i, p := range parts {
		for row := range uint32(p.rows) {
			if !p.deleted.has(row) {
				r.origins = append(r.origins, locate(i+1, row))
			}
		}
	}
	return r
}

// Rows returns the number of rows in the new segment. If it is zero, there is nothing to write.
func (r *Rewrite) Rows() int { return len(r.origins) }

// Follow has the new segment start with the dictionaries of the one before it in v, which the parts are from.
func (r *Rewrite) Follow(v *Version) { r.heritage = v.Heritage(r.sources[1], r.Rows()) }

// Write writes the new segment. It needs no lock.
func (r *Rewrite) Write(ctx context.Context, out io.Writer) error {
	err := sqlerr.Guard(func() error { return r.write(ctx, slices.Concat(r.stored, stampColumns), out) })
	if sqlerr.Is(err, sqlerr.DataCorrupted) {
		for _, p := range r.sources[1:] {
			if f := p.file; f != nil && sqlerr.Is(sqlerr.Guard(func() error { return f.verify(p.access()) }), sqlerr.DataCorrupted) {
				f.damaged.Store(true)
			}
		}
	}
	return err
}

func (r *Rewrite) write(ctx context.Context, columns []catalog.Column, out io.Writer) error {
	builder, copyRows := segment.NewBuilder(columns, r.keyIDs), r.copyInOrder
	builder.Inherit(r.heritage)
	if slices.ContainsFunc(r.sources[1:], (*Part).isOutcast) {
		builder.AdoptNothing()
	}
	builder.KeepDigests()
	if len(r.def.OrderBy) > 0 {
		copyRows = r.copySorted
	}
	if err := copyRows(ctx, columns, builder); err != nil {
		return err
	}
	r.digests = builder.Digests()
	_, err := builder.Finish(out)
	return err
}

// copyInOrder passes blocks on in their stored form, so a dictionary's entries are hashed once each, not once a row.
func (r *Rewrite) copyInOrder(ctx context.Context, columns []catalog.Column, builder *segment.Builder) error {
	var block, kept vector.Batch
	var mask vector.Bitmap
	var live vector.Selection
	for _, p := range r.sources[1:] {
		for b := range p.blocks() {
			if err := ctx.Err(); err != nil {
				return err
			}
			rows, n := &block, p.blockRows(b)
			if deleted := p.Deleted(b); deleted != nil {
				mask = append(mask[:0], deleted...)
				mask.Invert(n)
				if live.Set(mask); live.Count == 0 {
					continue
				}
				rows = &kept
			}
			err := readColumns(&block, n, columns, func(id catalog.ColumnID, dst *vector.Vector) error { return p.read(id, b, dst) })
			if err != nil {
				return err
			}
			if rows == &kept {
				kept.Select(&block, &live)
			}
			if err := builder.Append(rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Rewrite) copySorted(ctx context.Context, columns []catalog.Column, builder *segment.Builder) error {
	if err := r.sort(); err != nil {
		return err
	}
	var groups grouper
	var block vector.Batch
	for origins := range slices.Chunk(r.origins, vector.BlockRows) {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := readColumns(&block, len(origins), columns, func(id catalog.ColumnID, dst *vector.Vector) error {
			return groups.gather(r.sources, origins, id, dst)
		})
		if err == nil {
			err = builder.Append(&block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Rewrite) sort() error {
	terms := &vector.Batch{Len: len(r.origins)}
	var keys []vector.SortKey
	var groups grouper
	for i, order := range r.def.OrderBy {
		terms.Cols = append(terms.Cols, new(vector.Vector))
		if err := groups.gather(r.sources, r.origins, order.Column, terms.Cols[i]); err != nil {
			return err
		}
		keys = append(keys, vector.SortKey{Column: i, Descending: order.Descending, NullsFirst: order.Descending})
	}
	sorted := make([]location, len(r.origins))
	for i, row := range vector.SortedRows(terms, keys) {
		sorted[i] = r.origins[row]
	}
	r.origins = sorted
	return nil
}

// Replace puts the file that r wrote, or nil if it had no rows, in the place of r's parts. Rows deleted since
// the rewrite was planned stay deleted. It does nothing if the parts have gone meanwhile.
func (t *Table) Replace(r *Rewrite, file *File) {
	defer t.hurry()()
	old := make([]*Part, len(r.sources)) // their present states
	for i, source := range r.sources[1:] {
		if source.slot >= len(t.bySlot) || t.bySlot[source.slot] != source.master {
			return
		}
		old[i+1] = source.master
	}
	for _, p := range old[1:] {
		t.bySlot[p.slot] = nil
	}
	var replacement []*Part
	if file != nil {
		// The first part's slot can be reused at once: a word in the index is matched whole, by tag and
		// location, so two that are mistaken for each other are interchangeable.
		p := &Part{layout: t.layout, file: file, rows: file.Rows, indexes: r.indexes.within(t.def), slot: old[1].slot}
		t.bySlot[p.slot], p.master = p, p
		replacement = []*Part{p}
	}
	at := slices.Index(t.parts, old[1])
	t.parts, t.version = slices.Replace(t.parts, at, at+len(old)-1, replacement...), nil
	if file != nil {
		t.carryOver(r, old, replacement[0])
	}
}

func (t *Table) carryOver(r *Rewrite, old []*Part, p *Part) {
	for row, origin := range r.origins {
		if old[origin.slot()].deleted.has(origin.row()) {
			p.deleted.add(uint32(row))
		}
	}
	if !slices.ContainsFunc(old[1:], func(source *Part) bool { return source.indexed }) {
		return
	}
	_ = sqlerr.Guard(func() error { // after a fault the rows leave the index, which is always right
		segments, _ := t.neighbours(p)
		p.indexed = segments > fewNeighbours
		return nil
	})
	t.index.each(r.digests, func(row int, b *bucket, tag uint64) {
		if p.deleted.has(uint32(row)) {
			return
		}
		source := old[r.origins[row].slot()]
		was, now := tag|uint64(locate(source.slot, r.origins[row].row())), tag|uint64(locate(p.slot, uint32(row)))
		switch {
		case source.indexed && p.indexed:
			b.words[b.position(was)] = now
		case source.indexed:
			b.remove(was)
		case p.indexed:
			b.insert(now, false)
		}
	})
	t.shrinkIndex()
}
