package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

const maxMistakes = 50 // reported for one definition

// Define works out what a statement does to the catalog. Env evaluates the default of a column that is added.
// Catalog.Apply has the last word on whether a name is taken.
func Define(statement ast.Definition, context Context, env *expr.Env) (*plan.Definition, error) {
	d := &definition{binder: newBinder(context), env: env, reads: map[string][]string{}}
	d.Edit.Base = context.Catalog.Version
	if err := try(func() { d.define(statement) }); err != nil {
		return nil, err
	}
	if len(d.Params) > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(d.Params))
	}
	return &d.Definition, nil
}

// A definition is an edit under construction. It goes on past a mistake in a table, so that all are reported at once.
type definition struct {
	*binder
	plan.Definition
	env      *expr.Env
	draft    *catalog.Table // that is being created or altered
	mistakes []*sqlerr.Error
	reads    map[string][]string // see columnsIn
}

func (d *definition) define(statement ast.Definition) {
	switch s := statement.(type) {
	case *ast.CreateSchema:
		d.createSchema(s)
	case *ast.CreateTable:
		d.createTable(s)
	case *ast.CreateView:
		d.createView(s)
	case *ast.CreateRollup:
		d.createRollup(s)
	case *ast.Refresh:
		d.refresh(s)
	case *ast.CreateIndex:
		d.createIndex(s)
	case *ast.Alter:
		d.alter(s)
	case *ast.CreateSubscription:
		d.createSubscription(s)
	case *ast.AlterSubscription:
		d.alterSubscription(s)
	case *ast.Drop:
		d.drop(s)
	case *ast.Comment:
		d.comment(s)
	case *ast.CreateRole:
		d.createRole(s)
	case *ast.AlterRole:
		d.alterRole(s)
	case *ast.GrantRole:
		d.grantRole(s)
	case *ast.Grant:
		d.grant(s)
	case *ast.AlterSchemaOwner:
		d.alterSchemaOwner(s)
	case *ast.ReassignOwned:
		d.reassignOwned(s)
	case *ast.DropOwned:
		d.dropOwned(s)
	}
	if d.report(); d.draft != nil {
		d.Edit.Tables = append(d.Edit.Tables, d.draft)
	}
}

func (d *definition) notice(code sqlerr.Code, format string, args ...any) {
	d.Notices = append(d.Notices, sqlerr.New(code, format, args...))
}

// failUnless fails with err, or gives it as a notice if IF EXISTS or IF NOT EXISTS excuses it.
func (d *definition) failUnless(excused bool, err *sqlerr.Error) {
	if !excused {
		fail(0, err)
	}
	code := sqlerr.SuccessfulCompletion
	if slices.Contains([]sqlerr.Code{sqlerr.DuplicateSchema, sqlerr.DuplicateTable, sqlerr.DuplicateColumn}, err.Code) {
		code = err.Code
	}
	d.notice(code, "%s, skipping", err.Message)
}

// isFree reports whether a relation can be created, and fails instead of saying no unless that is excused.
func (d *definition) isFree(schema, name string, excused bool) bool {
	taken := d.Catalog.Lookup(schema, name).Exists()
	if taken {
		d.failUnless(excused, sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name))
	}
	return !taken
}

func (d *definition) attempt(step func()) {
	if len(d.mistakes) < maxMistakes {
		if err := try(step); err != nil {
			d.mistakes = append(d.mistakes, err)
		}
	}
}

func (d *definition) note(at int, err error) { d.attempt(func() { fail(at, err) }) }

// report fails with the first mistake in the text, and lists the others in its detail.
func (d *definition) report() {
	if len(d.mistakes) == 0 {
		return
	}
	slices.SortStableFunc(d.mistakes, func(a, b *sqlerr.Error) int { return a.Offset - b.Offset })
	first := d.mistakes[0]
	if others := d.mistakes[1:]; len(others) > 0 {
		lines := mapped(others, func(e *sqlerr.Error) string { return strings.TrimSpace(fmt.Sprintf("Also: %s. %s", e.Message, e.Hint)) })
		first = first.WithDetail("%s", strings.TrimSpace(first.Detail+"\n"+strings.Join(lines, "\n")))
	}
	fail(0, first)
}

// ChooseName joins words and a suffix as PostgreSQL does for an object that was given no name.
func ChooseName(words []string, suffix string, taken func(string) bool) string {
	stem := strings.Join(words, "_")
	for n, ending := 1, "_"+suffix; ; n, ending = n+1, "_"+suffix+strconv.Itoa(n) {
		if name := strings.ToValidUTF8(stem[:min(len(stem), types.MaxNameBytes-len(ending))], "") + ending; !taken(name) {
			return name
		}
	}
}

func (d *definition) createSchema(s *ast.CreateSchema) {
	owner := d.role(s.Owner)
	switch name := cmp.Or(s.Name, owner.Name); {
	case strings.HasPrefix(name, "pg_") || name == catalog.StandardSchema:
		fail(0, sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", name).
			WithDetail(`The prefix "pg_" and the name "information_schema" are reserved.`))
	case d.Catalog.Schema(name) != nil:
		d.failUnless(s.IfNotExists, sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name))
	default:
		d.Edit.Schemas = []catalog.Schema{{Name: name, ACL: catalog.ACL{Owner: owner.ID}}}
	}
}

func (d *definition) comment(s *ast.Comment) {
	if s.Kind == ast.SchemaKind {
		schema := d.userSchema(s.Name.Name)
		schema.Comment = s.Text
		d.Edit.Schemas = []catalog.Schema{schema}
		return
	}
	r := d.existing(s.Name)
	checkNotSystem(r, s.Name)
	if s.Kind != ast.ColumnKind {
		checkKind(r, s.Name, s.Kind)
	} else if r.View == nil {
		checkKind(r, s.Name, ast.TableKind)
	}
	if e := d.editable(r); s.Kind == ast.ColumnKind {
		e.column(s.Column).Comment = s.Text
	} else {
		*e.comment = s.Text
	}
}
