package arrowvec

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// adopt makes decoders for the parts of a nested type, and returns the type of the whole.
func (d *Decoder) adopt(stored arrow.DataType, allowance *Allowance) (types.Type, error) {
	var parts []arrow.Field
	isList := false
	switch t := stored.(type) {
	case *arrow.MapType:
		parts = []arrow.Field{t.KeyField(), t.ItemField()}
	case *arrow.StructType:
		parts = t.Fields()
	case arrow.ListLikeType:
		parts, isList = []arrow.Field{t.ElemField()}, true
	default:
		return types.Type{}, sqlerr.Unsupported("Arrow's type %.100s", stored)
	}
	d.children = make([]*Decoder, len(parts))
	for i, part := range parts {
		if err := format.CheckText(part.Name); err != nil {
			return types.Type{}, err
		}
		var err error
		if d.children[i], err = NewDecoder(part, d.zone, allowance); err != nil {
			return types.Type{}, err
		}
	}
	if !isList || d.children[0].children != nil {
		return types.JSONB.Type(), nil
	}
	if d.children[0].Type().Kind == types.Unknown {
		d.children[0].ConvertTo(types.Text.Type(), nil)
	}
	return types.ArrayOf(d.children[0].Type()), nil
}

func (d *Decoder) decodeNested(into *Values, arr arrow.Array) error {
	record, isStruct := arr.(*array.Struct)
	list, _ := arr.(array.ListLike)
	var first int64 // of the list's elements that the rows use
	var elements arrow.Array
	if !isStruct {
		elements, first = usedElements(list)
		record, _ = elements.(*array.Struct)
	}
	isMap := arr.DataType().ID() == arrow.MAP
	parts := make([]*jsonColumn, len(d.children))
	faulty := false
	for i, child := range d.children {
		part, values := elements, &into.children[i]
		if isStruct || isMap {
			part = record.Field(i)
		}
		if err := child.Decode(values, part); err != nil {
			return err
		}
		parts[i] = newJSONColumn(values.Vector, values.Faults, d.zone)
		into.Truncated, faulty = into.Truncated || values.Truncated, faulty || values.Faults != nil
	}

	span := func(row int) (from, to int) {
		if isStruct {
			return row, row + 1
		}
		start, end := list.ValueOffsets(row)
		return int(start - first), int(end - first)
	}
	v := into.Vector
	if err := d.measure(v, arr.DataType(), parts, span); err != nil {
		return err
	}
	var doc document
	var rows []uint32
	var text []byte
	for row := range v.Strings {
		if v.Strings[row] = ""; v.IsNull(row) {
			continue
		}
		from, to := span(row)
		if v.Type.IsArray() {
			rows = rows[:0]
			for i := from; i < to; i++ {
				rows = append(rows, uint32(i))
			}
			text = vector.AppendArray(text[:0], parts[0].values, rows)
			if v.Strings[row] = v.CopyBytes(text); !faulty {
				continue
			}
		}
		switch {
		case isStruct:
			doc.addStruct(arr.DataType().(*arrow.StructType), parts, row)
		case isMap:
			doc.addMap(parts[0], parts[1], from, to)
		default:
			doc.addList(parts[0], from, to)
		}
		if value, err := doc.finish(); err != nil {
			into.refuse(row, err, jsonb.Value(value))
		} else if !v.Type.IsArray() {
			v.Strings[row] = v.CopyBytes(value)
		}
	}
	return nil
}

// measure asks for the memory of v's rows, each of which copies a span of the parts, however many rows share that.
func (d *Decoder) measure(v *vector.Vector, stored arrow.DataType, parts []*jsonColumn, span func(row int) (from, to int)) error {
	const valueBytes, step = 8, 1 << 20
	each := valueBytes * len(parts)
	if record, ok := stored.(*arrow.StructType); ok {
		for i := range record.NumFields() {
			each += len(record.Field(i).Name)
		}
	}
	bytes, asked := 0, 0
	for row := range v.Len {
		if v.IsNull(row) {
			continue
		}
		from, to := span(row)
		bytes += each * max(to-from, 0)
		for _, part := range parts {
			for i := from; i < to && part.values.Type.Class() == types.StringClass; i++ {
				bytes += len(part.values.Strings[i])
			}
		}
		if bytes > asked+step { // so that counting ends early too
			if err := d.text.Need(bytes); err != nil {
				return err
			}
			asked = bytes
		}
	}
	return d.text.Need(bytes)
}

// usedElements returns the stretch of a list's elements that its rows use, and where that starts.
func usedElements(list array.ListLike) (arrow.Array, int64) {
	from, to := int64(math.MaxInt64), int64(0)
	for i := range list.Len() {
		if start, end := list.ValueOffsets(i); start < end && list.IsValid(i) {
			from, to = min(from, start), max(to, end)
		}
	}
	from = min(from, to)
	return array.NewSlice(list.ListValues(), from, to), from
}

func (doc *document) addStruct(t *arrow.StructType, fields []*jsonColumn, row int) {
	doc.Begin(jsonb.Object)
	for i, field := range fields {
		doc.Key(t.Field(i).Name)
		doc.add(field, row)
	}
	doc.End()
}

func (doc *document) addMap(keys, values *jsonColumn, from, to int) {
	doc.Begin(jsonb.Object)
	for i := from; i < to; i++ {
		if fault, ok := keys.faults[i]; ok {
			doc.fault = fault.Err
		}
		doc.Key(keys.text(i))
		doc.add(values, i)
	}
	doc.End()
}

func (doc *document) addList(elements *jsonColumn, from, to int) {
	doc.Begin(jsonb.Array)
	for i := from; i < to; i++ {
		doc.add(elements, i)
	}
	doc.End()
}
