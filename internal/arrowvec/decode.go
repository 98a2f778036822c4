package arrowvec

import (
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// extensionKey is the key, in a field's metadata, of the name of its extension type.
const extensionKey = "ARROW:extension:name"

// A Decoder reads the arrays of one field. Any number of goroutines may use it at once.
type Decoder struct {
	route    []stage // the type that Arrow's own stands for, then each that the values are converted to
	zone     *time.Location
	children []*Decoder

	slots, text *Share // of the vectors, and of the strings that are copied or repeated in them

	// The dictionaries met last. Batches that share one get the same vector, so work on it is done once.
	mu     sync.Mutex
	recent [2]dictionary
}

type stage struct {
	types.Type
	parsers Parsers
}

// Parsers says how text is read into other types. Nil stands for PostgreSQL's rules.
type Parsers func(types.Type) format.Parser

type dictionary struct {
	source  arrow.ArrayData
	entries *Values // with a NULL at the end
}

// Values are a decoded array. They borrow from it, and their memory serves the next Decode.
type Values struct {
	Vector    *vector.Vector
	Faults    map[int]Fault // by row; Vector has NULL there
	Truncated bool          // a time lost its nanoseconds
	Longest   int           // the bytes of the longest string in a dictionary, which every row may repeat

	stages   []vector.Vector // one for each type of the route
	children []Values
}

// A Fault is a value that its type cannot hold.
type Fault struct {
	Err   error
	shown jsonb.Value
}

// NewDecoder returns a Decoder for a field. Zone is that of times which have none, where nil means UTC.
func NewDecoder(field arrow.Field, zone *time.Location, allowance *Allowance) (*Decoder, error) {
	d := &Decoder{zone: zone, slots: allowance.Share(), text: allowance.Share()}
	extension, _ := field.Metadata.GetValue(extensionKey)
	stored := field.Type
	for wrapped := true; wrapped; {
		switch t := stored.(type) {
		case arrow.ExtensionType:
			stored, extension = t.StorageType(), t.ExtensionName()
		case *arrow.DictionaryType:
			stored = t.ValueType
		case *arrow.RunEndEncodedType:
			stored = t.Encoded()
		default:
			wrapped = false
		}
	}
	natural, ok := scalarType(stored)
	if !ok {
		var err error
		if natural, err = d.adopt(stored, allowance); err != nil {
			return nil, err
		}
	}
	d.route = []stage{{Type: natural}}
	if kind, ok := extensionKinds[extension]; ok {
		d.ConvertTo(kind.Type(), nil)
	}
	if tag, ok := field.Metadata.GetValue(TagKey); ok {
		if t, ok := parseTag(tag); ok {
			d.ConvertTo(t, nil)
		}
	}
	return d, nil
}

var extensionKinds = map[string]types.Kind{"arrow.uuid": types.UUID, "arrow.json": types.JSONB}

// Type returns the type of the values. It is Unknown for Arrow's null type.
func (d *Decoder) Type() types.Type { return d.route[len(d.route)-1].Type }

// ConvertTo makes t the type of the values. Call it before any Decode.
func (d *Decoder) ConvertTo(t types.Type, parsers Parsers) {
	switch {
	case t == d.Type():
	case len(d.route) == 1 && t.IsArray() && d.Type().IsArray(): // element by element, which is exact and quick
		d.children[0].ConvertTo(t.Elem(), parsers)
		d.route[0].Type = t
	default:
		d.route = append(d.route, stage{t, parsers})
	}
}

// Decode reads an array of the field's type, which may be wrapped in a dictionary although the field is not.
// It may panic if the array's buffers contradict each other.
func (d *Decoder) Decode(into *Values, arr arrow.Array) error {
	into.Faults, into.Truncated, into.Longest = nil, false, 0
	if into.stages == nil {
		into.stages, into.children = make([]vector.Vector, len(d.route)), make([]Values, len(d.children))
	}
	into.Vector = &into.stages[0]
	if arr.Len() > MaxValues {
		return ErrTooManyValues
	}
	if err := d.slots.Need(arr.Len() * d.slotBytes()); err != nil {
		return err
	}
	switch a := arr.(type) {
	case array.ExtensionArray:
		return d.Decode(into, a.Storage())
	case *array.Dictionary:
		return d.decodeCodes(into, a, a.Data().Dictionary(), a.GetValueIndex)
	case *array.RunEndEncoded:
		return d.decodeCodes(into, a, a.Values().Data(), a.GetPhysicalIndex)
	case array.ViewLike:
		if err := d.text.Need(viewedBytes(a)); err != nil {
			return err
		}
	}
	into.Vector.Reset(d.route[0].Type, arr.Len())
	into.Vector.Nulls = nullsOf(into.Vector, arr)
	if d.children == nil {
		into.decodeScalars(arr)
	} else if err := d.decodeNested(into, arr); err != nil {
		return err
	}
	for i, t := range d.route[1:] {
		into.convert(&into.stages[i+1], t, d.zone)
	}
	return nil
}

// slotBytes returns about what a value takes on its route, apart from the bytes that the file has for it.
func (d *Decoder) slotBytes() (bytes int) {
	for _, t := range d.route {
		if bytes += 32; t.Kind.Elem() == types.Char { // which is padded
			bytes += max(t.Length(), 0)
		}
	}
	return bytes
}

// viewedBytes counts the bytes that several views share once for each.
func viewedBytes(views array.ViewLike) (bytes int) {
	for i := range views.Len() {
		if views.IsValid(i) {
			bytes += max(views.ValueHeader(i).Len(), 0)
		}
	}
	return bytes
}

// MaxValues is the most elements that a batch's lists, or a dictionary, may have. Runs of NULL take no room in a file,
// so its size sets no bound.
const MaxValues = 1 << 25

// ErrTooManyValues refuses more than MaxValues.
var ErrTooManyValues = sqlerr.New(sqlerr.ProgramLimitExceeded, "a dictionary, or the lists of one batch of rows, hold more than %d values", MaxValues)

func (d *Decoder) decodeCodes(into *Values, arr arrow.Array, source arrow.ArrayData, index func(int) int) error {
	entries, err := d.dictionary(source)
	if err != nil {
		return err
	}
	n, null := arr.Len(), uint32(entries.Vector.Len-1)
	own := into.Vector.OwnCodes(4, n)
	codes := vector.Cast[uint32](own.Raw)[:n]
	if a, ok := arr.(*array.Dictionary); ok && a.Indices().DataType().ID() == arrow.INT32 {
		copy(codes, arrow.GetValues[uint32](a.Indices().Data(), 1))
	} else {
		for i := range codes {
			codes[i] = uint32(min(uint(index(i)), uint(null)))
		}
	}
	nulls := nullsOf(into.Vector, arr)
	for i, code := range codes {
		if nulls != nil && nulls.Get(i) {
			codes[i] = null
		} else if code >= null {
			return sqlerr.New(sqlerr.DataCorrupted, "a value is not in its dictionary")
		}
	}
	into.Vector.SetDict(n, own, entries.Vector)
	into.Truncated, into.Longest = entries.Truncated, entries.Longest
	if entries.Faults != nil {
		for i, code := range codes {
			if fault, ok := entries.Faults[int(code)]; ok {
				into.note(i, fault)
			}
		}
	}
	return nil
}

func (d *Decoder) dictionary(source arrow.ArrayData) (*Values, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, known := range d.recent {
		if known.source == source {
			return known.entries, nil
		}
	}
	var decoded Values
	// It has a lock of its own, as dictionaries may nest.
	inner := Decoder{route: d.route, zone: d.zone, children: d.children, slots: d.slots, text: d.text}
	if err := inner.Decode(&decoded, array.MakeFromData(source)); err != nil {
		return nil, err
	}
	entries := &Values{Vector: new(vector.Vector), Faults: decoded.Faults, Truncated: decoded.Truncated}
	n := decoded.Vector.Len
	entries.Vector.Reset(d.Type(), n)
	entries.Vector.Scatter(vector.Sequence(nil, n), decoded.Vector.Flat(new(vector.Vector)))
	for i := 0; i < n && d.Type().Class() == types.StringClass; i++ {
		entries.Longest = max(entries.Longest, len(entries.Vector.Strings[i]))
	}
	entries.Vector.PushNull()
	d.recent = [2]dictionary{{source, entries}, d.recent[0]}
	return entries, nil
}

// nullsOf returns the NULL rows of arr in v's memory, or nil.
func nullsOf(v *vector.Vector, arr arrow.Array) vector.Bitmap {
	n, valid, offset := arr.Len(), arr.NullBitmapBytes(), arr.Data().Offset()
	if arr.DataType().ID() == arrow.NULL && n > 0 {
		return v.OwnNulls(n).Filled(n)
	}
	if len(valid) == 0 || n == 0 || arr.NullN() == 0 {
		return nil
	}
	nulls := v.OwnNulls(n)
	bitutil.CopyBitmap(valid, offset, n, vector.Cast[byte](nulls), 0)
	nulls.Invert(n)
	return nulls
}

func (vs *Values) note(row int, fault Fault) {
	if vs.Faults == nil {
		vs.Faults = map[int]Fault{}
	}
	vs.Faults[row] = fault
}

// refuse makes a row of the Flat vector a Fault, unless it is NULL and so has no value to refuse.
func (vs *Values) refuse(row int, err error, shown jsonb.Value) {
	if !vs.Vector.IsNull(row) {
		vs.note(row, Fault{err, shown})
		vs.Vector.SetNull(row)
	}
}
