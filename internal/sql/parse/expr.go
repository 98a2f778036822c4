package parse

import (
	"fmt"
	"strconv"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

func (c *converter) optional(node *pg.Node) ast.Expr {
	if node == nil {
		return nil
	}
	return c.expr(node)
}

func (c *converter) expr(node *pg.Node) ast.Expr {
	c.descend()
	defer c.ascend()
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		return literal(n.AConst)
	case *pg.Node_ParamRef:
		return &ast.Param{Pos: pos(n.ParamRef.Location), Number: int(n.ParamRef.Number)}
	case *pg.Node_ColumnRef:
		return columnRef(n.ColumnRef)
	case *pg.Node_SetToDefault:
		return &ast.Default{Pos: pos(n.SetToDefault.Location)}
	case *pg.Node_AExpr:
		return c.operator(n.AExpr)
	case *pg.Node_BoolExpr:
		return c.logic(n.BoolExpr)
	case *pg.Node_NullTest:
		test := &ast.Is{Pos: pos(n.NullTest.Location), Arg: c.expr(n.NullTest.Arg), Test: ast.IsNull}
		return negatedIf(n.NullTest.Nulltesttype == pg.NullTestType_IS_NOT_NULL, test)
	case *pg.Node_BooleanTest:
		name, negated := strings.CutPrefix(strings.TrimPrefix(n.BooleanTest.Booltesttype.String(), "IS_"), "NOT_")
		return negatedIf(negated, &ast.Is{Pos: pos(n.BooleanTest.Location), Arg: c.expr(n.BooleanTest.Arg), Test: ast.Test(name)})
	case *pg.Node_CaseExpr:
		e := n.CaseExpr
		return &ast.Case{Pos: pos(e.Location), Arg: c.optional(e.Arg), Whens: each(e.Args, c.when), Else: c.optional(e.Defresult)}
	case *pg.Node_CoalesceExpr:
		return &ast.Conditional{Pos: pos(n.CoalesceExpr.Location), Name: "coalesce", Args: each(n.CoalesceExpr.Args, c.expr)}
	case *pg.Node_MinMaxExpr:
		name := strings.ToLower(strings.TrimPrefix(n.MinMaxExpr.Op.String(), "IS_"))
		return &ast.Conditional{Pos: pos(n.MinMaxExpr.Location), Name: name, Args: each(n.MinMaxExpr.Args, c.expr)}
	case *pg.Node_FuncCall:
		return c.call(n.FuncCall)
	case *pg.Node_SqlvalueFunction:
		return keyword(n.SqlvalueFunction)
	case *pg.Node_TypeCast:
		return c.cast(n.TypeCast)
	case *pg.Node_CollateClause:
		checkCollation(n.CollateClause)
		return &ast.Collate{Pos: pos(n.CollateClause.Location), Arg: c.expr(n.CollateClause.Arg)}
	}
	refuseNode(node)
	return nil
}

// featureNames says what users call the nodes that are refused whole.
var featureNames = map[string]string{
	"SubLink":          "a subquery in an expression",
	"RowExpr":          "a row constructor",
	"AArrayExpr":       "ARRAY",
	"AIndirection":     "a subscript or field selection",
	"GroupingFunc":     "GROUPING",
	"NamedArgExpr":     "a named argument",
	"CurrentOfExpr":    "WHERE CURRENT OF",
	"MergeSupportFunc": "MERGE_ACTION",
	"JoinExpr":         "JOIN",
	"RangeTableSample": "TABLESAMPLE",
	"RangeTableFunc":   "XMLTABLE",
}

func refuseNode(node *pg.Node) {
	_, kind, _ := strings.Cut(fmt.Sprintf("%T", node.Node), "Node_")
	feature, known := featureNames[kind]
	switch {
	case known:
	case strings.HasPrefix(kind, "Json"):
		feature = "SQL/JSON"
	case strings.HasPrefix(kind, "Xml"):
		feature = "SQL/XML"
	default:
		feature = kind
	}
	location := int32(nowhere)
	wrapper := node.ProtoReflect()
	if field := wrapper.WhichOneof(wrapper.Descriptor().Oneofs().Get(0)); field != nil {
		if located, ok := wrapper.Get(field).Message().Interface().(interface{ GetLocation() int32 }); ok {
			location = located.GetLocation()
		}
	}
	refuse(location, feature)
}

func literal(k *pg.A_Const) *ast.Literal {
	l := &ast.Literal{Pos: pos(k.Location)}
	switch {
	case k.Isnull:
	case k.GetIval() != nil:
		l.Kind, l.Text = ast.Number, strconv.Itoa(int(k.GetIval().Ival))
	case k.GetFval() != nil:
		l.Kind, l.Text = ast.Number, k.GetFval().Fval
	case k.GetBoolval() != nil:
		l.Kind, l.Text = ast.Bool, strconv.FormatBool(k.GetBoolval().Boolval)
	case k.GetSval() != nil:
		l.Kind, l.Text = ast.String, k.GetSval().Sval
	default:
		refuse(k.Location, "a bit string")
	}
	return l
}

func columnRef(ref *pg.ColumnRef) ast.Expr {
	last := len(ref.Fields) - 1
	table := qualifiedName(ref.Fields[:last], ref.Location)
	if ref.Fields[last].GetAStar() != nil {
		return &ast.Star{Pos: table.Pos, Table: table}
	}
	return &ast.ColumnRef{Pos: table.Pos, Table: table, Name: word(ref.Fields[last])}
}

func negatedIf(negated bool, e ast.Expr) ast.Expr {
	if negated {
		return &ast.Not{Pos: ast.Pos(e.At()), Arg: e}
	}
	return e
}

func (c *converter) logic(e *pg.BoolExpr) ast.Expr {
	at, args := pos(e.Location), each(e.Args, c.expr)
	switch e.Boolop {
	case pg.BoolExprType_AND_EXPR:
		return &ast.And{Pos: at, Args: args}
	case pg.BoolExprType_OR_EXPR:
		return &ast.Or{Pos: at, Args: args}
	}
	return &ast.Not{Pos: at, Arg: args[0]}
}

func (c *converter) operator(e *pg.A_Expr) ast.Expr {
	name := qualifiedName(e.Name, e.Location)
	refuseIf(name.Schema != "" && name.Schema != "pg_catalog", e.Location, "an operator outside pg_catalog")
	at, left := name.Pos, c.optional(e.Lexpr)
	switch e.Kind {
	case pg.A_Expr_Kind_AEXPR_OP:
		return &ast.Operator{Pos: at, Name: name.Name, Left: left, Right: c.expr(e.Rexpr)}
	case pg.A_Expr_Kind_AEXPR_LIKE, pg.A_Expr_Kind_AEXPR_ILIKE:
		like, negated := strings.CutPrefix(name.Name, "!")
		return negatedIf(negated, &ast.Operator{Pos: at, Name: like, Left: left, Right: c.expr(e.Rexpr)})
	case pg.A_Expr_Kind_AEXPR_DISTINCT, pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negatedIf(e.Kind == pg.A_Expr_Kind_AEXPR_NOT_DISTINCT, &ast.Distinct{Pos: at, Left: left, Right: c.expr(e.Rexpr)})
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return &ast.Conditional{Pos: at, Name: "nullif", Args: []ast.Expr{left, c.expr(e.Rexpr)}}
	case pg.A_Expr_Kind_AEXPR_IN:
		return negatedIf(name.Name == "<>", &ast.In{Pos: at, Arg: left, List: each(e.Rexpr.GetList().Items, c.expr)})
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		bounds := each(e.Rexpr.GetList().Items, c.expr)
		between := &ast.Between{Pos: at, Arg: left, Low: bounds[0], High: bounds[1], Symmetric: strings.HasSuffix(name.Name, "SYMMETRIC")}
		return negatedIf(strings.HasPrefix(name.Name, "NOT"), between)
	case pg.A_Expr_Kind_AEXPR_SIMILAR:
		refuse(e.Location, "SIMILAR TO")
	}
	refuse(e.Location, "a comparison with ANY or ALL")
	return nil
}

func (c *converter) when(node *pg.Node) ast.When {
	when := node.GetCaseWhen()
	return ast.When{Pos: pos(when.Location), Condition: c.expr(when.Expr), Result: c.expr(when.Result)}
}

func (c *converter) call(f *pg.FuncCall) *ast.Call {
	refuseIf(f.Over != nil, f.Location, "a window function")
	refuseIf(f.AggWithinGroup, f.Location, "WITHIN GROUP")
	refuseIf(f.AggOrder != nil, f.Location, "ORDER BY in an aggregate")
	refuseIf(f.FuncVariadic, f.Location, "VARIADIC")
	return &ast.Call{
		Pos: pos(f.Location), Name: qualifiedName(f.Funcname, f.Location), Args: each(f.Args, c.expr),
		Star: f.AggStar, Distinct: f.AggDistinct, Filter: c.optional(f.AggFilter),
	}
}

func keyword(f *pg.SQLValueFunction) *ast.Keyword {
	name, hasPrecision := strings.CutSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N")
	k := &ast.Keyword{Pos: pos(f.Location), Name: strings.ToLower(name), Precision: -1}
	if hasPrecision {
		k.Precision = int(f.Typmod)
	}
	return k
}

func checkCollation(clause *pg.CollateClause) {
	switch name := qualifiedName(clause.Collname, clause.Location); strings.TrimPrefix(name.String(), "pg_catalog.") {
	case "C", "POSIX", "default", "ucs_basic": // all sort by bytes
	default:
		refuse(clause.Location, fmt.Sprintf("collation %q", name))
	}
}
