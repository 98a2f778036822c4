package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

var surrogate = regexp.MustCompile(`\\u[dD][89a-fA-F]`)

// A script is the body of POST /v1/sql.
type script struct {
	SQL    string            `json:"sql"`
	Params []json.RawMessage `json:"params"`
}

// sql runs a script as one transaction, and answers with the result of its last statement. The answer gets its
// ending only once that has committed.
func (s *server) sql(w *response, r *request) error {
	if err := r.refuseIdempotencyKey(); err != nil {
		return err
	}
	out, err := newResultWriter(w, r)
	if err != nil {
		return err
	}
	if r.readOnly, err = r.flag("read_only", false); err != nil {
		return err
	}
	script, err := r.readScript(s.sqlBodies)
	if err != nil {
		return err
	}
	r.sql = script.SQL
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := script.run(r, session)
	if err != nil {
		return err
	}
	if session.Status() != engine.Idle {
		return sqlerr.New(sqlerr.ActiveTransaction, "the request ended inside a transaction, which was rolled back").
			WithHint("End it with COMMIT, or leave out BEGIN: the statements of a request are one transaction anyway.")
	}
	if err := out.rows(result, session.Zone()); err != nil {
		return err
	}
	if err := session.EndImplicit(r.Context()); err != nil {
		return err
	}
	return out.end(result)
}

func (r *request) readScript(limit *bodyLimit) (s script, _ error) {
	text, err := r.readText(limit)
	if err != nil {
		return s, err
	}
	if mediaType, _ := r.contentType(); mediaType != jsonType {
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			return s, withStatus(http.StatusUnsupportedMediaType, sqlerr.New(sqlerr.ProtocolViolation, "the body is JSON, but its type says SQL").
				WithHint("Send Content-Type: %s, as curl's --json does.", jsonType))
		}
		return script{SQL: string(text)}, nil
	}
	err = decodeBody(text, &s, `{"sql": "SELECT $1 + 1", "params": [41]}`)
	return s, err
}

func (r *request) readText(limit *bodyLimit) ([]byte, error) {
	if err := r.body.open(limit); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(&r.body)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(text) { // which package json would mend in silence
		return nil, sqlerr.New(sqlerr.CharacterNotInRepertoire, "the body is not valid UTF-8")
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// decodeBody reads one JSON object, which should look like the example.
func decodeBody(text []byte, into any, example string) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the object")
	}
	if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the body is not a request: %v", err).WithHint("It looks like %s.", example)
	}
	if surrogate.Match(text) { // package json would put U+FFFD for one that has no partner
		_, err = format.ParseValue(types.JSONB.Type(), time.UTC, string(text))
	}
	return err
}

// run returns the last statement's result. If there are several, their transaction is still to be ended.
func (s script) run(r *request, session *engine.Session) (result *engine.Result, _ error) {
	statements, err := session.Parse(s.SQL)
	switch {
	case err != nil:
		return nil, err
	case len(statements) == 0:
		return nil, sqlerr.New(sqlerr.SyntaxError, "the request has no statement")
	case len(statements) > 1 && len(s.Params) > 0:
		return nil, sqlerr.Unsupported("more than one statement with parameters")
	case len(statements) > 1:
		session.BeginImplicit()
	}
	for i, statement := range statements {
		p, err := session.Prepare(r.Context(), "", statement, nil)
		if err != nil {
			return nil, err
		}
		if p.Columns != nil && i < len(statements)-1 {
			return nil, sqlerr.Unsupported("a statement that returns rows before the last").WithHint("Send each query in a request of its own.")
		}
		params, err := bindParams(p.Params, s.Params, session.Zone(), jsonParam)
		if err != nil {
			return nil, err
		}
		if result, err = session.Execute(r.Context(), p, params); err != nil {
			return nil, err
		}
	}
	return result, nil
}
