package files

import (
	"context"
	"io"
	"sync"

	"github.com/millrace-db/millrace/internal/ingest"
)

// A file that has unpacked to more than both of these is measured before any more of it is parsed.
const (
	suspectBytes     = 32 << 20
	suspectExpansion = 20
)

// A budget is how much one stored file may unpack to, over all its members and layers.
type budget struct {
	ingest.Expansion

	mu         sync.Mutex
	used       int64
	unmeasured []member
}

// charge counts each byte of a layer once, however many passes read it. Unpacking is many times faster than
// parsing, so the first pass to find the file suspect runs through all of it, and meets the limit early.
func (b *budget) charge(ctx context.Context, l *layer, position int64) error {
	var suspects []member
	b.mu.Lock()
	if position > l.charged {
		b.used, l.charged = b.used+position-l.charged, position
	}
	used := b.used
	if used > max(suspectBytes, suspectExpansion*b.Stored.Size) {
		suspects, b.unmeasured = b.unmeasured, nil
	}
	b.mu.Unlock()
	if used > b.Limit {
		return b.Exceeded()
	}
	for _, m := range suspects {
		if err := runThrough(ctx, m.Input); err != nil {
			return err
		}
	}
	return nil
}

func runThrough(ctx context.Context, in *ingest.Input) error {
	stream, err := in.Open(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.Copy(io.Discard, stream)
	return err
}
