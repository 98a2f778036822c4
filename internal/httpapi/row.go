package httpapi

import (
	"cmp"
	"net/http"

	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A key is in the query and not in the path, where an empty text, a dot or a slash would not survive every client.

func (s *server) getRow(w *response, r *request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	columns, row, err := session.Get(r.Context(), r.PathValue("table"), r.query["key"])
	if err != nil {
		return err
	}
	if row == nil {
		return withStatus(http.StatusNotFound, sqlerr.New(sqlerr.NoData, "no row has that key"))
	}
	w.Header().Set("Content-Type", jsonType)
	out, err := export.New(w, exported(columns), export.Options{Format: fileformat.JSON, Zone: session.Zone()})
	if err != nil {
		return err
	}
	if err := out.Write(row); err != nil {
		return err
	}
	return out.Close()
}

// deleteRow succeeds also if there is no such row, so that it can be retried.
func (s *server) deleteRow(w *response, r *request) error {
	if err := cmp.Or(r.refuseIdempotencyKey(), s.checkRoom(w)); err != nil {
		return err
	}
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	var version *string
	if r.query.Has("version") {
		version = new(r.query.Get("version"))
	}
	deleted, stale, err := session.Delete(r.Context(), r.PathValue("table"), r.query["key"], version)
	if err != nil {
		return err
	}
	return w.json(struct {
		Deleted bool `json:"deleted"`
		Stale   bool `json:"stale,omitempty"`
	}{deleted, stale})
}
