package httpapi

import (
	"encoding/json"
	"time"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

const (
	maxPreviewRows = 1000
	// previewBytes is the size past which a preview takes no further row.
	previewBytes = 1 << 20
)

// A preview gathers the first rows of a dry run.
type preview struct {
	wanted int
	lines  []byte // of the columns, and then of each row
	out    export.Writer
}

// previewFor has an upload fill the preview that the request asks for. It returns nil if that asks for none.
func (r *request) previewFor(upload *engine.Upload) (*preview, error) {
	if !r.query.Has("preview") {
		return nil, nil
	}
	rows, err := r.numberWithin("preview", 0, 1, maxPreviewRows)
	if err != nil {
		return nil, err
	}
	if isDry, err := r.flag("dry_run", false); err != nil || !isDry {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "preview needs dry_run=true")
	}
	p := &preview{wanted: rows}
	upload.Preview = p.add
	return p, nil
}

func (p *preview) add(columns []engine.Column, rows *vector.Batch) (more bool, err error) {
	if p.out == nil {
		p.lines = append(columnsJSON(columns), '\n')
		if p.out, err = export.New(p, exported(columns), export.Options{Format: fileformat.JSON, Zone: time.UTC, Arrays: true}); err != nil {
			return false, err
		}
	}
	if rows.Len > 0 {
		err = p.out.Write(rows)
	}
	return p.wantsMore(), err
}

func (p *preview) wantsMore() bool { return p.wanted > 0 && len(p.lines) < previewBytes }

// Write takes one row.
func (p *preview) Write(line []byte) (int, error) {
	if p.wantsMore() {
		p.lines, p.wanted = append(p.lines, line...), p.wanted-1
	}
	return len(line), nil
}

func (p *preview) json() json.RawMessage {
	if p == nil || p.out == nil {
		return nil
	}
	return resultOf("", p.lines)
}
