package bind

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (s *scope) column(ref *ast.ColumnRef) *expr.Expr {
	if s.clause == inDefault {
		failf(ref.At(), sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression")
	}
	if ref.Table.Name != "" {
		owner, r := s.relation(ref.Table)
		if column, ok := r.find(ref); ok {
			return s.use(owner, r, column, ref.At())
		}
		err := sqlerr.New(sqlerr.UndefinedColumn, "column %s.%s does not exist", ref.Table.Name, ref.Name)
		fail(ref.At(), suggesting(err, ref.Name, columnNames(r)))
	}
	var known []*relation
	for owner := s; owner != nil; owner = owner.parent {
		if r, column := owner.find(ref); r != nil {
			return s.use(owner, r, column, ref.At())
		}
	}
	for owner := s; owner != nil; owner = owner.parent {
		for _, r := range owner.relations {
			if r.name == ref.Name && r.isScalar {
				return s.use(owner, r, r.columns[0], ref.At())
			} else if r.name == ref.Name {
				fail(ref.At(), wholeRow())
			}
		}
		known = append(known, owner.relations...)
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", ref.Name)
	if r := s.outOfSight(func(r *relation) bool { _, has := r.index[ref.Name]; return has }); r != nil {
		fail(ref.At(), err.WithDetail(
			"There is a column named %q in table %q, but it cannot be referenced from this part of the query.", ref.Name, r.name))
	}
	fail(ref.At(), suggesting(err, ref.Name, columnNames(known...)))
	return nil
}

func wholeRow() error {
	return sqlerr.Unsupported("a whole row as a value").WithHint("Name its columns, or use to_jsonb.")
}

// find returns a nil relation if none of the scope's own has the column.
func (s *scope) find(ref *ast.ColumnRef) (found *relation, column expr.Column) {
	for _, r := range s.relations {
		if r.covered {
			continue
		}
		if c, ok := r.find(ref); ok && found != nil {
			fail(ref.At(), ambiguousColumn(ref))
		} else if ok {
			found, column = r, c
		}
	}
	return found, column
}

func (r *relation) find(ref *ast.ColumnRef) (expr.Column, bool) {
	i, ok := r.index[ref.Name]
	if !ok {
		return expr.Column{}, false
	}
	if i == ambiguous {
		fail(ref.At(), ambiguousColumn(ref))
	}
	return r.columns[i], true
}

func ambiguousColumn(ref *ast.ColumnRef) error {
	return sqlerr.New(sqlerr.AmbiguousColumn, "column reference %q is ambiguous", ref.Name)
}

// relation returns the nearest relation of that name, and the scope that has it.
func (s *scope) relation(name ast.Name) (owner *scope, found *relation) {
	for owner = s; owner != nil; owner = owner.parent {
		for _, r := range owner.relations {
			if r.isCalled(name) && found != nil {
				failf(name.At(), sqlerr.AmbiguousAlias, "table reference %q is ambiguous", name.Name)
			} else if r.isCalled(name) {
				found = r
			}
		}
		if found != nil {
			return owner, found
		}
	}
	fail(name.At(), s.noSuchRelation(name.Name))
	return nil, nil
}

func (s *scope) noSuchRelation(name string) error {
	invalid := invalidReference(sqlerr.UndefinedTable, name)
	var known []string
	for owner := s; owner != nil; owner = owner.parent {
		for _, r := range owner.relations {
			if r.table != nil && r.table.Name == name && r.name != name {
				return invalid.WithHint("Perhaps you meant to reference the table alias %q.", r.name)
			}
			known = append(known, r.name)
		}
	}
	if s.outOfSight(func(r *relation) bool { return r.name == name }) != nil {
		return invalid.WithDetail("There is an entry for table %q, but it cannot be referenced from this part of the query.", name)
	}
	return suggesting(sqlerr.New(sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name), name, known)
}

func invalidReference(code sqlerr.Code, name string) *sqlerr.Error {
	return sqlerr.New(code, "invalid reference to FROM-clause entry for table %q", name)
}

// outOfSight looks among all relations of the enclosing queries, once a name has matched none that s can see.
func (s *scope) outOfSight(match func(*relation) bool) *relation {
	for ; s != nil && s.level != nil; s = s.parent {
		if i := slices.IndexFunc(s.level.seen, match); i >= 0 {
			return s.level.seen[i]
		}
	}
	return nil
}

func columnNames(relations ...*relation) []string {
	var names []string
	for _, r := range relations {
		for _, c := range r.columns {
			names = append(names, c.Name)
		}
	}
	return names
}
