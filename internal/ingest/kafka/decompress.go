package kafka

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
)

const (
	// inflatedBytes is how much is decompressed ahead of a poll, give or take one of a producer's batches.
	inflatedBytes = 32 << 20
	maxBatchBytes = 256 << 20 // of such a batch
)

var errEnough = errors.New("enough has been decompressed until the next poll")

// A decompressor bounds the memory of a fetch, whose own limit counts compressed bytes. The client keeps the
// batches before one that is refused, and fetches from there again.
type decompressor struct {
	kgo.Decompressor
	spent atomic.Int64 // since the last poll
}

// newDecompressor takes the decompressor of a client that it never uses, as no other keeps to a limit on a batch.
func newDecompressor(source stream.Source) (*decompressor, error) {
	t, err := dial(source, kgo.MaxDecompressBatchBytes(maxBatchBytes))
	if err != nil {
		return nil, err
	}
	defer t.client.Close()
	return &decompressor{Decompressor: t.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

func tooLarge(batch *kgo.ErrDecompressTooLarge) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "the batch at offset %d of topic %q, partition %d, decompresses to more than the limit of %d MiB",
		batch.Offset, batch.Topic, batch.Partition, maxBatchBytes>>20).
		WithHint("To pass over it, use ALTER SUBSCRIPTION ... SKIP (partition = %d, to = %d).", batch.Partition, batch.NextOffset)
}

func (d *decompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.spent.Load() >= inflatedBytes {
		return nil, errEnough
	}
	out, err := d.Decompressor.Decompress(src, codec)
	d.spent.Add(int64(len(out)))
	return out, err
}
