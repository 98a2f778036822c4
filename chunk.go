package millrace

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace-db/millrace/internal/bridge"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/scan"
	"github.com/millrace-db/millrace/internal/vector"
)

// WholeSplit, as the size of a chunk, reads all that is left of a split, in no particular order. That is the fastest
// way. [DB.Chunk] streams such a chunk, and [Run] holds it in memory.
const WholeSplit = -1

// A Chunk is some rows of one split of a scan.
type Chunk struct {
	*Rows
	bridged
	source *chunkResult
}

// bridged gives the embedded field a name that is not exported.
type bridged = bridge.Vectors

// newChunk takes its rows from one result and its token from another, which may be the same.
func newChunk(rows result, source *chunkResult) (*Chunk, error) {
	r, err := newRows(rows)
	if err != nil {
		return nil, err
	}
	return &Chunk{r, bridge.New(r.columns, r.fetch), source}, nil
}

// Chunk reads the given number of rows from a token onwards, or fewer where its split ends. The same arguments always
// give the same chunk. With [WholeSplit], or 0 as in SQL, it reads all that are left.
//
// If the scan has ended or expired, the error's Code is 72000.
func (db *DB) Chunk(ctx context.Context, token Token, rows int) (*Chunk, error) {
	if rows == WholeSplit {
		rows = 0
	}
	s, err := db.backend.acquire(ctx)
	if err != nil {
		return nil, publicError(err)
	}
	r, err := startChunk(ctx, s, string(token), rows)
	if err != nil {
		s.release()
		return nil, publicError(err)
	}
	source := &chunkResult{result: &leased{r, s}, token: token}
	return newChunk(source, source)
}

func startChunk(ctx context.Context, s session, token string, rows int) (result, error) {
	if s, inProcess := s.(*embeddedSession); inProcess {
		r, err := s.Chunk(ctx, token, int64(rows))
		return embeddedResult{r}, err
	}
	if _, err := scan.Parse(token); err != nil {
		return nil, err
	}
	return s.query(ctx, fmt.Sprintf("SELECT * FROM millrace.chunk(%s, %d)", engine.QuoteString(token), rows), nil)
}

// Token returns where to go on. Once the rows have been read to their end, that is after the last of them, or empty if
// the split is finished. Until then, and after an error, it is the chunk's own token, so no row can be missed.
func (c *Chunk) Token() Token { return c.source.token }

// A chunkResult takes the column of tokens off a result.
type chunkResult struct {
	result
	token, following Token
}

func (r *chunkResult) columns() []engine.Column {
	all := r.result.columns()
	return all[:len(all)-1]
}

func (r *chunkResult) next() (*vector.Batch, error) {
	batch, err := r.result.next()
	if batch == nil {
		if err == nil {
			r.token = r.following
		}
		return nil, err
	}
	width, last := len(batch.Cols)-1, batch.Len-1
	if tokens := batch.Cols[width]; !tokens.IsNull(last) {
		r.following = Token(strings.Clone(vector.At[string](tokens, last)))
	}
	return &vector.Batch{Len: batch.Len, Cols: batch.Cols[:width]}, nil
}
