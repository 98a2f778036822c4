package shard

import "github.com/millrace-db/millrace/internal/catalog"

const shimKind kind = 100

// CreateTable is being replaced by Define.
func CreateTable(def *catalog.Table) Change {
	return Change{Table: def.ID, kind: shimKind, ddl: &catalog.Edit{Tables: []*catalog.Table{def}}}
}

// DropTable is being replaced by Define.
func DropTable(id catalog.TableID) Change {
	return Change{Table: id, kind: shimKind, ddl: &catalog.Edit{Drop: []catalog.TableID{id}}}
}

func (s *Shard) shim(changes []Change) []Change {
	if len(changes) == 0 || changes[0].kind != shimKind {
		return changes
	}
	e := catalog.Edit{Base: s.newest().catalog.Version}
	for ; len(changes) > 0 && changes[0].kind == shimKind; changes = changes[1:] {
		e.Tables, e.Drop = append(e.Tables, changes[0].ddl.Tables...), append(e.Drop, changes[0].ddl.Drop...)
	}
	return append([]Change{Define(e)}, changes...)
}
