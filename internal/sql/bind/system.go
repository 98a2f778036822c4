package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// relation returns what a qualified name stands for, be it in the catalog or virtual.
func (c Context) relation(schema, name string) catalog.Relation {
	if catalog.IsBuiltinSchema(schema) {
		for _, t := range c.Virtual {
			if t.Name == name && t.Schema == schema {
				return catalog.Relation{Table: t}
			}
		}
	}
	return c.Catalog.Lookup(schema, name)
}

// reachesSystem reports whether a name is looked up in the system's schema.
func (c Context) reachesSystem(name ast.Name) bool {
	return name.Schema == catalog.SystemSchema || name.Schema == "" && slices.Contains(c.SearchPath, catalog.SystemSchema)
}

// clearable returns a table whose rows may be removed, which those of a stored system table may be too.
func (b *binder) clearable(name ast.Name) *catalog.Table {
	if t := b.lookUp(name).Table; t != nil && t.ID.IsSystem() && !t.ID.IsVirtual() {
		return t
	}
	return b.table(name)
}

// checkNotSystem refuses to change a system table.
func checkNotSystem(r catalog.Relation, name ast.Name) {
	if r.Table == nil || !r.Table.ID.IsSystem() {
		return
	}
	hint := "It allows SELECT, DELETE and TRUNCATE."
	if r.Table.ID.IsVirtual() {
		hint = "It allows only SELECT."
	}
	fail(name.At(), sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system table", r.Table.Name).WithHint("%s", hint))
}

// checkNotSystemSchema refuses to change the system's schema, or to put anything in it.
func checkNotSystemSchema(schema string, at int) {
	if catalog.IsBuiltinSchema(schema) {
		fail(at, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied for schema %s", schema).
			WithDetail("It is reserved for system tables."))
	}
}

// knownTables returns the tables whose names a hint may suggest for one that was not found.
func (c Context) knownTables(name ast.Name) []*catalog.Table {
	return slices.DeleteFunc(slices.Concat(c.Catalog.Named(), c.Virtual), func(t *catalog.Table) bool {
		return c.isOthers(t.Schema) || t.ID.IsSystem() && t.Schema != name.Schema
	})
}
