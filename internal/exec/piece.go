package exec

import "github.com/millrace-db/millrace/internal/vector"

// pieceBytes is the most text that is copied before the memory limit is asked. A batch can stand for far more
// than it takes, as when a join or a constant gives all its rows one long value.
const pieceBytes = 8 << 20

// inPieces protects a sink that copies its batches.
func inPieces(emit sink) sink {
	return func(b *vector.Batch) error { return eachPiece(b, pieceBytes, emit) }
}

// eachPiece halves a batch until each piece is one row, or has at most so many bytes of text.
func eachPiece(b *vector.Batch, bytes int64, emit sink) error {
	if b.Len <= 1 || b.TextBytes() <= bytes {
		return emit(b)
	}
	var half vector.Batch
	half.Slice(b, 0, b.Len/2)
	if err := eachPiece(&half, bytes, emit); err != nil {
		return err
	}
	half.Slice(b, b.Len/2, b.Len)
	return eachPiece(&half, bytes, emit)
}

// looksLong judges by the first row alone, for a step that spends less on a row than measuring it would take.
func looksLong(columns []*vector.Vector, rows int) bool {
	first := vector.Batch{Len: 1, Cols: columns}
	return rows > 1 && first.TextBytes()*int64(rows) > pieceBytes
}
