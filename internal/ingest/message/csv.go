package message

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/json"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A dialect is how CSV is written. Nothing is guessed, since one record shows too little.
type dialect struct {
	delimiter, quote, escape byte
	nulls                    []string
}

func newDialect(o *ingest.Options) dialect {
	c := dialect{delimiter: cmp.Or(o.Delimiter, ','), quote: '"', nulls: o.Nulls}
	if o.Quote != nil {
		c.quote = *o.Quote
	}
	if c.escape = c.quote; o.Escape != nil && *o.Escape != 0 {
		c.escape = *o.Escape
	}
	if c.nulls == nil {
		c.nulls = []string{""}
	}
	return c
}

var (
	errOpenQuote  = sqlerr.New(sqlerr.BadCopyFileFormat, "unterminated CSV quoted field")
	errAfterQuote = sqlerr.New(sqlerr.BadCopyFileFormat, "text follows the closing quote of a CSV field")
	errRecords    = sqlerr.New(sqlerr.BadCopyFileFormat, "message has more than one CSV record")
)

// eachField calls visit with each field of a record, and counts them.
func (d *Decoder) eachField(record string, visit func(i int, k json.Kind, text string)) (n int, err *sqlerr.Error) {
	if strings.IndexByte(record, 0) >= 0 {
		return 0, sqlerr.From(format.CheckText(record))
	}
	record = strings.TrimSuffix(strings.TrimSuffix(record, "\n"), "\r")
	hasLines := strings.IndexByte(record, '\n') >= 0
	for more := true; more; n++ {
		var text string
		kind := json.Quoted
		if record != "" && record[0] == d.csv.quote {
			if text, record, err = d.cutQuoted(record[1:]); err != nil {
				return 0, err
			}
		} else {
			end := strings.IndexByte(record, d.csv.delimiter)
			if end < 0 {
				end = len(record)
			}
			if text, record = record[:end], record[end:]; hasLines && strings.IndexByte(text, '\n') >= 0 {
				return 0, errRecords
			}
			if slices.Contains(d.csv.nulls, text) {
				kind = json.Null
			}
		}
		if visit(n, kind, text); record == "" {
			more = false
		} else if record[0] != d.csv.delimiter {
			return 0, errAfterQuote
		} else {
			record = record[1:]
		}
	}
	return n, nil
}

// cutQuoted reads from after an opening quote.
func (d *Decoder) cutQuoted(s string) (text, rest string, err *sqlerr.Error) {
	quote, escape := d.csv.quote, d.csv.escape
	start, copied := len(d.arena), 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == escape && i+1 < len(s) && (s[i+1] == quote || s[i+1] == escape):
			d.arena = append(d.arena, s[copied:i]...)
			i++
			copied = i
		case c == quote && copied == 0:
			return s[:i], s[i+1:], nil
		case c == quote:
			d.arena = append(d.arena, s[copied:i]...)
			return d.keep(start), s[i+1:], nil
		}
	}
	return "", "", errOpenQuote
}

func (d *Decoder) splitCSV(record string) *sqlerr.Error {
	n, err := d.eachField(record, func(i int, k json.Kind, text string) {
		if i < len(d.fields) {
			for _, c := range d.fields[i] {
				c.Kinds[d.row], c.Texts[d.row] = k, text
			}
		}
	})
	switch {
	case err != nil:
		return err
	case n < len(d.fields), n > len(d.fields) && !d.fieldsListed:
		return sqlerr.New(sqlerr.BadCopyFileFormat, "CSV record has %d fields, but %d are expected", n, len(d.fields)).
			WithHint("To read only some, list their columns with columns = 'a, b'.")
	}
	for ; d.fieldsSeen < min(n, ingest.MaxColumns); d.fieldsSeen++ {
		if i := d.fieldsSeen; i >= len(d.fields) || d.fields[i] == nil {
			d.ignore(strconv.Itoa(i + 1))
		}
	}
	return nil
}

// appendCSVKey appends a record of the key's columns, in the order of the primary key, as a JSON object.
func (d *Decoder) appendCSVKey(dst []byte, record string) ([]byte, error) {
	separator := byte('{')
	n, err := d.eachField(record, func(i int, k json.Kind, text string) {
		if i < len(d.keyInRecord) && k != json.Null {
			dst = jsonb.AppendQuoted(append(jsonb.AppendQuoted(append(dst, separator), d.keyInRecord[i].def.Name), ':'), text)
			separator = ','
		}
	})
	switch {
	case err != nil:
		return dst, err
	case n != len(d.keyInRecord):
		return dst, sqlerr.New(sqlerr.BadCopyFileFormat, "there are %d fields for %d key columns", n, len(d.keyInRecord))
	case separator == '{':
		dst = append(dst, separator)
	}
	return append(dst, '}'), nil
}
