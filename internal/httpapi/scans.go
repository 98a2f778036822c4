package httpapi

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// startScan answers with a row for each split. The parameters that are left out become NULL.
func (s *server) startScan(w *response, r *request) error {
	if err := r.refuseIdempotencyKey(); err != nil {
		return err
	}
	splits, err := r.number("splits", 1)
	if err != nil {
		return err
	}
	texts := append([]string{r.PathValue("table"), r.query.Get("filter")}, r.query["column"]...)
	if !utf8.ValidString(strings.Join(texts, " ")) { // which package json would mend in silence
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the table, a column or the filter is not valid UTF-8")
	}
	text := func(name string) json.RawMessage {
		if !r.query.Has(name) {
			return marshal(nil)
		}
		return marshal(r.query.Get(name))
	}
	return s.answer(w, r, func(session *engine.Session) (*engine.Result, error) {
		return script{"SELECT * FROM millrace.start_scan($1, $2, $3, $4, $5, expiry => $6)", []json.RawMessage{
			marshal(r.PathValue("table")), marshal(splits), text("scheme"), marshal(r.query["column"]), text("filter"), text("expiry"),
		}}.run(r, session)
	})
}

func (s *server) chunk(w *response, r *request) error {
	rows, err := r.number("rows", 0)
	if err != nil {
		return err
	}
	return s.answer(w, r, func(session *engine.Session) (*engine.Result, error) {
		return session.Chunk(r.Context(), r.query.Get("token"), rows)
	})
}

// endScan succeeds also if the scan has ended before, so that it can be retried.
func (s *server) endScan(w *response, r *request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := (script{"CALL millrace.end_scan($1)", []json.RawMessage{marshal(r.query.Get("token"))}}).run(r, session); err != nil {
		return err
	}
	return w.json(status{"ended"})
}
