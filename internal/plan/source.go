package plan

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/vector"
)

// A Source gives a running plan the rows of its tables, all from one snapshot.
type Source interface {
	// Parts returns a table's rows, oldest first.
	Parts(table catalog.TableID) ([]Part, error)
}

// A Part is an unchanging run of rows, such as a segment or a memtable as one snapshot sees it. It is read
// in blocks of vector.BlockRows rows; only the last may be shorter. Hidden columns are read like any other.
// All methods are safe for concurrent use, and what they hand out is valid while the snapshot is held.
type Part interface {
	// Rows counts deleted rows too.
	Rows() int
	// Deleted returns the rows of a block that the snapshot does not see, or nil.
	Deleted(block int) vector.Bitmap
	// Read makes dst one block of one column, in its stored form. It may use dst's own memory.
	Read(column catalog.ColumnID, block int, dst *vector.Vector) error
	// Bounds returns two Flat vectors with a row for each block: no value in the block is below the first
	// or above the second. A NULL bound is unknown, and so are all of them if the vectors are nil.
	Bounds(column catalog.ColumnID) (lowest, highest *vector.Vector, err error)
}

// Indexed is implemented by Parts that may have secondary indexes.
type Indexed interface {
	// IndexOn returns the name of the index by which Seek can search a column, or "" if there is none.
	IndexOn(column catalog.ColumnID) string
	// Seek returns the rows, in ascending order and deleted ones too, whose value lies from row i of lowest to
	// row i of highest for some i. A NULL end is open. If there are more than limit, it returns none and false.
	Seek(column catalog.ColumnID, lowest, highest *vector.Vector, limit int) (rows []uint32, ok bool, err error)
}
