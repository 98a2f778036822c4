package table

import (
	"runtime"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// Probe reads what applying e would read of the segments, unless it was read before. Damage that it finds
// can fail one write before it is logged; the same damage found afterwards fails the whole table.
func (v *Version) Probe(e Edit) error {
	if v.failure != nil || v.appends(e) {
		return v.failure
	}
	var columns []catalog.ColumnID
	if e.Expect.Kind == Unchanged {
		columns = append(columns, catalog.SequenceColumn)
	}
	if e.Absent != nil {
		columns = append(columns, v.storedIDs...)
	} else if v.guards(e) {
		columns = append(columns, v.def.VersionColumn)
	}
	if err := v.ProbeColumns(columns...); err != nil {
		return err
	}
	return v.probeKeys(e)
}

// ProbeColumns is Probe for all rows of some columns.
func (v *Version) ProbeColumns(columns ...catalog.ColumnID) error {
	for _, id := range columns {
		for _, p := range v.parts {
			if p.file == nil || p.file.trusted.Load() {
				continue
			}
			if _, read := p.file.columnsRead.Load(id); read {
				continue
			}
			var values vector.Vector
			for b := range p.blocks() {
				if err := p.Read(id, b, &values); err != nil {
					return err
				}
			}
			p.file.columnsRead.Store(id, true)
		}
	}
	return v.failure
}

// Up to so many keys are probed by looking for them, and more by reading all that a look-up could.
const fewKeys = 256

func (v *Version) probeKeys(e Edit) error {
	unread := []*Part{nil}
	for _, p := range v.parts {
		if p.file != nil && !p.file.keysRead.Load() {
			unread = append(unread, p)
		}
	}
	if len(unread) == 1 {
		return nil
	}
	if len(e.Files) == 0 && e.Rows() <= fewKeys {
		f := finder{layout: v.layout}
		return v.eachKeys([]Edit{e}, func(keys *vector.Batch) error {
			_, err := f.find(unread, nil, keys)
			return err
		})
	}
	workers := min(len(unread)-1, runtime.GOMAXPROCS(0))
	return inParallel(workers, func(worker int) error {
		var keys vector.Batch
		for i := 1 + worker; i < len(unread); i += workers {
			if err := unread[i].probeAllKeys(&keys); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *Part) probeAllKeys(scratch *vector.Batch) error {
	if _, err := p.keyBox(); err != nil {
		return err
	}
	if _, err := p.file.order(p.access()); err != nil {
		return err
	}
	for b := range p.blocks() {
		if err := p.readKeys(b, scratch); err != nil {
			return err
		}
	}
	p.file.keysRead.Store(true)
	return nil
}
