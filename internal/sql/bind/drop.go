package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (d *definition) drop(s *ast.Drop) {
	what := "desired object(s)"
	if len(s.Names) == 1 {
		what = noun(s.Kind) + " " + s.Names[0].String()
	}
	switch s.Kind {
	case ast.SchemaKind:
		d.dropSchemas(s, what)
		return
	case ast.RoleKind:
		d.dropRoles(s)
		return
	case ast.SubscriptionKind:
		d.dropSubscription(s)
		return
	}
	for _, name := range s.Names {
		r := d.lookUp(name)
		if !r.Exists() {
			d.failUnless(s.IfExists, d.missing(name, s.Kind))
			continue
		}
		checkNotSystem(r, name)
		switch checkKind(r, name, s.Kind); s.Kind {
		case ast.IndexKind:
			d.dropIndex(r)
		case ast.ViewKind, ast.RollupKind:
			d.Edit.Drop = append(d.Edit.Drop, r.View.ID)
		default:
			d.Edit.Drop = append(d.Edit.Drop, r.Table.ID)
		}
	}
	d.Edit.Drop = slices.Compact(slices.Sorted(slices.Values(d.Edit.Drop)))
	views := d.Catalog.Dependents(d.Edit.Drop...)
	d.cascade(what, append(mapped(views, describeView), d.dropOrphans()...), s.Cascade)
	d.Edit.Drop = append(d.Edit.Drop, mapped(views, viewID)...)
}

func (d *definition) missing(name ast.Name, kind ast.Kind) *sqlerr.Error {
	switch {
	case d.lacksSchema(name):
		return noSuchSchema(name.Schema)
	case kind == ast.IndexKind:
		return sqlerr.New(sqlerr.UndefinedObject, "index %q does not exist", name.Name)
	}
	return d.undefinedRelation(noun(kind), name)
}

func (d *definition) dropSchemas(s *ast.Drop, what string) {
	chosen := map[string]bool{}
	for _, name := range s.Names {
		checkNotSystemSchema(name.Name, 0)
		if schema := d.Catalog.Schema(name.Name); schema == nil || schema.Temporary {
			d.failUnless(s.IfExists, noSuchSchema(name.Name))
		} else {
			chosen[name.Name] = true
		}
	}
	d.Edit = d.Catalog.DropSchemas(func(schema catalog.Schema) bool { return chosen[schema.Name] })
	relations := mapped(d.Edit.Drop, func(id catalog.TableID) string {
		if table := d.Catalog.Table(id); table != nil {
			return "table " + table.Name
		}
		return describeView(d.Catalog.View(id))
	})
	d.cascade(what, append(relations, d.dropOrphans()...), s.Cascade)
}

func viewID(v *catalog.View) catalog.TableID { return v.ID }

func describeView(v *catalog.View) string {
	return noun(kindOf(catalog.Relation{View: v})) + " " + v.Name
}

// cascade tells of the objects that go with another, or refuses to drop that if CASCADE was not given.
func (d *definition) cascade(what string, dependents []string, allowed bool) {
	if len(dependents) == 0 {
		return
	}
	const longest = 100
	list := strings.Join(dependents[:min(len(dependents), longest)], ", ")
	if len(dependents) > longest {
		list += " and more"
	}
	if !allowed {
		fail(0, sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", what).
			WithDetail("They are %s.", list).WithHint("Use DROP ... CASCADE to drop them too."))
	}
	d.notice(sqlerr.SuccessfulCompletion, "drop cascades to %s", list)
}
