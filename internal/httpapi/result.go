package httpapi

import (
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A resultWriter answers with the result of a statement, as its rows come.
type resultWriter struct {
	w              *response
	r              *request
	format         *dataFormat
	escapeFormulas bool
	out            export.Writer
}

func newResultWriter(w *response, r *request) (_ *resultWriter, err error) {
	o := &resultWriter{w: w, r: r}
	if o.format, err = r.wantedFormat(); err != nil {
		return nil, err
	}
	if o.escapeFormulas, err = r.flag("escape_formulas", false); err != nil {
		return nil, err
	}
	if o.escapeFormulas && o.format.file != fileformat.CSV {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "escape_formulas needs the format csv")
	}
	return o, nil
}

// answer runs one statement in a session of its own, and sends its result.
func (s *server) answer(w *response, r *request, run func(*engine.Session) (*engine.Result, error)) error {
	out, err := newResultWriter(w, r)
	if err != nil {
		return err
	}
	session, err := s.session(r)
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := run(session)
	if err != nil {
		return err
	}
	if err := out.rows(result, session.Zone()); err != nil {
		return err
	}
	return out.end(result)
}

// rows writes all but the ending.
func (o *resultWriter) rows(result *engine.Result, zone *time.Location) (err error) {
	if result.Columns == nil {
		o.format = document
	}
	var to io.Writer = o.w
	contentType := o.format.mediaTypes[0]
	if o.format.file == fileformat.CSV {
		contentType += "; charset=utf-8"
	}
	if o.w.Header().Set("Content-Type", contentType); o.format == document {
		to = &elements{w: o.w}
		fmt.Fprintf(o.w, `{"columns":%s,"rows":[`, columnsJSON(result.Columns))
	} else if len(o.r.notices) > 0 {
		o.w.Header().Set("Millrace-Notice", noticeHeader(o.r.notices))
	}
	o.out, err = export.New(to, exported(result.Columns), export.Options{
		Format: o.format.file, Zone: zone, Arrays: o.format == document,
		Delimiter: ',', Quote: '"', Escape: '"', Header: true, QuotePadded: true, EscapeFormulas: o.escapeFormulas,
	})
	if err != nil {
		return err
	}
	return drain(result, o.out)
}

func drain(result *engine.Result, out export.Writer) error {
	for {
		batch, err := result.Next()
		if batch == nil {
			return err
		}
		if err := out.Write(batch); err != nil {
			return err
		}
	}
}

// noticeHeader gives the start of the first notice, for a format that has no room for any.
func noticeHeader(notices []message) string {
	return url.PathEscape(fmt.Sprintf("%.200s", notices[0].Message))
}

func (o *resultWriter) end(result *engine.Result) error {
	if err := o.out.Close(); err != nil || o.format != document {
		return err
	}
	ending := struct {
		Command  string    `json:"command"`
		RowCount *int64    `json:"row_count,omitempty"`
		Notices  []message `json:"notices,omitempty"`
	}{Notices: o.r.notices}
	tag := result.Tag()
	ending.Command = strings.TrimRight(tag, " 0123456789")
	if count, err := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64); err == nil {
		ending.RowCount = &count
	}
	_, err := fmt.Fprintf(o.w, "],%s\n", marshal(ending)[len("{"):])
	return err
}

// elements takes a line of JSON in each Write, and makes them the inside of an array.
type elements struct {
	w     io.Writer
	begun bool
}

var comma = []byte(",")

func (e *elements) Write(line []byte) (int, error) {
	if e.begun {
		if _, err := e.w.Write(comma); err != nil {
			return 0, err
		}
	}
	e.begun = true
	_, err := e.w.Write(line[:len(line)-len("\n")])
	return len(line), err
}
