package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// from returns the rows of a FROM clause, which may be nil, and adds its relation to the scope.
func (s *scope) from(from ast.From) plan.Node {
	var node plan.Node
	var r *relation
	switch from := from.(type) {
	case nil:
		return oneRow()
	case *ast.TableRef:
		r = s.scanOf(from)
		node = r.scan
	case *ast.Derived:
		node = s.query(from.Query, s.parent, nil)
		r = newRelation("unnamed_subquery", from.Alias, node.Columns())
	case *ast.TableFunc:
		node = s.in("functions in FROM").series(from.Call)
		alias := from.Alias
		if alias.Name != "" && alias.Columns == nil {
			alias.Columns = []string{alias.Name}
		}
		r = newRelation(from.Call.Name.Name, alias, node.Columns())
	}
	s.relations = append(s.relations, r)
	return node
}

func oneRow() plan.Node { return &plan.Values{Rows: [][]*expr.Expr{nil}} }

func (b *binder) scanOf(ref *ast.TableRef) *relation {
	table := b.table(ref.Name)
	unread := map[expr.ColumnID]catalog.ColumnID{}
	byStored := map[catalog.ColumnID]expr.Column{}
	column := func(c catalog.Column) expr.Column {
		if _, made := byStored[c.ID]; !made {
			byStored[c.ID] = b.newColumn(c.Name, c.Type)
			unread[b.lastID] = c.ID
		}
		return byStored[c.ID]
	}
	r := newRelation(table.Name, ref.Alias, mapped(table.Columns, column), mapped(catalog.VisibleHidden, column)...)
	r.table, r.scan, r.unread = table, &plan.Scan{Table: table.ID, Name: table.Name}, unread
	r.key = mapped(table.KeyColumns(), column)
	return r
}

// findTable returns nil if there is none.
func (b *binder) findTable(name ast.Name) *catalog.Table {
	if name.Schema == "" {
		return b.Catalog.Find(catalog.DefaultSchema, name.Name)
	}
	return b.Catalog.Find(name.Schema, name.Name)
}

func (b *binder) table(name ast.Name) *catalog.Table {
	table := b.findTable(name)
	if table != nil {
		return table
	}
	if name.Schema == systemSchema || name.Schema == "information_schema" || name.Schema == "" && strings.HasPrefix(name.Name, "pg_") {
		fail(name.At(), sqlerr.Unsupported("the system catalog (%s)", name))
	}
	fail(name.At(), b.noSuchTable("relation", name))
	return nil
}

func (b *binder) noSuchTable(noun string, name ast.Name) error {
	known := mapped(b.Catalog.Tables, func(t *catalog.Table) string { return t.Name })
	return suggesting(sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", noun, name), name.Name, known)
}

// tables returns each of the named tables once.
func (b *binder) tables(names []ast.Name) []*catalog.Table {
	var tables []*catalog.Table
	for _, name := range names {
		if table := b.table(name); !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}

const seriesName = "generate_series"

func (s *scope) series(call *ast.Call) plan.Node {
	if builtin(call.Name) != seriesName {
		s.call(call) // fails if there is no such function at all
		fail(call.At(), sqlerr.Unsupported("function %s in FROM", call.Name))
	}
	checkNotAggregate(call)
	args := s.operands(call.Args)
	var candidates [][]types.Type
	for _, k := range []types.Kind{types.Int4, types.Int8, types.Numeric} {
		candidates = append(candidates, slices.Repeat([]types.Type{k.Type()}, 2), slices.Repeat([]types.Type{k.Type()}, 3))
	}
	for _, k := range []types.Kind{types.Timestamp, types.TimestampTZ} {
		candidates = append(candidates, []types.Type{k.Type(), k.Type(), types.Interval.Type()})
	}
	best, isAmbiguous := function.Best(candidates, typesOf(args))
	signature := strings.Join(mapped(args, func(arg operand) string { return arg.Type.Kind.String() }), ", ")
	switch {
	case isAmbiguous:
		fail(call.At(), sqlerr.New(sqlerr.AmbiguousFunction, "function %s(%s) is not unique", seriesName, signature).WithHint(castHint))
	case best < 0:
		fail(call.At(), sqlerr.New(sqlerr.UndefinedFunction, "function %s(%s) does not exist", seriesName, signature).WithHint(castHint))
	case !candidates[best][0].Kind.IsInteger():
		fail(call.At(), sqlerr.Unsupported("%s of type %s", seriesName, candidates[best][0]))
	}
	t := candidates[best][0]
	bounds := append(s.convertAll(args, t), expr.NewInt(t.Kind, 1))
	return &plan.Series{Column: s.newColumn(seriesName, t), Start: bounds[0], Stop: bounds[1], Step: bounds[2]}
}
