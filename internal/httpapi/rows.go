package httpapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// largeLoads is how many large bodies are loaded at once. Each keeps all cores busy, and takes memory.
	largeLoads = 4
	// largePackedBytes is the size past which a compressed body is likely to be large inside.
	largePackedBytes = 64 << 10
	maxFileName      = 1024
)

// bodyName stands where errors and millrace.rejects name a file.
const bodyName = "request body"

// fingerprintHeader stands for the body when a retry is compared with the first request, for senders that cannot
// repeat their bytes.
const fingerprintHeader = "Idempotency-Fingerprint"

// rowsParameters are the options of a load.
func rowsParameters() []string {
	names := []string{"partial", "on_error", "reject_limit", "evolve", "create", "key", "with...", "dry_run", "file", "preview"}
	for _, option := range ingest.KnownOptions {
		if option.Repeats {
			option.Name += "..."
		}
		names = append(names, option.Name)
	}
	return names
}

// csvDefaults take the place of a load's guesses. A few rows are too little to guess from, and each request of a
// stream must be read as the others are.
var csvDefaults = map[string]string{
	"header": "true", "skip": "0", "footer": "false", "delimiter": ",", "quote": `"`, "escape": "none", "decimal": ".",
}

type written struct {
	Rows         int64           `json:"rows"`
	Stale        int64           `json:"stale"`
	Expired      int64           `json:"expired,omitempty"`
	Rejected     int64           `json:"rejected"`
	RejectsQuery string          `json:"rejects_query,omitempty"`
	Definition   string          `json:"definition,omitempty"`
	Notices      []message       `json:"notices,omitempty"`
	Preview      json.RawMessage `json:"preview,omitempty"`
}

func (s *server) writeRows(w *response, r *request) (err error) {
	upload := engine.Upload{Table: r.PathValue("table"), IsFile: r.query.Has("file")}
	if upload.Partial, err = r.flag("partial", false); err != nil {
		return err
	}
	if upload.Settings, err = r.loadSettings(); err != nil {
		return err
	}
	shown, err := r.previewFor(&upload)
	if err != nil {
		return err
	}
	if upload.RequestID, err = r.idempotencyKey(); err != nil {
		return err
	}
	if err := r.body.open(s.rowsBodies, "gzip", "zstd"); err != nil { // the load knows them by their first bytes
		return err
	}
	if err := s.checkRoom(w); err != nil {
		return err
	}
	var spool ingest.Spool
	defer spool.Close()
	if err := r.body.receive(&upload, &spool); err != nil {
		return err
	}
	if r.body.read > smallBodyBytes || r.body.read > largePackedBytes && (upload.IsFile || r.Header.Get("Content-Encoding") != "") {
		if err := s.loading.Acquire(r.Context(), 1); err != nil {
			return err
		}
		defer s.loading.Release(1)
	}
	r.query.Del("timezone") // here it is the load's option, and not the session's
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	loaded, repeated, err := session.Upload(r.Context(), upload)
	if err != nil {
		return uploadError(err)
	}
	if repeated {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	for i := range r.notices {
		r.notices[i].Hint = ingest.ForURL(r.notices[i].Hint)
	}
	return w.json(written{loaded.Rows, loaded.Stale, loaded.Expired, loaded.Rejected, loaded.RejectsQuery, loaded.Definition, r.notices, shown.json()})
}

func uploadError(err error) error {
	e := sqlerr.From(err)
	switch e = e.WithHint("%s", ingest.ForURL(e.Hint)); {
	case errors.Is(err, engine.ErrRequestReused):
		return withStatus(http.StatusUnprocessableEntity, e)
	case e.Code == sqlerr.ProgramLimitExceeded:
		return withStatus(http.StatusRequestEntityTooLarge, e)
	}
	return e
}

// checkRoom turns a writer away that would otherwise wait with its rows in memory.
func (s *server) checkRoom(w *response) error {
	wait, err := s.db.Backlog()
	if err != nil || wait == 0 {
		return err
	}
	return retryLater(w, wait, sqlerr.New(sqlerr.InsufficientResources, "writes are coming faster than they can be stored").
		WithHint("Send the request again after the seconds in Retry-After."))
}

// loadSettings returns the request's options in an order that depends only on what they say.
func (r *request) loadSettings() (settings []ingest.Setting, _ error) {
	options := maps.Clone(r.query)
	for _, own := range []string{"partial", "file", "preview"} {
		options.Del(own)
	}
	if _, charset := r.contentType(); charset != "" && charset != "utf-8" && !options.Has("encoding") {
		options.Set("encoding", charset)
	}
	isFile := r.query.Has("file")
	if name := r.query.Get("file"); isFile && (name == "" || len(name) > maxFileName) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "file must be a name of 1 to %d bytes", maxFileName)
	}
	if !isFile || options.Has("format") {
		format, err := r.sentFormat()
		if err != nil {
			return nil, err
		}
		options.Set("format", string(format.file))
		for name, value := range csvDefaults {
			if format.file == fileformat.CSV && !isFile && !options.Has(name) {
				options.Set(name, value)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		for _, value := range options[name] {
			settings = append(settings, ingest.Setting{Name: name, Value: value})
		}
	}
	return settings, nil
}

func (r *request) idempotencyKey() (string, error) {
	switch keys := r.Header.Values("Idempotency-Key"); {
	case len(keys) == 0 && r.Header.Get(fingerprintHeader) == "":
		return "", nil
	case len(keys) == 1 && keys[0] != "" && len(keys[0]) <= engine.MaxRequestID:
		return keys[0], nil
	}
	return "", sqlerr.New(sqlerr.InvalidParameterValue, "Idempotency-Key must be one value of 1 to %d bytes", engine.MaxRequestID).
		WithHint("A random UUID will do.")
}

// refuseIdempotencyKey keeps a client from believing that a retry of some other write would be harmless.
func (r *request) refuseIdempotencyKey() error {
	if r.Header.Values("Idempotency-Key") != nil {
		return sqlerr.Unsupported("Idempotency-Key for %s", r.Pattern).WithHint("Only POST /v1/tables/{table}/rows takes one.")
	}
	return nil
}

// receive gives an upload its data and its fingerprint. The whole body comes first, so that a slow client keeps
// nothing of the database waiting. Unless it is small, it goes to a temporary file.
func (b *body) receive(upload *engine.Upload, spool *ingest.Spool) error {
	var content io.Reader = b
	name := cmp.Or(b.request.query.Get("file"), bodyName)
	if upload.RequestID != "" {
		fingerprint := sha256.New()
		fmt.Fprintf(fingerprint, "%q %q %t", upload.Table, upload.Settings, upload.Partial)
		if upload.IsFile {
			fmt.Fprintf(fingerprint, " file %q", name)
		}
		if given := b.request.Header.Get(fingerprintHeader); given != "" {
			fmt.Fprintf(fingerprint, " %q", given)
		} else {
			fmt.Fprintln(fingerprint)
			content = io.TeeReader(b, fingerprint)
		}
		defer func() { upload.Fingerprint = string(fingerprint.Sum(nil)) }()
	}
	start, err := io.ReadAll(io.LimitReader(content, smallBodyBytes+1))
	if err != nil {
		return err
	}
	if len(start) <= smallBodyBytes {
		upload.Data = ingest.InputOf(name, bytes.NewReader(start), int64(len(start)))
		return nil
	}
	upload.Data, err = spool.Add(b.request.Context(), name, io.MultiReader(bytes.NewReader(start), content))
	if !errors.Is(b.err, io.EOF) && b.err != nil {
		return b.err // with its status
	}
	return err
}
