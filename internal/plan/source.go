package plan

import (
	"context"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/index"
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

// A Lender is a Part that may have to be fetched, and may be evicted between reads. Its Read then makes a copy.
type Lender interface {
	// Lend is Read without the copy. If giveBack is not nil, dst is valid until that is called, with whether reading dst
	// may have met damage. Its dictionary and strings last as they do after Read.
	Lend(ctx context.Context, column catalog.ColumnID, block int, dst *vector.Vector) (giveBack func(damaged bool), err error)
	// AtHand reports whether the part can be read without a fetch, at this moment.
	AtHand() bool
}

// Stored is implemented by the Parts of stored tables, in which single rows can be found and read.
type Stored interface {
	// Gather makes dst a Flat vector of the given rows of one column. It borrows their strings.
	Gather(column catalog.ColumnID, rows []uint32, dst *vector.Vector) error
	// Key returns the columns that digests are made of.
	Key() []catalog.ColumnID
	// Search returns the rows, deleted ones too, whose digest of the given kind is in the ranges, and how many
	// other digests it looked at. For a prefix it returns nil if a scan is the better way.
	Search(kind vector.DigestKind, ranges vector.Ranges) (rows *vector.RowSet, probes int, err error)
}

// Indexed is implemented by Parts that may have secondary indexes.
type Indexed interface {
	Stored
	// IndexOn returns the file by which a column can be searched, or nil, and the name of an index that it serves.
	IndexOn(column catalog.ColumnID) (x *index.Index, name string)
}
