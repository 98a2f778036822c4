package table

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	secondary "github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A segment has an index file for each column that a secondary index names. The files follow from the segment alone,
// so they are no concern of the log, and one that is missing or damaged is built again.

// indexFiles are those of one segment. The map never changes once a Part has it.
type indexFiles map[catalog.ColumnID]*File

// OpenIndexFile opens the index in data, which should belong to a segment of the given number of rows.
func OpenIndexFile(name string, rows int, data []byte) *File {
	f := &File{Name: name, Rows: rows, Size: len(data)}
	if err := sqlerr.Guard(func() (err error) { f.index, err = secondary.Open(name, rows, data); return err }); err != nil {
		return BrokenFile(name, rows, err)
	}
	return f
}

// Files returns the part's segment and its index files, or nothing for a memtable.
func (p *Part) Files() []*File {
	if p.file == nil {
		return nil
	}
	return slices.AppendSeq([]*File{p.file}, maps.Values(p.indexes))
}

// IndexOn returns the file by which a column can be searched, or nil, and the name of an index that it serves.
func (p *Part) IndexOn(column catalog.ColumnID) (x *secondary.Index, name string) {
	f := p.indexes[column]
	if f == nil || f.indexDamage() != nil {
		return nil, ""
	}
	if x = f.index; f.remote != nil {
		if x = f.remote.loadIndex(); x != nil && !x.Fits(p.byID[column].Type) {
			f.remote.indexUnfit.Store(true)
		}
	}
	if x == nil || !x.Fits(p.byID[column].Type) {
		return nil, ""
	}
	return x, p.def.IndexOn(column).Name
}

func (f *File) indexDamage() error {
	switch {
	case f.err != nil:
		return f.err
	case f.remote == nil:
		return f.index.Damage()
	}
	if err := f.remote.indexDamage.Load(); err != nil {
		return *err
	}
	return nil
}

// serves reports whether an index file can be searched for a column of some type. It fetches nothing, so it trusts a
// remote one until a reader has found otherwise.
func (f *File) serves(t types.Type) bool {
	switch {
	case f.indexDamage() != nil:
		return false
	case f.remote == nil:
		return f.index.Fits(t)
	}
	if held := f.remote.resident.Load(); held != nil {
		return held.index.Fits(t)
	}
	return !f.remote.indexUnfit.Load()
}

// An IndexState is how one column of one part is indexed.
type IndexState struct {
	Bytes   int
	Pending bool  // it needs a file and has none that serves
	Damage  error // of the file that it has
}

// IndexState describes a column that an index names. A memtable needs no file, nor does a segment that is older than
// the column, in which all rows have one value.
func (p *Part) IndexState(column catalog.ColumnID) (s IndexState) {
	if p.file == nil {
		return s
	}
	if f := p.indexes[column]; f != nil {
		s.Bytes, s.Damage = f.Size, f.indexDamage()
		if f.serves(p.byID[column].Type) {
			return s
		}
	}
	_, absent, _ := p.outdated(column)
	s.Pending = !absent
	return s
}

// Unindexed returns the columns for which WriteIndex is due. A segment that is known to be damaged has none.
func (p *Part) Unindexed() (columns []catalog.ColumnID) {
	if p.file == nil || p.file.damaged.Load() {
		return nil
	}
	for _, x := range p.def.Indexes {
		for _, term := range x.Columns {
			if !slices.Contains(columns, term.Column) && p.IndexState(term.Column).Pending {
				columns = append(columns, term.Column)
			}
		}
	}
	return columns
}

// WriteIndex writes the index file of one of a segment's columns. It lists deleted rows too, so that it serves every Version.
func (p *Part) WriteIndex(ctx context.Context, column catalog.ColumnID, out io.Writer) error {
	err := sqlerr.Guard(func() error {
		var values vector.Vector
		work, err := p.scanWork(column)
		if err == nil {
			err = p.Gather(column, vector.Sequence(nil, p.rows), &values)
		}
		if err != nil {
			return err
		}
		return secondary.Write(ctx, out, &values, work)
	})
	if sqlerr.Is(err, sqlerr.DataCorrupted) {
		p.file.damaged.Store(true)
	}
	return err
}

// scanWork counts the values of a column that a filter must test one by one, where it cannot compare codes in bulk.
func (p *Part) scanWork(column catalog.ColumnID) (int, error) {
	var block vector.Vector
	var plain, entries int
	for b := range p.blocks() {
		if err := p.read(column, b, &block); err != nil {
			return 0, err
		}
		if block.Form == vector.Dict {
			entries = block.Dict.Len
		} else if block.Form == vector.Flat && block.Type.Class() != types.IntClass && block.Type.Class() != types.FloatClass {
			plain += block.Len
		}
	}
	return plain + entries, nil
}

// Index has create make the index files of the segment that r has written, and returns them. They take their place
// together with the segment. One for which create returns nil is left for later.
func (r *Rewrite) Index(segment *File, create func(*Part, catalog.ColumnID) *File) []*File {
	p := &Part{layout: r.layout, file: segment, rows: segment.Rows}
	r.indexes = indexFiles{}
	for _, column := range p.Unindexed() {
		if file := create(p, column); file != nil {
			r.indexes[column] = file
		}
	}
	return slices.Collect(maps.Values(r.indexes))
}

// AddIndex gives a segment the index file of a column, and reports whether the table still has a use for it.
func (t *Table) AddIndex(segment *File, column catalog.ColumnID, file *File) bool {
	i := slices.IndexFunc(t.parts, func(p *Part) bool { return p.file == segment })
	if i < 0 || t.def.IndexOn(column) == nil {
		return false
	}
	p, files := t.parts[i], indexFiles{}
	maps.Copy(files, p.indexes)
	files[column] = file
	p.indexes, p.frozen, t.version = files, nil, nil
	return true
}

// within returns the files that a definition's indexes need.
func (files indexFiles) within(def *catalog.Table) indexFiles {
	kept := maps.Clone(files)
	maps.DeleteFunc(kept, func(column catalog.ColumnID, _ *File) bool { return def.IndexOn(column) == nil })
	return kept
}

// listed returns the files' names and sizes for a manifest.
func (files indexFiles) listed() (names map[catalog.ColumnID]string, sizes map[catalog.ColumnID]int) {
	names, sizes = map[catalog.ColumnID]string{}, map[catalog.ColumnID]int{}
	for column, f := range files {
		names[column], sizes[column] = f.Name, int(f.size())
	}
	return names, sizes
}
