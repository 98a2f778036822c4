package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A FileInspector returns the columns that files have, and about how many rows.
type FileInspector func(plan.Files) (columns []catalog.Column, rows float64, _ error)

var fileFunctions = fileformat.ReadFunctions()

// fileCall returns the call if an item of FROM is a function that reads files, and nothing more.
func fileCall(from *ast.TableFunc) *ast.Call {
	call, ok := from.Calls[0].(*ast.Call)
	if !ok || len(from.Calls) > 1 || !slices.Contains(fileFunctions, builtin(call.Name)) {
		return nil
	}
	if from.Ordinality {
		fail(call.At(), sqlerr.Unsupported("%s with WITH ORDINALITY", call.Name.Name).WithHint("Select row_number() OVER ()."))
	}
	return call
}

func checkNotFileFunction(name string, at int) {
	if slices.Contains(fileFunctions, name) {
		fail(at, sqlerr.Unsupported("%s other than as an item of FROM", name).WithHint("Write SELECT * FROM %s('path').", name))
	}
}

func (s *scope) readFiles(call *ast.Call, alias ast.Alias) (plan.Node, *relation) {
	name := call.Name.Name
	if s.uses != nil {
		fail(call.At(), sqlerr.Unsupported("%s in a view", name).WithDetail("A file's columns can change, and a view's cannot.").
			WithHint("Use WITH, or CREATE TABLE ... AS."))
	}
	checkNotAggregate(call)
	node := &plan.ReadFiles{Files: s.fileArguments(call)}
	columns, rows, err := s.InspectFiles(node.Files)
	check(call.At(), err)
	if len(columns) > maxListEntries {
		failf(call.At(), sqlerr.TooManyColumns, "the files have %d columns, and %s can read at most %d", len(columns), name, maxListEntries)
	}
	node.Cols, node.Rows = mapped(columns, func(c catalog.Column) expr.Column { return s.newColumn(c.Name, c.Type) }), rows
	return node, newRelation(name, alias, node.Cols)
}

func (s *scope) fileArguments(call *ast.Call) plan.Files {
	name := call.Name.Name
	misuse := sqlerr.New(sqlerr.UndefinedFunction, "%s takes a path or an array of paths, and then options by name", name).
		WithHint("Write %s('path', option => 'value').", name)
	files := plan.Files{Format: strings.TrimPrefix(name, "read_")}
	for i, arg := range call.Args {
		switch named, isNamed := arg.(*ast.Named); {
		case isNamed == (i == 0) || call.Variadic:
			fail(ast.Start(arg), misuse)
		case !isNamed:
			files.Paths = s.constantTexts(name, arg)
		case named.Name == "format":
			fail(named.At(), sqlerr.New(sqlerr.SyntaxError, `%s has no option "format"`, name).
				WithHint("Choose among %s.", strings.Join(fileFunctions, ", ")))
		default:
			for _, value := range s.constantTexts(name, named.Arg) {
				files.Settings = append(files.Settings, plan.FileSetting{Name: named.Name, Value: value})
			}
		}
	}
	if len(files.Paths) == 0 {
		fail(call.At(), misuse)
	}
	return files
}

// constantTexts returns the text of an argument, or of each of its elements.
func (s *scope) constantTexts(name string, arg ast.Expr) []string {
	at := ast.Start(arg)
	e := s.settle(s.newScope(s).in(inTableFunc).operand(arg))
	if !e.IsImmutable() || len(e.Columns()) > 0 {
		fail(at, sqlerr.Unsupported("an argument of %s that is not a constant", name).
			WithDetail("The files decide the statement's columns, so they must be known when it is prepared."))
	}
	values, err := expr.Evaluate(e, nil)
	check(at, err)
	if values.Type.IsArray() && !values.IsNull(0) {
		array := values
		values = new(vector.Vector)
		values.SetElements(array.Type.Elem(), array.Strings[0])
	}
	texts, toText := make([]string, values.Len), format.TextPrinter(values.Type, s.Zone)
	for i := range texts {
		if values.IsNull(i) {
			failf(at, sqlerr.NullValueNotAllowed, "an argument of %s is NULL", name)
		}
		texts[i] = string(toText(nil, values, i))
	}
	return texts
}
