package message

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	stdjson "encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/json"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// An encoding is what JSON's syntax does not tell of a value.
type encoding struct {
	unit  time.Duration // of a number that is a time
	form  form          // of a string
	scale int           // of an unscaled one
}

// A form is what a string stands for.
type form uint8

const (
	unstated form = iota
	literal
	jsonText
	base64Bytes
	unscaled // a decimal's digits, as a big-endian two's complement in base64
	doubtful // a decimal that is literal, or else unscaled by a scale that is not known
)

// countsTime reports whether a number needs a unit to be a value of a type.
func countsTime(t types.Type) bool {
	return ingest.IsTime(t.Elem()) || t.Kind.Elem() == types.Time || t.Kind.Elem() == types.Interval
}

// chooseEncoding settles how to read a column's values where no schema says.
func (d *Decoder) chooseEncoding(c *column) {
	t := c.def.Type.Elem()
	if ingest.IsTime(t) {
		c.usual.unit = d.opts.text.Epoch
	}
	switch {
	case c.from == fromTimestamp:
		c.usual.unit = time.Millisecond
	case d.opts.format == debeziumFormat:
		d.chooseForDebezium(c, t)
	case d.opts.format == csvFormat && t.Kind == types.JSONB:
		c.usual.form = jsonText
	}
	if countsTime(t) {
		c.Unit = func(row int) time.Duration { return d.encodingAt(c, row).unit }
	}
}

func (d *Decoder) chooseForDebezium(c *column, t types.Type) {
	if _, inRecord := d.recordPath(c); !inRecord && c.from != fromKey {
		if len(c.path) > 0 { // as ts_ms does, some fields of the envelope name their unit
			c.usual.unit = cmp.Or(units[strings.TrimPrefix(c.path[len(c.path)-1], "ts_")], c.usual.unit)
		}
		return
	}
	switch {
	case t.Kind == types.Date:
		c.usual.unit = day
	case t.Kind == types.Interval:
		c.usual.unit = time.Microsecond
	case t.Kind == types.JSONB:
		c.usual.form = jsonText
	case t.Kind == types.Bytea:
		c.usual.form = base64Bytes
	case !ingest.IsNumber(t), d.opts.decimals == textFormat:
	case d.opts.decimals != "" && t.Kind == types.Numeric && t.Mod != 0:
		c.usual.form = unscaled
		_, c.usual.scale = t.PrecisionScale()
	default:
		c.usual.form = doubtful
	}
}

// encodingAt goes by the unit that the user gave the column, then by the message's schema, then by what is usual.
func (d *Decoder) encodingAt(c *column, row int) encoding {
	e, found := &d.entries[row], c.usual
	p := e.value
	if c.from == fromKey || e.needsKey && c.isKey {
		p = e.key
	}
	if p != nil {
		stated := p.encodings[c.position]
		found.unit = cmp.Or(stated.unit, found.unit)
		if stated.form != unstated && (stated.form != literal || found.form != jsonText) {
			found.form, found.scale = stated.form, stated.scale
		}
	}
	found.unit = cmp.Or(c.unit, found.unit)
	return found
}

// How Debezium writes PostgreSQL's infinite timestamps, in any unit.
const (
	debeziumInfinity    = "9223372036825200000"
	debeziumNegInfinity = "-9223372036832400000"
)

// decodeCells respells a column's cells as its converter reads them.
func (d *Decoder) decodeCells(c *column) {
	c.withheld = c.withheld[:0]
	isEvent := d.opts.format == debeziumFormat
	hasSchemas := isEvent || d.opts.registry != nil
	if !hasSchemas && c.usual == (encoding{}) && c.unit == 0 {
		return
	}
	for row, k := range c.Kinds {
		switch text := c.Texts[row]; {
		case k < json.Number, k == json.Number && (len(text) < len(debeziumInfinity) || !isEvent || c.Unit == nil):
		case k == json.Number && text == debeziumInfinity:
			c.Kinds[row], c.Texts[row] = json.Quoted, "infinity"
		case k == json.Number && text == debeziumNegInfinity:
			c.Kinds[row], c.Texts[row] = json.Quoted, "-infinity"
		case isEvent && isPlaceholder(text):
			c.Kinds[row], c.withheld = json.Absent, append(c.withheld, row)
		case k == json.Quoted && c.def.Type.Kind.IsText() && d.entries[row].value == nil:
		default:
			var err *sqlerr.Error
			if c.Kinds[row], c.Texts[row], err = d.decodeCell(c.def.Type, d.encodingAt(c, row), k, text); err != nil {
				d.entries[row].reject(c.def.Name, err)
			}
		}
	}
}

func (d *Decoder) decodeCell(t types.Type, how encoding, k json.Kind, text string) (json.Kind, string, *sqlerr.Error) {
	switch {
	case k == json.Array && t.IsArray() && (how.form >= base64Bytes || ingest.IsNumber(t.Elem()) && strings.Contains(text, "{")):
		return d.decodeElements(t.Elem(), how, text)
	case k == json.Object && ingest.IsNumber(t):
		if scale, digits, is := cutVariableScale(text); is {
			return d.decodeCell(t, encoding{form: unscaled, scale: scale}, json.Quoted, digits)
		}
	case k != json.Quoted:
	case how.unit != 0 && countsTime(t) && isNumeral(text):
		return json.Number, text, nil
	case how.form == jsonText && t.Kind == types.JSONB:
		return json.Object, text, nil
	case how.form == base64Bytes && t.Kind == types.Bytea, how.form == unscaled:
		return d.decodeBase64(how, text)
	case how.form == doubtful && len(text)%4 == 0 && text != "" && !strings.ContainsAny(text, ".-"):
		return json.Absent, "", sqlerr.New(sqlerr.InvalidTextRepresentation, "%.100q may be a decimal in base64, and the message has no schema to tell", text).
			WithHint("If it is, set decimals = 'base64' and give the column the source's scale, as in numeric(12,2). If not, set decimals = 'text'.")
	}
	return k, text, nil
}

func isNumeral(text string) bool {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	isNotDigit := func(r rune) bool { return r < '0' || r > '9' }
	return whole != "" && !strings.ContainsFunc(whole, isNotDigit) && !strings.ContainsFunc(fraction, isNotDigit)
}

func (d *Decoder) decodeBase64(how encoding, text string) (json.Kind, string, *sqlerr.Error) {
	var err error
	if d.binary, err = base64.StdEncoding.AppendDecode(d.binary[:0], []byte(text)); err != nil {
		return json.Absent, "", sqlerr.New(sqlerr.InvalidTextRepresentation, "%.100q is not base64", text)
	}
	start := len(d.arena)
	if how.form == base64Bytes {
		d.arena = hex.AppendEncode(append(d.arena, `\x`...), d.binary)
		return json.Quoted, d.keep(start), nil
	}
	if d.arena, err = appendDecimal(d.arena, d.binary, how.scale); err != nil {
		return json.Absent, "", sqlerr.From(err)
	}
	return json.Number, d.keep(start), nil
}

func (d *Decoder) decodeElements(t types.Type, how encoding, text string) (json.Kind, string, *sqlerr.Error) {
	var elements []stdjson.RawMessage
	if err := stdjson.Unmarshal([]byte(text), &elements); err != nil {
		return json.Array, text, nil // it has a bare NaN, so it is not in base64
	}
	decoded := []byte{'['}
	for i, element := range elements {
		k, text := json.Number, string(element)
		if element[0] == '{' {
			k = json.Object
		} else if element[0] == '"' && stdjson.Unmarshal(element, &text) == nil {
			k = json.Quoted
		}
		k, text, err := d.decodeCell(t, how, k, text)
		if err != nil {
			return json.Absent, "", err
		}
		if i > 0 {
			decoded = append(decoded, ',')
		}
		if k == json.Quoted {
			text = string(jsonb.AppendQuoted(nil, text))
		}
		decoded = append(decoded, text...)
	}
	return json.Array, string(append(decoded, ']')), nil
}

// cutVariableScale reads how Debezium writes a numeric without a fixed scale: {"scale":2,"value":"BNI="}.
func cutVariableScale(text string) (scale int, digits string, is bool) {
	if rest, found := strings.CutPrefix(text, `{"scale":`); found {
		number, rest, _ := strings.Cut(rest, `,"value":"`)
		digits, found = strings.CutSuffix(rest, `"}`)
		if n, err := strconv.ParseInt(number, 10, 16); err == nil && found && !strings.ContainsAny(digits, `"\`) {
			return int(n), digits, true
		}
	}
	var spaced struct {
		Scale *int16
		Value *string
	}
	if stdjson.Unmarshal([]byte(text), &spaced) != nil || spaced.Scale == nil || spaced.Value == nil {
		return 0, "", false
	}
	return int(*spaced.Scale), *spaced.Value, true
}

// maxDecimalDigits is PostgreSQL's greatest precision. It keeps a few bytes from standing for very many.
const maxDecimalDigits = 1000

// appendDecimal appends the number whose digits are a big-endian two's complement.
func appendDecimal(dst, digits []byte, scale int) ([]byte, error) {
	if len(digits) == 0 || len(digits) > maxDecimalDigits/2 || max(scale, -scale) > maxDecimalDigits {
		return dst, sqlerr.New(sqlerr.NumericOutOfRange, "a decimal of %d bytes and scale %d is out of range", len(digits), scale)
	}
	if len(digits) <= 8 && scale >= 0 {
		n := int64(int8(digits[0]))
		for _, b := range digits[1:] {
			n = n<<8 | int64(b)
		}
		return numeric.New(n, scale).AppendText(dst), nil
	}
	n := new(big.Int).SetBytes(digits)
	if int8(digits[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	value, err := numeric.Parse(n.String() + "e" + strconv.Itoa(-scale))
	if err != nil {
		return dst, err
	}
	return value.AppendText(dst), nil
}
