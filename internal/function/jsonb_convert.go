package function

import (
	"bytes"
	"slices"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A JSONBWriter adds one row of a Flat vector to a document. It is used by one goroutine.
type JSONBWriter func(b *jsonb.Builder, v *vector.Vector, row int)

// JSONBValues returns a writer that converts values of type t as to_jsonb does, and NULL to JSON's null.
func JSONBValues(t types.Type, env *Env) JSONBWriter {
	write := jsonbWriter(t, env)
	return func(b *jsonb.Builder, v *vector.Vector, row int) {
		if v.IsNull(row) {
			b.Null()
		} else {
			write(b, v, row)
		}
	}
}

// JSONBKeys returns a writer that makes keys of values of type t, which must not be NULL.
func JSONBKeys(t types.Type, env *Env) (JSONBWriter, error) {
	if t.IsArray() || t.Kind == document {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "key value must be scalar, not array, composite, or json")
	}
	spelling := jsonSpelling(t, env)
	return func(b *jsonb.Builder, v *vector.Vector, row int) { b.Key(spelling(v, row)) }, nil
}

func jsonbWriter(t types.Type, env *Env) JSONBWriter {
	switch {
	case t.IsArray():
		var elements vector.Vector
		write := JSONBValues(t.Elem(), env)
		return func(b *jsonb.Builder, v *vector.Vector, row int) {
			elements.SetElements(t, v.Strings[row])
			b.Begin(jsonb.Array)
			for i := range elements.Len {
				write(b, &elements, i)
			}
			b.End()
		}
	case t.Kind == document:
		return func(b *jsonb.Builder, v *vector.Vector, row int) { b.Value(jsonb.Value(v.Strings[row])) }
	case t.Kind == types.JSON:
		return func(b *jsonb.Builder, v *vector.Vector, row int) {
			parsed, _ := jsonb.Parse(nil, v.Strings[row]) // it was checked when it was made
			b.Value(jsonb.Value(parsed))
		}
	case t.Kind == boolean:
		return func(b *jsonb.Builder, v *vector.Vector, row int) { b.Bool(v.Ints[row] != 0) }
	case t.Kind.IsInteger():
		return func(b *jsonb.Builder, v *vector.Vector, row int) { b.Int(v.Ints[row]) }
	case t.Kind == decimal:
		return func(b *jsonb.Builder, v *vector.Vector, row int) { b.Number(v.Decimals[row]) }
	}
	spelling := jsonSpelling(t, env)
	if t.Class() == types.FloatClass {
		return func(b *jsonb.Builder, v *vector.Vector, row int) {
			d, _ := numeric.Parse(spelling(v, row)) // every float is a valid numeric
			b.Number(d)
		}
	}
	return func(b *jsonb.Builder, v *vector.Vector, row int) { b.String(spelling(v, row)) }
}

// jsonSpelling returns a function that gives the text of a scalar in JSON, valid until its next call.
func jsonSpelling(t types.Type, env *Env) func(v *vector.Vector, row int) string {
	switch {
	case t.Kind.IsText():
		return func(v *vector.Vector, row int) string { return v.Strings[row] }
	case t.Kind == boolean:
		return func(v *vector.Vector, row int) string { return [...]string{"false", "true"}[v.Ints[row]] }
	}
	var buffer []byte
	appendValue := format.TextPrinter(t, env.Zone)
	return func(v *vector.Vector, row int) string {
		if buffer = appendValue(buffer[:0], v, row); t.Kind == timestamp || t.Kind == timestamptz {
			buffer = toISO8601(buffer)
		}
		return vector.AsString(buffer)
	}
}

// toISO8601 puts a T between the date and the time, and minutes in the offset if there is one.
func toISO8601(printed []byte) []byte {
	space := bytes.IndexByte(printed, ' ')
	if space < 0 { // an infinity
		return printed
	}
	printed[space] = 'T'
	end := len(bytes.TrimSuffix(printed, []byte(" BC")))
	if sign := printed[end-len("+00")]; sign == '+' || sign == '-' {
		return slices.Insert(printed, end, ':', '0', '0')
	}
	return printed
}

// convertJSONB casts to a boolean or a number. JSON's null becomes NULL.
func convertJSONB(to types.Kind, pace *pacer) Kernel {
	from, convert := decimal, Kernel(unchanged[numeric.Decimal])
	if to == boolean {
		from, convert = boolean, unchanged[int64]
	} else if to != decimal {
		convert = convertNumber(decimal, to)
	}
	var scalars vector.Vector
	converted := []*vector.Vector{&scalars}
	return func(dst *vector.Vector, args []*vector.Vector) error {
		if to.IsInteger() && copyIntegers(dst.Ints, args[0].Strings, to) {
			return nil
		}
		scalars.Reset(from.Type(), dst.Len)
		pace.beginBatch()
		for row, s := range args[0].Strings[:dst.Len] {
			switch v := jsonb.Value(s); {
			case v.Kind() == jsonb.Number && from == decimal:
				if scalars.Decimals[row] = v.Number(); scalars.Decimals[row].IsWide() {
					if err := pace.keepWide(scalars.Decimals[row]); err != nil {
						return err
					}
				}
			case v.Kind() == jsonb.Bool && from == boolean:
				scalars.Ints[row] = bit(v.Bool())
			case v.Kind() != jsonb.Null:
				return cannotCastJSONB(v.Kind(), to)
			default:
				if dst.SetNull(row); from == decimal {
					scalars.Decimals[row] = numeric.Decimal{}
				}
			}
		}
		return convert(dst, converted)
	}
}

// copyIntegers is the usual case of a cast to an integer type: all are whole numbers within its range.
func copyIntegers(dst []int64, xs []string, to types.Kind) bool {
	least, greatest := to.Range()
	for i := range dst {
		n, ok := jsonb.Value(xs[i]).Int()
		if dst[i] = n; !ok || n < least || n > greatest {
			return false
		}
	}
	return true
}

func cannotCastJSONB(from jsonb.Kind, to types.Kind) error {
	name := from.String()
	if from == jsonb.Number {
		name = "numeric"
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", name, to)
}
