package message

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Confluent's wire format is this byte, a big-endian schema id, and the value.
const (
	avroMagic       = 0
	avroHeaderBytes = 5
)

const (
	uuidBytes     = 16
	durationBytes = 12

	// A value as JSON may be so many times its size, after so many bytes. An array of nulls takes no room in Avro.
	maxAvroExpansion = 256
	freeAvroBytes    = 4 << 10
)

var (
	errNotAvro = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the bytes do not begin with a zero and a schema id, as Confluent's Avro does")
	errNoAvro  = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "the bytes look like Avro, but no schema_registry is set")
)

// appendAvro appends a value as JSON, by the schema that wrote it.
func (d *Decoder) appendAvro(ctx context.Context, dst, value []byte) ([]byte, *schema, error) {
	switch {
	case len(value) < avroHeaderBytes || value[0] != avroMagic,
		int8(value[1]) < 0: // no id is negative, and a registry answers one as it does a wrong URL
		return dst, nil, errNotAvro
	case d.opts.registry == nil:
		return dst, nil, errNoAvro
	}
	id := binary.BigEndian.Uint32(value[1:])
	t := d.avroTypes[id]
	if t == nil {
		var err error
		if t, err = d.opts.registry.lookUp(ctx, id); err != nil {
			return dst, nil, err
		}
		if d.avroTypes == nil || len(d.avroTypes) == maxSchemas {
			d.avroTypes = map[uint32]*avroType{}
		}
		d.avroTypes[id] = t
	}
	r := avroReader{in: value[avroHeaderBytes:], out: dst, limit: len(dst) + min(ingest.MaxRecordBytes, freeAvroBytes+maxAvroExpansion*len(value))}
	if r.value(t, 0); len(r.in) > 0 {
		r.fail("bytes follow the value")
	}
	if r.problem != "" {
		return dst, nil, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "invalid Avro for schema %d: %s", id, r.problem)
	}
	return r.out, t.schema, nil
}

// An avroReader turns binary values into JSON. Times stay numbers, and bytes become base64.
type avroReader struct {
	in, out []byte
	limit   int // of out
	problem string
}

func (r *avroReader) fail(problem string) {
	if r.in = nil; r.problem == "" {
		r.problem = problem
	}
}

func (r *avroReader) long() int64 {
	n, size := binary.Varint(r.in)
	if size <= 0 {
		r.fail("a number is cut short or too long")
		return 0
	}
	r.in = r.in[size:]
	return n
}

// take returns the next n bytes, or nil if it fails.
func (r *avroReader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.in)) {
		r.fail("a value is cut short")
		return nil
	}
	taken := r.in[:n]
	r.in = r.in[n:]
	return taken
}

// index reads a choice among n.
func (r *avroReader) index(n int) (i int64, ok bool) {
	if i = r.long(); i < 0 || i >= int64(n) {
		r.fail("a union or an enum has no such member")
	}
	return i, r.problem == ""
}

func (r *avroReader) value(t *avroType, depth int) {
	switch {
	case depth > jsonb.MaxDepth:
		r.fail(fmt.Sprintf("it nests deeper than the limit of %d levels", jsonb.MaxDepth))
	case len(r.out) > r.limit:
		r.fail("it stands for more JSON than the limit allows")
	}
	if r.problem != "" {
		return
	}
	switch t.kind {
	case avroNull:
		r.out = append(r.out, "null"...)
	case avroBoolean:
		if b := r.take(1); len(b) == 1 && b[0] <= 1 {
			r.out = strconv.AppendBool(r.out, b[0] == 1)
		} else {
			r.fail("a boolean is neither 0 nor 1")
		}
	case avroLong:
		r.out = strconv.AppendInt(r.out, r.long(), 10)
	case avroFloat:
		if b := r.take(4); b != nil {
			r.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case avroDouble:
		if b := r.take(8); b != nil {
			r.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case avroString:
		r.string()
	case avroBytes:
		r.bytes(t, r.take(r.long()))
	case avroFixed:
		r.bytes(t, r.take(int64(t.size)))
	case avroEnum:
		if i, ok := r.index(len(t.labels)); ok {
			r.out = append(r.out, t.labels[i]...)
		}
	case avroUnion:
		if i, ok := r.index(len(t.parts)); ok {
			r.value(t.parts[i], depth)
		}
	case avroArray:
		r.blocks(t, depth, '[', ']')
	case avroMap:
		r.blocks(t, depth, '{', '}')
	case avroRecord:
		r.record(t, depth)
	}
}

func (r *avroReader) string() { r.out = jsonb.AppendQuoted(r.out, vector.AsString(r.take(r.long()))) }

func (r *avroReader) float(x float64, bits int) {
	switch {
	case math.IsInf(x, 1):
		r.out = append(r.out, "Infinity"...)
	case math.IsInf(x, -1):
		r.out = append(r.out, "-Infinity"...)
	case math.Abs(x) < 1e21 && math.Abs(x) >= 1e-6:
		r.out = strconv.AppendFloat(r.out, x, 'f', -1, bits)
	default:
		r.out = strconv.AppendFloat(r.out, x, 'g', -1, bits)
	}
}

func (r *avroReader) bytes(t *avroType, b []byte) {
	switch kind := t.typ.Kind; {
	case r.problem != "":
	case kind == types.Numeric:
		var err error
		if r.out, err = appendDecimal(r.out, b, t.scale); err != nil {
			r.fail(sqlerr.From(err).Message)
		}
	case kind == types.UUID:
		separator := byte('"')
		for _, size := range [...]int{4, 2, 2, 2, 6} {
			r.out, b, separator = hex.AppendEncode(append(r.out, separator), b[:size]), b[size:], '-'
		}
		r.out = append(r.out, '"')
	case kind == types.Interval:
		at := binary.LittleEndian.Uint32
		r.out = fmt.Appendf(r.out, `"%d months %d days %d milliseconds"`, at(b), at(b[4:]), at(b[8:]))
	default:
		r.out = append(base64.StdEncoding.AppendEncode(append(r.out, '"'), b), '"')
	}
}

func (r *avroReader) record(t *avroType, depth int) {
	r.out = append(r.out, '{')
	for i, field := range t.parts {
		if i > 0 {
			r.out = append(r.out, ',')
		}
		r.out = append(r.out, t.labels[i]...)
		if r.value(field, depth+1); r.problem != "" {
			return
		}
	}
	r.out = append(r.out, '}')
}

func (r *avroReader) blocks(t *avroType, depth int, opener, closer byte) {
	r.out = append(r.out, opener)
	start := len(r.out)
	for n := r.long(); n != 0; n = r.long() {
		if n < 0 { // and the block's size follows
			n, _ = -n, r.long()
		}
		for ; n > 0 && r.problem == ""; n-- {
			if len(r.out) > start {
				r.out = append(r.out, ',')
			}
			if t.kind == avroMap {
				r.string()
				r.out = append(r.out, ':')
			}
			r.value(t.parts[0], depth+1)
		}
	}
	r.out = append(r.out, closer)
}
