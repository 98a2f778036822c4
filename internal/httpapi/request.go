package httpapi

import (
	"context"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A request is one whose query has been checked against its route.
type request struct {
	*http.Request
	user     *catalog.User // nil on the routes that are open to all
	token    string        // if that is how the user was found
	query    url.Values
	readOnly bool      // its SQL may change nothing
	sql      string    // in which errors have their position
	notices  []message // of its session
	answer   *response
	body     body

	observed observation
}

func newRequest(in *http.Request, answer *response) *request {
	r := &request{Request: in, answer: answer}
	r.body.request = r
	if in.ContentLength != 0 {
		r.allowStall() // net/http itself reads some of a body that nobody wants
	}
	return r
}

func (r *request) allowStall() {
	_ = r.answer.control.SetReadDeadline(time.Now().Add(r.answer.limits.stall)) // if this fails, so does the read
}

// interruption returns why the request was cancelled, or nil.
func (r *request) interruption() error { return context.Cause(r.Context()) }

func (r *request) parseQuery(parameters []string) (err error) {
	if r.query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the URL's query is malformed: %v", err).
			WithHint("Percent-encode its values, as curl's --url-query does.")
	}
	for _, name := range slices.Sorted(maps.Keys(r.query)) {
		switch {
		case slices.Contains(parameters, name+"..."):
		case !slices.Contains(parameters, name) || strings.HasSuffix(name, "..."):
			return unknownParameter(name, parameters)
		case len(r.query[name]) > 1:
			return sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q is given twice", name)
		}
	}
	return nil
}

func unknownParameter(name string, parameters []string) error {
	names := make([]string, len(parameters))
	for i, parameter := range parameters {
		names[i] = strings.TrimSuffix(parameter, "...")
	}
	err := sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q is not known here", name)
	if err.Hint = sqlerr.Suggest(name, names); err.Hint == "" && len(names) > 0 {
		err.Hint = "The parameters are: " + strings.Join(names, ", ") + "."
	}
	return err
}

// flag returns a parameter that is true or false.
func (r *request) flag(name string, ifAbsent bool) (bool, error) {
	if !r.query.Has(name) {
		return ifAbsent, nil
	}
	on, err := strconv.ParseBool(r.query.Get(name))
	if err != nil {
		return false, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be true or false, not %q", name, r.query.Get(name))
	}
	return on, nil
}

// number returns a parameter that is an integer.
func (r *request) number(name string, ifAbsent int64) (int64, error) {
	if !r.query.Has(name) {
		return ifAbsent, nil
	}
	n, err := strconv.ParseInt(r.query.Get(name), 10, 64)
	if err != nil {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a whole number, not %q", name, r.query.Get(name))
	}
	return n, nil
}

func (r *request) numberWithin(name string, ifAbsent, least, most int64) (int, error) {
	n, err := r.number(name, ifAbsent)
	if err != nil || n < least || n > most {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a number from %d to %d, not %q", name, least, most, r.query.Get(name))
	}
	return int(n), nil
}

// sessionSettings are the settings that a URL may give.
var sessionSettings = []string{"timezone", "search_path", "statement_timeout"}

// maxNotices keeps an answer's notices, which may go into its header, in bounds.
const maxNotices = 50

var (
	errCopyIn  = sqlerr.Unsupported("COPY FROM STDIN over HTTP").WithHint("POST the data to /v1/tables/{table}/rows.")
	errCopyOut = sqlerr.Unsupported("COPY TO STDOUT over HTTP").WithHint("Send the query itself, with the parameter format.")
)

// session starts the request's session. The caller closes it.
func (s *server) session(r *request) (*engine.Session, error) {
	settings := map[string]string{}
	for _, name := range sessionSettings {
		if r.query.Has(name) {
			settings[name] = r.query.Get(name)
		}
	}
	if r.query.Has("consistency") {
		settings["millrace.consistency"] = r.query.Get("consistency")
	}
	if r.query.Has("snapshot") {
		if settings["millrace.snapshot"] = r.query.Get("snapshot"); r.query.Get("snapshot") == "" { // which would mean the present
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "parameter \"snapshot\" is empty")
		}
	}
	return s.db.NewSession(r.introduce(engine.Client{
		User:        r.user.ID,
		Token:       r.token,
		QueriesOnly: r.readOnly,
		Settings:    settings,
		CopyIn:      func(context.Context, int, bool) (io.Reader, error) { return nil, errCopyIn },
		CopyOut:     func(int, bool) (io.WriteCloser, error) { return nil, errCopyOut },
		Notice: func(n engine.Notice) {
			if m := messageOf(n.Error, ""); len(r.notices) < maxNotices {
				m.Severity = n.Severity
				r.notices = append(r.notices, m)
			}
		},
	}))
}

// contentType returns the body's media type and character set in lower case, or "" for each that is not stated.
func (r *request) contentType() (mediaType, charset string) {
	mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // what is malformed is not stated
	return mediaType, strings.ToLower(parameters["charset"])
}
