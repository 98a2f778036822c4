package millrace

import (
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A backend is where statements run: in this process or on a server. Both hand out the engine's vectors and
// errors, so nothing above them can tell which it has.
type backend interface {
	// acquire returns a session that bears no trace of earlier use.
	acquire(ctx context.Context) (session, error)
	close() error
}

// A session is for one goroutine at a time. Several of its results may be open at once.
type session interface {
	query(ctx context.Context, sql string, args []any) (result, error)
	// run runs any number of statements, and drops their rows.
	run(ctx context.Context, script string, data transfer) (outcome, error)
	status() engine.Status
	// release rolls back what is open.
	release()
}

// A result is the rows of one statement.
type result interface {
	columns() []engine.Column // nil unless it returns rows
	// next returns a Flat batch that is not empty, or nil after the last. The batch is borrowed until the next
	// call or close, and must be read under sqlerr.Guard.
	next() (*vector.Batch, error)
	// detached reports whether the rest of the rows can be read without the session.
	detached() bool
	tag() string // once the rows have ended
	close()
}

// A transfer is the client's end of a COPY.
type transfer struct {
	in  []byte
	out io.Writer
}

// An outcome is what some statements did, going by their command tags.
type outcome struct {
	written int64
	lastTag string
	worked  bool // a statement was not a SET
}

func (o *outcome) add(tag string, returnsRows bool) {
	verb, _, _ := strings.Cut(tag, " ")
	o.lastTag, o.worked = tag, o.worked || tag != "SET"
	if verb == "SELECT" && returnsRows || verb == "FETCH" || verb == "MOVE" {
		return
	}
	if n, err := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64); err == nil {
		o.written += n
	}
}

// execute runs a script, or one statement with its arguments, to its end.
func execute(ctx context.Context, s session, sql string, args []any, data transfer) (done outcome, _ error) {
	if len(args) == 0 {
		if err := checkCall(sql, nil, data); err != nil {
			return done, err
		}
		return s.run(ctx, sql, data)
	}
	r, err := startQuery(ctx, s, sql, args)
	if err != nil {
		return done, err
	}
	defer r.close()
	if err := drain(r); err != nil {
		return done, err
	}
	done.add(r.tag(), r.columns() != nil)
	return done, nil
}

// startQuery starts one statement. One that returns no rows has ended by then.
func startQuery(ctx context.Context, s session, sql string, args []any) (result, error) {
	if err := checkCall(sql, args, transfer{}); err != nil {
		return nil, err
	}
	r, err := s.query(ctx, sql, args)
	if err == nil && r.columns() == nil {
		err = drain(r)
	}
	return r, err
}

func drain(r result) error {
	for {
		if batch, err := r.next(); batch == nil {
			return err
		}
	}
}

// checkCall refuses, before anything has run, what the wire cannot carry and a COPY that has no other end.
func checkCall(sql string, args []any, data transfer) error {
	if len(args) > math.MaxUint16 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a statement can have at most %d arguments", math.MaxUint16)
	}
	lower := strings.ToLower(sql)
	suspect := strings.Contains(lower, "stdin") || strings.Contains(lower, "stdout") || strings.Contains(sql, "\x00")
	if data.in != nil || data.out == nil && !suspect {
		return nil // most statements, which need not be parsed twice
	}
	statements, err := engine.Parse(sql)
	if err != nil {
		return err
	}
	exports := false
	for _, statement := range statements {
		in, out := statement.Copies()
		switch exports = exports || out; {
		case in:
			return sqlerr.Unsupported("COPY FROM STDIN in the Go library").WithHint("Name a file, or use a Table or its Writer.")
		case out && data.out == nil:
			return sqlerr.Unsupported("COPY TO STDOUT outside Export").WithHint("Name a file, or call Export.")
		}
	}
	if data.out != nil && !exports {
		return sqlerr.Unsupported("Export without a COPY TO STDOUT").WithHint("Wrap the query in COPY (...) TO STDOUT.")
	}
	return nil
}

// parseOne reads SQL that must be a single statement.
func parseOne(sql string) (engine.Statement, error) { return onlyOne(engine.Parse(sql)) }

func onlyOne(statements []engine.Statement, err error) (engine.Statement, error) {
	if err != nil {
		return engine.Statement{}, err
	}
	if len(statements) != 1 {
		return engine.Statement{}, sqlerr.New(sqlerr.SyntaxError, "expected one statement, found %d", len(statements)).
			WithHint("Only Exec without arguments runs several.")
	}
	return statements[0], nil
}

// A leased result has a session to itself, and gives it back as early as it can.
type leased struct {
	result
	session session // nil once released
}

func (l *leased) next() (*vector.Batch, error) {
	batch, err := l.result.next()
	if l.detached() {
		l.release()
	}
	return batch, err
}

func (l *leased) close() {
	l.result.close()
	l.release()
}

func (l *leased) release() {
	if l.session != nil {
		l.session.release()
		l.session = nil
	}
}
