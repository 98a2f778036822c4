package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/pgcatalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/optimize"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Statement is one parsed statement. The zero Statement is the empty query, which does nothing and has no tag.
type Statement struct {
	script  string
	tree    ast.Statement
	label   label
	parsing time.Duration // of the whole script, in its first statement
}

// Parse splits a script into its statements, of which there may be none.
func Parse(script string) ([]Statement, error) {
	var statements []Statement
	traceparent := commentedParent(script)
	err := sqlerr.Guard(func() error {
		return parse.Each(script, func(tree ast.Statement, text string) {
			statements = append(statements, Statement{script: script, tree: tree, label: labelOf(script, text, traceparent, tree)})
		})
	})
	if err != nil {
		return nil, err
	}
	return statements, nil
}

// Parse is the package's, for statements that the session will prepare once. Their time and errors count as its own.
func (s *Session) Parse(script string) ([]Statement, error) {
	if s.db.telemetry == nil {
		return Parse(script)
	}
	began := telemetry.Now()
	statements, err := Parse(script)
	if err != nil {
		s.db.telemetry.CountError(s.client.Door, err)
	} else if len(statements) > 0 {
		statements[0].parsing = telemetry.Since(began)
	}
	return statements, err
}

// A Column is one column of a result.
type Column struct {
	Name string
	Type types.Type
}

// An Origin is the attrelid and attnum, in pg_attribute, of the stored column that a result's column shows. It is zero
// for a computed one.
type Origin struct {
	Table  uint32
	Column uint16
}

func originsOf(statement plan.Statement) []Origin {
	query, ok := statement.(*plan.Query)
	if !ok {
		return nil
	}
	origins := make([]Origin, len(query.Names))
	for i, origin := range query.Origins {
		if oid := pgcatalog.RelationOID(origin.Table); oid != 0 && origin.Column > 0 {
			origins[i] = Origin{uint32(oid), uint16(origin.Column)}
		}
	}
	return origins
}

func textColumns(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, types.Text.Type()}
	}
	return columns
}

// Prepared is a statement that is ready to run, any number of times, in the session that prepared it.
type Prepared struct {
	Script  string // the text that was parsed, in which errors' offsets count
	Params  []types.Type
	Columns []Column // nil unless the statement returns rows
	Origins []Origin // of a query's columns, or nil

	tree     ast.Statement
	literals []*vector.Vector // that a look-up's plan takes as parameters
	binding

	label label
	spent telemetry.Times // on preparing it, which counts towards its first run
}

func (p *Prepared) opening() opening {
	o := opening{label: p.label, spent: p.spent}
	p.spent = telemetry.Times{}
	return o
}

// A binding is a plan, and what it is good for. Its plan is nil for a statement that acts on the session alone,
// and for a definition.
type binding struct {
	plan     plan.Statement
	needs    []catalog.Need
	version  uint64
	zone     *time.Location
	path     []string
	sizes    optimize.Sizes
	rollups  bool // they were enabled
	verdicts []verdict
	took     time.Duration
	files    bool // it reads some, so it is good for one run
	rereads  bool // see rereadsTarget
}

// Prepare checks a statement and infers the types of the parameters that are Unknown or absent in params.
// With a name other than "", the session remembers it until Deallocate, DEALLOCATE or DISCARD ALL.
func (s *Session) Prepare(ctx context.Context, name string, statement Statement, params []types.Type) (p *Prepared, err error) {
	o := opening{label: statement.label, spent: telemetry.Times{telemetry.Parse: statement.parsing}, prepares: true}
	if name != "" { // it may run much later or never, so this is a statement of its own
		o.kind = telemetry.Other
	}
	var spent *telemetry.Times
	err = s.executeTree(ctx, o, statement.tree, nil, func(x *execution) (err error) {
		if name == "" {
			x.activity.handed, spent = true, &x.activity.watch.Spent
			if p = x.prepareLookUp(statement, params); p != nil {
				return nil
			}
		}
		if p, err = x.prepare(name, statement, params); err == nil {
			x.keepInspected()
		}
		return err
	})
	if err == nil && spent != nil {
		p.spent = *spent
	}
	return p, err
}

func (x *execution) prepare(name string, statement Statement, params []types.Type) (_ *Prepared, err error) {
	s := x.session
	p := &Prepared{Script: statement.script, Params: params, tree: statement.tree, label: statement.label}
	if err := s.admit(p.tree); err != nil {
		return nil, err
	}
	if s.prepared.byName[name] != nil {
		return nil, sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	switch tree := p.tree.(type) {
	case *ast.Show:
		p.Columns, err = showColumns(tree)
	case *ast.Execute:
		var executed *Prepared
		if executed, err = x.executed(tree); err == nil {
			p.Columns, p.Origins = executed.Columns, executed.Origins
		}
	case *ast.Fetch:
		if !tree.Move {
			var c *cursor
			if c, err = s.cursor(tree.Cursor); err == nil {
				p.Columns, p.Origins = c.columns, c.origins
			}
		}
	case ast.SessionStatement, ast.Definition, *ast.Load, nil:
	default:
		p.binding, p.Params, err = x.bind(p, s.catalog())
		p.Columns, p.Origins = resultColumns(p.plan), originsOf(p.plan)
	}
	if err != nil {
		return nil, err
	}
	if name != "" {
		if err := s.prepared.add(name, p); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// These are generous, as some drivers prepare every statement and deallocate none.
const (
	maxPrepared      = 100_000
	maxPreparedBytes = 256 << 20
)

// A preparedSet is a session's named statements. The zero value is empty.
type preparedSet struct {
	byName map[string]*Prepared
	bytes  int // of their names and scripts
}

func (set *preparedSet) add(name string, p *Prepared) error {
	bytes := set.bytes + len(name) + len(p.Script)
	if len(set.byName) >= maxPrepared || bytes > maxPreparedBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can have at most %d prepared statements, in %d MiB of text", maxPrepared, maxPreparedBytes>>20).
			WithHint("DEALLOCATE some, or limit the driver's cache of statements.")
	}
	if set.byName == nil {
		set.byName = map[string]*Prepared{}
	}
	set.byName[name], set.bytes = p, bytes
	return nil
}

func (set *preparedSet) remove(name string) {
	if p := set.byName[name]; p != nil {
		set.bytes -= len(name) + len(p.Script)
		delete(set.byName, name)
	}
}

// executed returns the statement that an EXECUTE runs.
func (x *execution) executed(statement *ast.Execute) (*Prepared, error) {
	p, err := x.session.Prepared(statement.Name)
	if err != nil {
		return nil, err
	}
	switch p.plan.(type) {
	case *plan.Query, *plan.Insert, *plan.Update, *plan.Delete:
	default:
		return nil, sqlerr.Unsupported("EXECUTE of anything but SELECT, INSERT, UPDATE and DELETE")
	}
	if statement.Explain == nil {
		return p, nil
	}
	p, err = x.prepare("", Statement{script: p.Script, tree: &ast.Explain{Statement: p.tree, Options: statement.Explain.Options}}, p.Params)
	return p, withoutOffset(err)
}

// withoutOffset is for an error that points into another text than the client's last.
func withoutOffset(err error) error {
	if err == nil || sqlerr.From(err).Offset == 0 {
		return err
	}
	placeless := *sqlerr.From(err)
	placeless.Offset = 0
	return &placeless
}

// Prepared finds a named statement.
func (s *Session) Prepared(name string) (*Prepared, error) {
	if p := s.prepared.byName[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
}

// Deallocate forgets a named statement, if there is one.
func (s *Session) Deallocate(name string) { s.prepared.remove(name) }

// admit refuses what a failed transaction may not run.
func (s *Session) admit(tree ast.Statement) error {
	if s.txn != nil && s.txn.failed && !endsFailure(tree) {
		return errFailedTransaction
	}
	switch tree.(type) {
	case *ast.Query, *ast.Explain, *ast.Show:
	default:
		if s.client.QueriesOnly {
			return errOnlyQueries
		}
	}
	return nil
}

var errOnlyQueries = sqlerr.New(sqlerr.ReadOnlyTransaction, "a read-only request runs only queries, EXPLAIN and SHOW")

func (x *execution) bind(p *Prepared, tables *catalog.Catalog) (binding, []types.Type, error) {
	defer x.enter(x.enter(telemetry.Plan))
	s, names, start := x.session, x.names(tables), time.Now()
	var needs []catalog.Need
	names.Params, names.Require = p.Params, noting(&needs)
	bound, params, err := bind.Bind(p.tree, names)
	if err != nil {
		return binding{}, nil, err
	}
	rereads := s.db.cluster != nil && rereadsTarget(bound)
	var sizes optimize.Sizes
	data := &offers{glance: &glance{tableSource{session: s}}, x: x, tables: tables}
	defer data.release()
	if rows := bound.Rows(); rows != nil {
		if !s.db.opts.NoOptimizer {
			*rows, sizes = optimize.Until(x.ctx.Done(), *rows, data)
		}
		if err := x.interrupted(); err != nil {
			return binding{}, nil, err
		}
		if *rows = s.db.distribute(*rows); s.db.opts.SerializePlans {
			if *rows, err = s.db.throughWire(*rows); err != nil {
				return binding{}, nil, err
			}
		}
	}
	return binding{
		bound, needs, tables.Version, s.Zone(), s.current.path, sizes, x.usesRollups(), data.verdicts, time.Since(start), x.files != nil, rereads,
	}, params, nil
}

func (db *DB) throughWire(node plan.Node) (plan.Node, error) {
	data, err := plan.Marshal(node)
	if err != nil {
		return nil, err
	}
	return plan.Unmarshal(data, db.functions)
}

// Drivers know these words, and prepare the statement again.
var errResultChanged = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")

// fits reports whether p's names and literals still mean what they meant.
func (x *execution) fits(p *Prepared, tables *catalog.Catalog) bool {
	s := x.session
	return !p.files && p.version == tables.Version && p.zone == s.Zone() && slices.Equal(p.path, s.current.path) && p.rollups == x.usesRollups()
}

// refresh binds p again if the tables, their sizes, the settings or the roll-ups that can serve it have changed, or files may have.
// It comes before every run of a plan, and refuses one that the user may not run.
func (x *execution) refresh(p *Prepared, tables *catalog.Catalog) error {
	data := &glance{tableSource{session: x.session}}
	defer data.release()
	if x.fits(p, tables) && !p.sizes.Outdated(data) && x.stand(p.verdicts, data) {
		return x.authorize(p.needs...)
	}
	fresh, _, err := x.bind(p, tables)
	if err != nil {
		return err
	}
	if !slices.Equal(resultColumns(fresh.plan), p.Columns) {
		return errResultChanged
	}
	p.binding, p.Origins = fresh, originsOf(fresh.plan)
	return x.authorize(p.needs...)
}

func resultColumns(statement plan.Statement) []Column {
	switch statement := statement.(type) {
	case *plan.Explain:
		return textColumns("QUERY PLAN")
	case *plan.Query:
		columns := make([]Column, len(statement.Names))
		for i, column := range statement.Node.Columns() {
			columns[i] = Column{statement.Names[i], column.Type}
		}
		return columns
	case plan.Write:
		var columns []Column
		for _, column := range statement.Into().Returning {
			columns = append(columns, Column{column.Name, column.Type})
		}
		return columns
	}
	return nil
}
