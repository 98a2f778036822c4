package message

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/json"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
	"github.com/millrace-db/millrace/internal/vector"
)

// A document is the values, or the keys, of a batch as text. A NUL follows each, which no JSON can run over.
type document struct {
	bytes  []byte
	isUTF8 bool
}

// end closes what was appended for an entry.
func (t *document) end(e *entry) {
	if e.err != nil {
		t.bytes = t.bytes[:e.from]
	}
	e.to, t.bytes = len(t.bytes), append(t.bytes, 0)
}

func (t *document) finish() string {
	t.bytes = append(t.bytes, make([]byte, json.Padding)...)
	t.isUTF8 = utf8.Valid(t.bytes)
	return vector.AsString(t.bytes)
}

// check reports whether an entry's part is valid UTF-8, and rejects it if not.
func (t *document) check(e *entry) bool {
	if t.isUTF8 || utf8.Valid(t.bytes[e.from:e.to]) {
		return true
	}
	e.reject("", sqlerr.From(format.CheckText(vector.AsString(t.bytes[e.from:e.to]))))
	return false
}

var (
	errEmpty     = sqlerr.New(sqlerr.BadCopyFileFormat, "message has an empty value").WithHint("To delete its key, send a null value.")
	errTooLong   = sqlerr.New(sqlerr.ProgramLimitExceeded, "message is longer than the limit of %d MiB", ingest.MaxRecordBytes>>20)
	errNotObject = sqlerr.New(sqlerr.BadCopyFileFormat, "message is not an object").WithHint("To store it whole, map a column to @value.")
	errNoKey     = sqlerr.New(sqlerr.NotNullViolation, "message asks for a delete, but has no key")
	errKeyless   = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "message asks for a delete, but the table has no primary key")
)

// blame rejects an entry for an error that is its own fault, and returns any other.
func (e *entry) blame(err error) error {
	if err == nil {
		return nil
	}
	if outage, is := errors.AsType[outage](err); is {
		return outage.error
	}
	e.reject("", sqlerr.From(err))
	return nil
}

func (d *Decoder) readValues(ctx context.Context, messages []stream.Message) error {
	t := &d.valueText
	t.bytes = t.bytes[:0]
	for row := range messages {
		e := &d.entries[row]
		e.from = len(t.bytes)
		if err := e.blame(d.appendValue(ctx, e, messages[row].Value)); err != nil {
			return err
		}
		if e.deletes && d.eventsHaveVersions && !messages[row].AfterGap {
			e.reject("", errEcho)
		}
		t.end(e)
	}
	text := t.finish()
	if d.values != nil {
		d.values.Reset(text)
	}
	for d.row = range d.entries {
		switch e := &d.entries[d.row]; {
		case e.err != nil, e.deletes, !t.check(e):
		case d.values == nil:
			e.reject("", d.splitCSV(text[e.from:e.to]))
		default:
			d.splitValue(e)
		}
	}
	return nil
}

func (d *Decoder) appendValue(ctx context.Context, e *entry, value []byte) (err error) {
	t := &d.valueText
	var s *schema
	switch {
	case value == nil:
	case len(value) == 0:
		return errEmpty
	case len(value) > ingest.MaxRecordBytes:
		return errTooLong
	case d.opts.format == avroFormat, d.opts.format == debeziumFormat && value[0] == avroMagic:
		t.bytes, s, err = d.appendAvro(ctx, t.bytes, value)
	case d.opts.format == debeziumFormat:
		value, s, err = d.wrappers.unwrap(value)
		fallthrough
	default:
		t.bytes = append(t.bytes, bytes.TrimPrefix(value, []byte("\ufeff"))...)
	}
	e.deletes, e.needsKey, e.value = value == nil, value == nil, d.planOf(d.values, s)
	return err
}

func (d *Decoder) splitValue(e *entry) {
	kind, err := d.values.Split(d.row, e.from, e.to)
	d.values.share(d.row)
	switch {
	case err != nil:
		e.reject("", err)
	case kind != json.Object && d.values.root.cells == nil:
		e.reject("", errNotObject)
	case d.op != nil:
		d.readEvent(e)
	}
}

// keyTree returns what an entry's key is for, or nil if it is not needed.
func (d *Decoder) keyTree(e *entry) *tree {
	switch {
	case e.err != nil:
		return nil
	case e.needsKey:
		return d.deleteKeys
	}
	return d.upsertKeys
}

func (d *Decoder) readKeys(ctx context.Context, messages []stream.Message) error {
	t := &d.keyText
	t.bytes = t.bytes[:0]
	for row := range messages {
		e := &d.entries[row]
		if e.deletes && len(d.key) == 0 {
			e.reject("", errKeyless)
		} else if e.needsKey && messages[row].Key == nil {
			e.reject("", errNoKey)
		}
		if into := d.keyTree(e); into != nil {
			e.from = len(t.bytes)
			s, err := d.appendKey(ctx, messages[row].Key)
			if err = e.blame(err); err != nil {
				return err
			}
			e.key = d.planOf(into, s)
			if t.end(e); e.err != nil {
				e.err = inKey(e.err)
			}
		}
	}
	text := t.finish()
	if d.deleteKeys.Reset(text); d.upsertKeys != nil {
		d.upsertKeys.Reset(text)
	}
	for d.row = range d.entries {
		e := &d.entries[d.row]
		if into := d.keyTree(e); into != nil {
			if t.check(e) {
				d.splitKey(e, into)
			}
			if e.err != nil {
				e.err = inKey(e.err)
			}
		}
	}
	return nil
}

func inKey(err *sqlerr.Error) *sqlerr.Error {
	located := *err
	if located.Message = "in the key: " + err.Message; err.Hint == "" {
		located.Hint = "If the key was taken for what it is not, set key_format."
	}
	return &located
}

// appendKey appends a key of any format as JSON.
func (d *Decoder) appendKey(ctx context.Context, key []byte) (s *schema, err error) {
	t := &d.keyText
	if len(key) > ingest.MaxRecordBytes {
		return nil, errTooLong
	}
	switch d.formatOfKey(key) {
	case avroFormat:
		t.bytes, s, err = d.appendAvro(ctx, t.bytes, key)
	case csvFormat:
		t.bytes, err = d.appendCSVKey(t.bytes, vector.AsString(key))
	case textFormat:
		t.bytes = jsonb.AppendQuoted(t.bytes, vector.AsString(key))
	case bytesFormat:
		t.bytes = append(hex.AppendEncode(append(t.bytes, `"\\x`...), key), '"')
	default:
		if d.opts.format == debeziumFormat {
			key, s, err = d.wrappers.unwrap(key)
		}
		if t.bytes = append(t.bytes, key...); key == nil {
			t.bytes = append(t.bytes, "null"...)
		}
	}
	return s, err
}

func (d *Decoder) formatOfKey(key []byte) string {
	switch {
	case key == nil:
		return jsonFormat
	case d.opts.keyFormat != "":
		return d.opts.keyFormat
	case len(key) == 0:
		return textFormat
	case key[0] == '{', key[0] == '"' && d.opts.format != csvFormat:
		return jsonFormat
	case key[0] == avroMagic && d.opts.registry != nil:
		return avroFormat
	case d.opts.format == csvFormat && len(d.keyInRecord) > 1:
		return csvFormat
	}
	return textFormat
}

func (d *Decoder) splitKey(e *entry, into *tree) {
	kind, err := into.Split(d.row, e.from, e.to)
	into.share(d.row)
	switch {
	case err != nil:
		e.reject("", err)
	case !e.needsKey, kind == json.Object:
	case len(d.keyInRecord) == 1:
		c := d.keyInRecord[0]
		c.Kinds[d.row], c.Texts[d.row] = kind, d.wholeKey.Texts[d.row]
	case len(d.keyInRecord) > 1:
		e.reject("", sqlerr.New(sqlerr.BadCopyFileFormat, "there is one value for %d key columns", len(d.keyInRecord)).
			WithHint("Send the key as a JSON object, or set key_format."))
	}
}
