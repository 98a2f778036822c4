package httpapi

import (
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A dataFormat is a way of writing rows, in a request or an answer.
type dataFormat struct {
	name       string // as the parameter format has it
	mediaTypes []string
	file       fileformat.Format
}

// document is the one format that has room for more than rows. It is the default.
var document = &dataFormat{"json", []string{jsonType}, fileformat.JSON}

var formats, formatNames = offeredFormats()

// offeredFormats returns the document, and each file format that has a media type.
func offeredFormats() ([]*dataFormat, fileformat.Names) {
	offered, names := []*dataFormat{document}, fileformat.Names{document.name}
	for _, e := range fileformat.All {
		name := string(e.Format)
		if name == document.name {
			name = "jsonl"
		}
		if len(e.MediaTypes) > 0 {
			offered, names = append(offered, &dataFormat{name, e.MediaTypes, e.Format}), append(names, name)
		}
	}
	return offered, names
}

func formatNamed(name string) (*dataFormat, error) {
	if i := slices.IndexFunc(formats, func(f *dataFormat) bool { return f.name == name }); i >= 0 {
		return formats[i], nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "format must be %s, not %q", formatNames, name)
}

// formatOfType returns the first format that a media type or range covers, or nil.
func formatOfType(mediaType string) *dataFormat {
	prefix, isRange := strings.CutSuffix(strings.TrimPrefix(mediaType, "*/"), "*")
	for _, f := range formats {
		if slices.Contains(f.mediaTypes, mediaType) || isRange && strings.HasPrefix(f.mediaTypes[0], prefix) {
			return f
		}
	}
	return nil
}

// wantedFormat goes by the parameter format, or else by the first of the types that Accept likes best.
func (r *request) wantedFormat() (*dataFormat, error) {
	if r.query.Has("format") {
		return formatNamed(r.query.Get("format"))
	}
	accept := strings.Join(r.Header.Values("Accept"), ",")
	if accept == "" {
		return document, nil
	}
	var best *dataFormat
	var bestQuality float64
	for item := range strings.SplitSeq(accept, ",") {
		mediaType, parameters, _ := mime.ParseMediaType(item) // what is malformed matches nothing
		quality, err := strconv.ParseFloat(parameters["q"], 64)
		if err != nil {
			quality = 1
		}
		if f := formatOfType(mediaType); f != nil && quality > bestQuality {
			best, bestQuality = f, quality
		}
	}
	if best == nil {
		return nil, withStatus(http.StatusNotAcceptable, sqlerr.Unsupported("a result of the type %q", accept).
			WithHint("Give the parameter format: %s.", formatNames))
	}
	return best, nil
}

// sentFormat goes by the parameter format, or else by Content-Type.
func (r *request) sentFormat() (*dataFormat, error) {
	if r.query.Has("format") {
		return formatNamed(r.query.Get("format"))
	}
	mediaType, _ := r.contentType()
	if f := formatOfType(mediaType); f != nil {
		return f, nil
	}
	return nil, withStatus(http.StatusUnsupportedMediaType, sqlerr.Unsupported("a body of the type %q", mediaType).
		WithHint("Send a Content-Type such as %s or text/csv, or give the parameter format: %s.", linesType, formatNames))
}

func exported(columns []engine.Column) []export.Column {
	converted := make([]export.Column, len(columns))
	for i, c := range columns {
		converted[i] = export.Column(c)
	}
	return converted
}

// columnsJSON describes the columns of a result, of which there may be none.
func columnsJSON(columns []engine.Column) []byte {
	type column struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	described := make([]column, len(columns))
	for i, c := range columns {
		described[i] = column{c.Name, c.Type.String()}
	}
	return marshal(described)
}
