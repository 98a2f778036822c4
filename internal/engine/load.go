package engine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/files"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/sql/parse"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// A Load is COPY FROM for several paths, with a report at the end.
type Load struct {
	Table    string   // as SQL would name it
	Paths    []string // files, patterns or folders; "-" is Stdin
	Settings []ingest.Setting
	Stdin    io.Reader
	// Progress is told the bytes read, their total and the rows so far. Calls do not overlap.
	Progress func(read, total, rows int64)
}

// Loaded says what a load did.
type Loaded struct {
	Rows         int64  `json:"rows"` // these names are stored with a request's id
	Rejected     int64  `json:"rejected"`
	Stale        int64  `json:"stale"`         // of the Rows, those skipped for their version; in a transaction, its commit tells
	Expired      int64  `json:"expired"`       // likewise, those skipped for their time
	RejectsQuery string `json:"rejects_query"` // shows the rejected rows
	Definition   string `json:"definition"`    // the CREATE TABLE or ALTER TABLE that it ran, or in a dry run would run, if any
}

// LoadReport is the Message of the notice that ends a COPY from an archive. Its Detail is Loaded as JSON.
const LoadReport = "load report"

// Load loads all of the files or nothing. Outside a transaction, any change to the table is part of the same commit.
func (s *Session) Load(ctx context.Context, load Load) (*Loaded, error) {
	l := &loader{progress: load.Progress}
	err := s.execute(ctx, doing(telemetry.Write, "load into", load.Table), nil, func(x *execution) error {
		statement, err := load.statement()
		if err != nil {
			return err
		}
		access := x.db.opts.Files
		access.Stdin = load.Stdin
		err = l.run(x, statement, access)
		x.activity.rows = l.loaded.Rows
		return err
	})
	if err != nil {
		return nil, err
	}
	return &l.loaded, nil
}

func (load Load) statement() (*ast.Load, error) {
	name, err := parse.ParseName(load.Table)
	statement := &ast.Load{CopyInto: ast.CopyInto{Table: name}, Paths: load.Paths}
	for _, s := range load.Settings {
		statement.Options = append(statement.Options, ast.Option{Name: s.Name, Value: s.Value, HasValue: true})
	}
	return statement, err
}

// Remote returns the statement that runs the load on a server, and the options with which files.Send makes its data.
func (load Load) Remote() (sql string, reading *ingest.Options, _ error) {
	statement, err := load.statement()
	if err != nil {
		return "", nil, err
	}
	if _, reading, err = loadOptions(statement); err != nil {
		return "", nil, err
	}
	options := []string{"archive 'tar'"}
	for _, s := range load.Settings {
		options = append(options, parse.QuoteIdent(s.Name)+" "+parse.QuoteString(s.Value))
	}
	return "COPY " + nameText(statement.Table) + " FROM STDIN (" + strings.Join(options, ", ") + ")", reading, nil
}

func loadOptions(statement *ast.Load) (bind.LoadOptions, *ingest.Options, error) {
	own, err := bind.OptionsOf(statement)
	if err != nil {
		return own, nil, err
	}
	var settings []ingest.Setting
	for _, o := range own.Reading {
		settings = append(settings, ingest.Setting{Name: o.Name, Value: o.Value})
	}
	reading, err := ingest.ParseOptions(settings, bind.ParseType)
	return own, reading, err
}

// copyFiles runs a load that came as SQL, where notices take the place of the report.
func (x *execution) copyFiles(statement *ast.Load, r *Result) error {
	l := new(loader)
	if err := l.run(x, statement, x.db.opts.Files); err != nil {
		return err
	}
	r.tag, r.counts, r.wrote, r.rows = "COPY", true, true, l.loaded.Rows
	s := x.session
	if l.Archive && s.client.Notice != nil {
		report, err := json.Marshal(l.loaded)
		s.client.Notice(Notice{"NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, LoadReport).WithDetail("%s", report)})
		return err
	}
	if l.loaded.Definition != "" {
		verb := "ran"
		if l.DryRun {
			verb = "would run"
		}
		s.notify("NOTICE", sqlerr.New(sqlerr.SuccessfulCompletion, "the load %s this statement", verb).WithDetail("%s", l.loaded.Definition))
	}
	if l.intake != nil {
		l.intake.announceRejects()
	}
	x.announceSkipped(shard.Count{Stale: l.loaded.Stale, Expired: l.loaded.Expired})
	return nil
}

// A loader runs one load.
type loader struct {
	bind.LoadOptions
	x         *execution
	statement *ast.Load
	reading   *ingest.Options
	files     *files.Files
	upload    *Upload // if that is where the data comes from
	progress  func(read, total, rows int64)
	rows      atomic.Int64 // for progress

	mu       sync.Mutex
	warnings []*sqlerr.Error // of the readers

	attempt
}

// An attempt is the part of a load that depends on the table's definition.
type attempt struct {
	was, table *catalog.Table    // before and after the load; was is nil for a new table
	unfit      map[string]string // by column, what to do about values that no widening lets in
	dateOrders []string          // that the files settled
	intake     *intake
	notices    []Notice // for when it has succeeded
	loaded     Loaded
}

// loadAttempts is how often a load starts over because its table was created or altered meanwhile.
const loadAttempts = 3

var errRedefined = sqlerr.New(sqlerr.SerializationFailure, "the table's definition kept changing during the load").WithHint("Run the load again.")

func (l *loader) run(x *execution, statement *ast.Load, access ingest.Access) (err error) {
	l.x, l.statement = x, statement
	if l.LoadOptions, l.reading, err = loadOptions(statement); err != nil {
		return err
	}
	if !l.DryRun {
		if err := x.session.allowWrite("COPY"); err != nil {
			return err
		}
	}
	if err := l.findTable(); err != nil { // before the client sends anything
		return err
	}
	defer l.passOnWarnings()
	if l.files, err = l.open(access); err != nil {
		return err
	}
	defer l.files.Close()
	for try := 1; ; try++ {
		if err = l.try(); !errors.Is(err, errRedefined) || try == loadAttempts {
			return err
		}
	}
}

func (l *loader) open(access ingest.Access) (*files.Files, error) {
	l.reading.Warn = func(warning *sqlerr.Error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.warnings = append(l.warnings, warning)
	}
	if l.progress != nil {
		l.reading.Progress = func(done, total int64) { l.progress(done, total, l.rows.Load()) }
	}
	if l.upload != nil {
		l.reading.Literal = !l.upload.IsFile
		return files.Of(l.x.ctx, l.upload.Data, l.reading)
	}
	if l.statement.Paths != nil {
		if err := l.x.authorizeFiles(); err != nil {
			return nil, err
		}
		return files.Open(l.x.ctx, l.statement.Paths, l.reading, access)
	}
	data, err := l.x.copyIn(len(l.statement.Columns), l.reading.Format != fileformat.JSON)
	if err != nil {
		return nil, err
	}
	if l.Archive {
		return files.Receive(l.x.ctx, data, l.reading)
	}
	return files.Open(l.x.ctx, []string{"-"}, l.reading, ingest.Access{Stdin: data})
}

// passOnWarnings gives each warning once, although the files may have been read several times.
func (l *loader) passOnWarnings() {
	given := map[string]bool{}
	for _, warning := range l.warnings {
		if text := warning.Error(); !given[text] {
			given[text] = true
			l.x.session.notify("WARNING", warning)
		}
	}
}

func (l *loader) note(severity string, message *sqlerr.Error) {
	l.notices = append(l.notices, Notice{severity, message})
}

func (l *loader) try() error {
	if err := l.findTable(); err != nil {
		return err
	}
	if err := l.defineTable(); err != nil {
		return err
	}
	if !l.DryRun {
		if err := l.write(); err != nil {
			return err
		}
	} else if l.upload != nil && l.upload.Preview != nil {
		if err := l.preview(); err != nil {
			return err
		}
	}
	for _, notice := range l.notices {
		l.x.session.notify(notice.Severity, notice.Error)
	}
	return nil
}

func nameText(name ast.Name) string {
	if name.Schema == "" {
		return parse.QuoteIdent(name.Name)
	}
	return parse.QuoteIdent(name.Schema) + "." + parse.QuoteIdent(name.Name)
}
