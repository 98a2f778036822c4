package millrace

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// Open opens the database in dir, or creates one if dir is missing or empty. If another process holds the
// directory, the error's Code is 55006.
func Open(dir string, options ...Option) (*DB, error) {
	chosen := engine.Options{Files: ingest.Access{AnyPath: true}}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&chosen)
		}
	}
	db, err := engine.Open(dir, chosen)
	if err != nil {
		return nil, publicError(err)
	}
	return &DB{backend: embedded{db}}, nil
}

// embedded is the backend that runs in this process.
type embedded struct{ *engine.DB }

func (e embedded) close() error { return e.Close() }

func (e embedded) acquire(context.Context) (_ session, err error) {
	s := new(embeddedSession)
	s.Session, err = e.NewSession(engine.Client{
		Notice: logWarning,
		CopyIn: func(context.Context, int, bool) (io.Reader, error) { return bytes.NewReader(s.data.in), nil },
		CopyOut: func(int, bool) (io.WriteCloser, error) {
			return flusher{bufio.NewWriterSize(s.data.out, exportBuffer)}, nil
		},
	})
	return s, err
}

type flusher struct{ *bufio.Writer }

func (f flusher) Close() error { return f.Flush() }

type embeddedSession struct {
	*engine.Session
	data transfer // of the running script
}

func (s *embeddedSession) status() engine.Status { return s.Status() }

func (s *embeddedSession) release() { s.Close() }

func (s *embeddedSession) run(ctx context.Context, script string, data transfer) (done outcome, _ error) {
	if err := ctx.Err(); err != nil {
		return done, err
	}
	s.data = data
	err := s.Run(ctx, script, func(r *engine.Result) error {
		err := drain(embeddedResult{r})
		done.add(r.Tag(), r.Columns != nil)
		return err
	})
	return done, err
}

func (s *embeddedSession) query(ctx context.Context, sql string, args []any) (result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	statement, err := onlyOne(s.Parse(sql))
	if err != nil {
		return nil, s.fail(err)
	}
	prepared, err := s.Prepare(ctx, "", statement, nil)
	if err != nil {
		return nil, err
	}
	texts, err := argumentTexts(prepared.Params, args)
	if err != nil {
		return nil, err // which a server never hears of, so the transaction goes on
	}
	if len(args) != len(prepared.Params) {
		return nil, s.fail(wrongArgumentCount(len(prepared.Params), len(args)))
	}
	params := make([]*vector.Vector, len(args))
	for i, t := range prepared.Params {
		if texts[i] == nil {
			params[i] = vector.Null(t)
		} else if params[i], err = format.ParseValue(t, s.Zone(), vector.AsString(texts[i])); err != nil {
			return nil, s.fail(sqlerr.From(err).In("parameter $%d", i+1))
		}
	}
	r, err := s.Execute(ctx, prepared, params)
	return embeddedResult{r}, err
}

func (s *embeddedSession) fail(err error) error {
	s.Fail()
	return err
}

type embeddedResult struct{ *engine.Result }

func (r embeddedResult) columns() []engine.Column     { return r.Columns }
func (r embeddedResult) next() (*vector.Batch, error) { return r.Next() }
func (r embeddedResult) detached() bool               { return false }
func (r embeddedResult) tag() string                  { return r.Tag() }
func (r embeddedResult) close()                       { r.Close() }
