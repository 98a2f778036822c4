package parquet

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/millrace-db/millrace/internal/arrowvec"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// maxDepth keeps levels within a byte.
const maxDepth = 100

// levels say where in the schema an entry of a column stands.
type levels struct {
	rep     uint8 // the number of lists around it
	def     uint8 // the definition level from which it is not NULL
	present uint8 // and that from which it exists at all, because the innermost list is not empty
}

// A node is a field of a Parquet schema as the Arrow field that it stands for.
type node struct {
	levels
	field    arrow.Field
	children []*node
	first    int // the file's number for the first leaf in it
	leaves   []*node

	// Of a leaf.
	physical parquet.Type
	width    int // zero if it varies
	shares   struct{ page, dictionary, entries, strings *arrowvec.Share }
}

// staysCoded reports whether a leaf's dictionary is handed on. Numbers are stored without one anyway.
func (n *node) staysCoded() bool {
	return n.field.Type.ID() == arrow.STRING || n.field.Type.ID() == arrow.BINARY
}

// A translator turns a schema's fields into nodes, in order.
type translator struct {
	leaves    []*node
	allowance *arrowvec.Allowance
}

func (t *translator) field(n schema.Node, at levels) (*node, error) {
	switch n.RepetitionType() {
	case parquet.Repetitions.Repeated: // without a list around it
		return t.list(n.Name(), at, func(at levels) (*node, error) { return t.value(n, at) })
	case parquet.Repetitions.Optional:
		at.def++
	}
	return t.value(n, at)
}

// value translates n, whose repetition is already counted.
func (t *translator) value(n schema.Node, at levels) (*node, error) {
	if at.def > maxDepth {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a field is nested more than %d deep", maxDepth)
	}
	group, ok := n.(*schema.GroupNode)
	if !ok {
		return t.leaf(n.(*schema.PrimitiveNode), at)
	}
	_, isList := group.LogicalType().(schema.ListLogicalType)
	_, isMap := group.LogicalType().(schema.MapLogicalType)
	if _, ok := group.LogicalType().(schema.VariantLogicalType); ok {
		return nil, sqlerr.Unsupported("Parquet's type VARIANT")
	}
	if !isList && !isMap || group.NumFields() != 1 || group.Field(0).RepetitionType() != parquet.Repetitions.Repeated {
		return t.record(group, at)
	}
	repeated := group.Field(0)
	inner, _ := repeated.(*schema.GroupNode)
	list, err := t.list(n.Name(), at, func(at levels) (*node, error) {
		// In the lists of older writers the repeated field is itself the element.
		if inner == nil || inner.NumFields() != 1 || inner.Field(0).RepetitionType() == parquet.Repetitions.Repeated ||
			inner.Name() == "array" || inner.Name() == n.Name()+"_tuple" {
			return t.value(repeated, at)
		}
		return t.field(inner.Field(0), at)
	})
	if err == nil && isMap && inner != nil && inner.NumFields() == 2 {
		pair := list.children[0].children
		list.field.Type = arrow.MapOfFields(arrow.Field{Name: "key", Type: pair[0].field.Type, Metadata: pair[0].field.Metadata}, pair[1].field)
	}
	return list, err
}

func (t *translator) parent(name string, dataType arrow.DataType, at levels, children ...*node) *node {
	first := children[0].first
	return &node{levels: at, field: arrow.Field{Name: name, Type: dataType, Nullable: true}, children: children, first: first, leaves: t.leaves[first:]}
}

func (t *translator) list(name string, at levels, element func(levels) (*node, error)) (*node, error) {
	child, err := element(levels{rep: at.rep + 1, def: at.def + 1, present: at.def + 1})
	if err != nil {
		return nil, err
	}
	return t.parent(name, arrow.ListOfField(child.field), at, child), nil
}

func (t *translator) record(group *schema.GroupNode, at levels) (*node, error) {
	children, fields := make([]*node, group.NumFields()), make([]arrow.Field, group.NumFields())
	for i := range children {
		var err error
		if children[i], err = t.field(group.Field(i), at); err != nil {
			return nil, err
		}
		fields[i] = children[i].field
	}
	return t.parent(group.Name(), arrow.StructOf(fields...), at, children...), nil
}

var timeUnits = map[schema.TimeUnitType]arrow.TimeUnit{
	schema.TimeUnitMillis: arrow.Millisecond, schema.TimeUnitMicros: arrow.Microsecond, schema.TimeUnitNanos: arrow.Nanosecond,
}

func (t *translator) leaf(p *schema.PrimitiveNode, at levels) (*node, error) {
	n := &node{levels: at, field: arrow.Field{Name: p.Name(), Nullable: true}, first: len(t.leaves), physical: p.PhysicalType()}
	share := t.allowance.Share
	n.shares.page, n.shares.dictionary, n.shares.entries, n.shares.strings = share(), share(), share(), share()
	t.leaves = append(t.leaves, n)
	n.leaves = t.leaves[n.first:]
	switch n.physical {
	case parquet.Types.Boolean:
		n.field.Type, n.width = arrow.FixedWidthTypes.Boolean, 1
	case parquet.Types.Int32:
		n.field.Type, n.width = arrow.PrimitiveTypes.Int32, 4
	case parquet.Types.Int64:
		n.field.Type, n.width = arrow.PrimitiveTypes.Int64, 8
	case parquet.Types.Int96:
		n.field.Type, n.width = &arrow.TimestampType{Unit: arrow.Microsecond}, 12
	case parquet.Types.Float:
		n.field.Type, n.width = arrow.PrimitiveTypes.Float32, 4
	case parquet.Types.Double:
		n.field.Type, n.width = arrow.PrimitiveTypes.Float64, 8
	case parquet.Types.ByteArray:
		n.field.Type = arrow.BinaryTypes.Binary
	case parquet.Types.FixedLenByteArray:
		n.field.Type, n.width = &arrow.FixedSizeBinaryType{ByteWidth: p.TypeLength()}, p.TypeLength()
	default:
		return nil, errors.New("a field has no type")
	}
	return n, n.annotate(p.LogicalType())
}

// annotate refines a leaf's type by its logical one, which the library has checked against the physical one.
func (n *node) annotate(logical schema.LogicalType) error {
	f := &n.field
	switch l := logical.(type) {
	case schema.StringLogicalType, schema.EnumLogicalType:
		f.Type = arrow.BinaryTypes.String
	case schema.JSONLogicalType:
		f.Type, f.Metadata = arrow.BinaryTypes.String, tagged(arrowvec.Tag(types.JSONB.Type()))
	case schema.UUIDLogicalType:
		f.Metadata = tagged(arrowvec.Tag(types.UUID.Type()))
	case schema.IntLogicalType:
		switch bits := l.BitWidth(); {
		case bits == 8 || bits == 16 && l.IsSigned():
			f.Metadata = tagged(arrowvec.Tag(types.Int2.Type()))
		case bits == 32 && !l.IsSigned():
			f.Type = arrow.PrimitiveTypes.Uint32
		case bits == 64 && !l.IsSigned():
			f.Type = arrow.PrimitiveTypes.Uint64
		}
	case schema.DecimalLogicalType:
		switch p, s := l.Precision(), l.Scale(); {
		case n.physical == parquet.Types.Int32:
			f.Type = &arrow.Decimal32Type{Precision: p, Scale: s}
		case n.physical == parquet.Types.Int64:
			f.Type = &arrow.Decimal64Type{Precision: p, Scale: s}
		case p <= 38:
			f.Type = &arrow.Decimal128Type{Precision: p, Scale: s}
		case p <= arrowvec.MaxDigits:
			f.Type = &arrow.Decimal256Type{Precision: p, Scale: s}
		default:
			return sqlerr.Unsupported("a Parquet decimal of more than %d digits", arrowvec.MaxDigits)
		}
	case schema.DateLogicalType:
		f.Type = arrow.FixedWidthTypes.Date32
	case schema.TimeLogicalType:
		if f.Type = (&arrow.Time64Type{Unit: timeUnits[l.TimeUnit()]}); n.width == 4 {
			f.Type = arrow.FixedWidthTypes.Time32ms
		}
	case schema.TimestampLogicalType:
		t := &arrow.TimestampType{Unit: timeUnits[l.TimeUnit()]}
		if f.Type = t; l.IsAdjustedToUTC() {
			t.TimeZone = "UTC"
		}
	case schema.IntervalLogicalType:
		f.Type = arrow.FixedWidthTypes.MonthDayNanoInterval
	case schema.Float16LogicalType:
		f.Type = arrow.FixedWidthTypes.Float16
	case schema.NullLogicalType:
		f.Type = arrow.Null
	}
	return nil
}

func tagged(tag string) arrow.Metadata {
	return arrow.NewMetadata([]string{arrowvec.TagKey}, []string{tag})
}
