package table

// flushed is what a memtable has been rewritten as. Several Versions may see one memtable, each with more of its rows
// deleted, and the segment that was written for the oldest serves them all.
type flushed struct {
	file    *File
	indexes indexFiles
	origins []location
}

// Wrote notes the file that r has written, or nil if it had no rows, for Flushed. Both are for one goroutine at a time.
func (r *Rewrite) Wrote(file *File) {
	if m := r.sources[1].memtable; m != nil {
		m.flushed = flushed{file, r.indexes, r.origins}
	}
	if file != nil && file.remote != nil && r.def.TimeColumn != 0 {
		_, _, _ = file.bounds(r.access(), r.def.TimeColumn) // for ageOf; the next seal tries again
	}
}

// Flushed returns p, a memtable, as the segment that was last written for it or for an earlier state of it, or nil.
func (p *Part) Flushed() *Part {
	f := p.memtable.flushed
	if f.file == nil {
		return nil
	}
	segment := &Part{layout: p.layout, file: f.file, rows: f.file.Rows, indexes: f.indexes}
	for row, origin := range f.origins {
		if p.deleted.has(origin.row()) {
			segment.deleted.add(uint32(row))
		}
	}
	return segment
}
