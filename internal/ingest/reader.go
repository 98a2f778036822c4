package ingest

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Reader reads one Input in one format. It may use all cores for a large input, and starts no goroutine
// for a small one. It remembers what it has found out about the input, and holds nothing open between calls.
type Reader interface {
	// Fields looks at as much of the input as it takes to give types that no row of it breaks.
	// It passes over rows that Read would refuse whatever their types.
	Fields(ctx context.Context) ([]Field, error)
	// Read delivers the input's rows in order, on the caller's goroutine, and never changes a value to make it fit.
	Read(ctx context.Context, into *Sink) error
	// Rows returns how many rows Fields found, or 0 if it did not count them.
	Rows() int64
}

// A Field is a column as an input has it.
type Field struct {
	Name string // as written
	// A format that states its types sets Type. One that does not sets Evidence.
	Type     types.Type
	Evidence Evidence
	// Widened is set if a value far down the input gave the field a wider type than its first rows had.
	Widened *Widening
	// Cause is the value that gave the field its type, wherever it lies. It is nil in a format that states types.
	Cause *Widening
	// DateOrder is "mdy" or "dmy" if the field's dates fit only that.
	DateOrder string
	// Positional is set if the input names no fields. Unless a Sink has column_1, they go to its columns in order.
	Positional bool
	// Exact is set if a new column must take Name as written, since only that tells it from another field.
	Exact bool
}

// A Widening is the value that gave a field its type.
type Widening struct {
	Place
	Value string
	From  types.Type
}

// A Place is where a row begins.
type Place struct {
	File string
	Line int64 // from 1; the row's number in a format that has no lines
}

// A Sink takes the rows of an input.
type Sink struct {
	// Columns are matched to the input's fields by name.
	Columns []catalog.Column
	// Unread are the other columns of a query's files. Their fields are unknown, and not near matches of Columns.
	// With them, the IDs of both give the order of all.
	Unread []catalog.Column
	// Unknown is told of a field that matches no column. If it returns nil, the field is passed over.
	// A reader calls it, like Emit and Reject, on the goroutine of Read.
	Unknown func(field string, at Place) error
	// Emit takes at most vector.BlockRows rows, borrowed until it returns. They have an entry for each column,
	// which is nil where the column is to take its default.
	Emit func(*Rows) error
	// Reject takes the bad rows in order. The first comes in its turn among the good ones; later ones may come ahead
	// of their batch, so that it stays large. If it returns nil, reading goes on.
	Reject func(Reject) error

	// DateOrder, "mdy" or "dmy", is for an input whose dates all fit both. It may be "".
	DateOrder string
	// SawDateOrder is told the order that the input's own dates, or the option, settled. It may be nil.
	SawDateOrder func(order string)
}

// Rows are a batch that knows where it came from, so that a constraint can reject a row by its place.
type Rows struct {
	vector.Batch
	// Origin returns a row's place and raw text. It may be slow.
	Origin func(row int) (at Place, raw []byte)
}

// A Reject is a row that cannot be loaded. It owns its memory.
type Reject struct {
	Place
	Column string // if one value is to blame
	Raw    []byte // the row as written, or as JSON in a binary format
	Err    *sqlerr.Error
}

// The limits of the text formats.
const (
	MaxRecordBytes = 32 << 20
	MaxColumns     = 1600
)

// FirstRows is how many rows may change a field's type before that counts as a Widening.
const FirstRows = 100
