package httpapi

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/export"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/vector"
)

// A changeWriter writes the messages of a feed, as JSON Lines or as server-sent events.
type changeWriter struct {
	w      *response
	zone   *time.Location
	events bool

	table   *catalog.Table // whose columns were last looked at
	columns []byte         // as last sent

	keys, rows            bytes.Buffer
	position, line, frame []byte
}

// page writes a page's events, after its columns if the client does not have those.
func (c *changeWriter) page(p *engine.ChangePage) error {
	if err := c.describe(p); err != nil || len(p.Events) == 0 {
		return err
	}
	stored, key := p.Table.StoredColumns(), p.Table.KeyColumns()
	if err := c.print(&c.keys, p.Rows, stored, key); err != nil {
		return err
	}
	if err := c.print(&c.rows, p.Rows, stored, p.Table.Columns); err != nil {
		return err
	}
	var when []byte
	for i, e := range p.Events {
		if i == 0 || e.Time() != p.Events[i-1].Time() {
			when = time.UnixMicro(e.Time()).In(c.zone).AppendFormat(when[:0], "2006-01-02T15:04:05.000000Z07:00")
		}
		key, row := nextLine(&c.keys), nextLine(&c.rows)
		name, cause := e.Kind.Names()
		line := append(append(append(c.begin(name, p, i+1), `,"time":"`...), when...), '"')
		if cause != "" {
			line = append(line, `,"cause":"`+cause+`"`...)
		} else if line = append(append(line, `,"key":`...), key...); e.HasRow() {
			line = append(append(line, `,"row":`...), row...)
		}
		if e.EndsCommit() {
			line = append(line, `,"ends_commit":true`...)
		}
		if err := c.end(name, line); err != nil {
			return err
		}
	}
	return nil
}

func (c *changeWriter) heartbeat(p *engine.ChangePage) error {
	return c.end("heartbeat", c.begin("heartbeat", p, len(p.Events)))
}

// A feedColumn has what a client needs to follow ALTER TABLE in its own copy of the rows.
type feedColumn struct {
	ID   catalog.ColumnID `json:"id"`
	Name string           `json:"name"`
	Type string           `json:"type"`
	Key  bool             `json:"key,omitempty"`
	Fill json.RawMessage  `json:"fill,omitempty"`
}

func (c *changeWriter) describe(p *engine.ChangePage) error {
	if p.Table == c.table {
		return nil
	}
	c.table = p.Table
	columns := make([]feedColumn, len(p.Table.Columns))
	for i, column := range p.Table.Columns {
		columns[i] = feedColumn{ID: column.ID, Name: column.Name, Type: column.Type.String(), Key: slices.Contains(p.Table.Key, column.ID)}
		if column.Fill == "" {
			continue
		}
		one := []catalog.Column{{Name: "fill", Type: column.Type}}
		if err := c.print(&c.rows, &vector.Batch{Len: 1, Cols: []*vector.Vector{p.Fill(i)}}, one, one); err != nil {
			return err
		}
		if err := json.Unmarshal(c.rows.Bytes(), &columns[i]); err != nil {
			return err
		}
	}
	text := marshal(columns)
	if bytes.Equal(text, c.columns) {
		return nil
	}
	c.columns = text
	return c.end("columns", append(append(c.begin("columns", p, 0), `,"columns":`...), text...))
}

// print makes dst a line of JSON for each row, with the wanted ones of its columns.
func (c *changeWriter) print(dst *bytes.Buffer, rows *vector.Batch, has, wanted []catalog.Column) error {
	columns, positions := make([]export.Column, len(wanted)), make([]int, len(wanted))
	for i, column := range wanted {
		columns[i], positions[i] = export.Column{Name: column.Name, Type: column.Type}, catalog.Position(has, column.ID)
	}
	dst.Reset()
	lines, err := export.New(dst, columns, export.Options{Format: fileformat.JSON, Zone: c.zone})
	if err != nil {
		return err
	}
	return lines.Write(rows.Pick(positions))
}

func nextLine(b *bytes.Buffer) []byte {
	line := b.Next(bytes.IndexByte(b.Bytes(), '\n') + 1)
	return line[:len(line)-1]
}

// begin starts a message, whose position lies after n events of the page.
func (c *changeWriter) begin(name string, p *engine.ChangePage, n int) []byte {
	c.position = p.AppendPosition(c.position[:0], n)
	line := append(append(c.line[:0], `{"type":"`...), name...)
	return append(append(append(line, `","position":"`...), c.position...), '"')
}

func (c *changeWriter) end(name string, line []byte) error {
	c.line = append(line, '}', '\n')
	message := c.line
	if c.events {
		c.frame = append(append(append(c.frame[:0], "id: "...), c.position...), '\n')
		c.frame = appendEvent(c.frame, name, c.line[:len(c.line)-1])
		message = c.frame
	}
	_, err := c.w.Write(message)
	return err
}
