package parse

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// columnDefault returns the expression after DEFAULT, in the library's spelling if that means the same. It does not
// always: it leaves out parentheses that are needed, as in (a OR b) IS NULL. The column is nil for SET DEFAULT.
func (c *converter) columnDefault(e *pg.Node, column *pg.ColumnDef) *ast.Stored {
	stored := &ast.Stored{Expr: c.expr(e)}
	query := &pg.SelectStmt{TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(e, nowhere)}, Op: pg.SetOperation_SETOP_NONE}
	sql, err := pg.Deparse(&pg.ParseResult{Stmts: []*pg.RawStmt{{Stmt: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}}}})
	if err != nil {
		fail(sqlerr.From(err))
	}
	stored.SQL = strings.TrimPrefix(sql, "SELECT ")
	written := proto.Clone(e)
	if within := clearLocations(written.ProtoReflect()); !selects(sql, written) {
		stored.SQL = c.writtenDefault(within, column)
	}
	return stored
}

// selects reports whether a query's first output is an expression, which has no locations.
func selects(sql string, e proto.Message) bool {
	if screen(sql) != nil {
		return false
	}
	tree, err := pg.Parse(sql)
	if err != nil {
		return false
	}
	selected := tree.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Val
	clearLocations(selected.ProtoReflect())
	return proto.Equal(selected, e)
}

// clearLocations returns the greatest of those that a tree had.
func clearLocations(m protoreflect.Message) (last int32) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch name := string(field.Name()); {
		case name == "location", strings.HasSuffix(name, "list_start"), strings.HasSuffix(name, "list_end"):
			last = max(last, int32(value.Int()))
			m.Clear(field)
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				last = max(last, clearLocations(value.List().Get(i).Message()))
			}
		default:
			last = max(last, clearLocations(value.Message()))
		}
		return true
	})
	return last
}

// writtenDefault returns the text of the default that has a location within it. What ends it is the column's next
// clause, or the end of the table's element or the ALTER's action.
func (c *converter) writtenDefault(within int32, column *pg.ColumnDef) string {
	all := c.tokensFrom(0)
	first := len(all) - len(c.tokensFrom(within))
	for all[first-1].kind != pg.Token_DEFAULT {
		first--
	}
	clauses := []int32{column.GetCollClause().GetLocation()}
	for _, node := range column.GetConstraints() {
		clauses = append(clauses, node.GetConstraint().Location)
	}
	last, depth := first, 0
	for i, t := range all[first:] {
		switch t.kind {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if depth < 0 || depth == 0 && (t.kind == ',' || slices.Contains(clauses, int32(t.start))) {
			break
		}
		last = first + i
	}
	return c.sql[all[first].start:all[last].end]
}
