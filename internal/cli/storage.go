package cli

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/ingest/s3"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/stream"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/udf"
)

const (
	leastMemoryLimit = 1 << 20
	leastHeadroom    = 256 << 20
	leastLoadHeap    = 128 << 20
)

// storage says how to open a data directory.
type storage struct {
	data, memoryLimit string
	shards            int  // of a new database, or 0
	scratch           bool // the directory is not the user's
	withinLimit       bool // the process only loads, so its whole heap is to stay within the limit
	functions         []udf.Function
	streams           stream.Dialer
	telemetry         telemetry.Options
}

// ownFiles is the access of a command that works for whoever ran it.
func ownFiles() ingest.Access { return ingest.Access{AnyPath: true, S3: s3.New()} }

func (s *storage) addFlags(command *cobra.Command, usage string) {
	textFlag(command, &s.data, "data", "./millrace-data", usage)
	textFlag(command, &s.memoryLimit, "memory-limit", "", "let all queries together hold this `SIZE`, such as 512MiB; by default half of the memory")
}

// gcPercent trades some memory for fewer collections: written rows live until their segment is stored, and each
// collection traces their strings again.
const gcPercent = 200

// limitMemory returns the limit for queries, and has the garbage collector keep the heap near it, with room for what
// no query is charged for.
func (s storage) limitMemory() (int64, error) {
	limit := engine.DefaultMemoryLimit()
	if s.memoryLimit != "" {
		bytes, err := humanize.ParseBytes(s.memoryLimit)
		if err != nil || bytes < leastMemoryLimit || bytes > math.MaxInt64/2 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a memory limit", s.memoryLimit).
				WithHint("Give a size of at least 1MiB, such as 512MiB or 4GiB.")
		}
		limit = int64(bytes)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		heap := limit + max(limit/2, leastHeadroom)
		if s.withinLimit {
			heap = max(limit, leastLoadHeap)
		}
		debug.SetMemoryLimit(heap)
	}
	return limit, nil
}

func (s storage) options(files ingest.Access) (engine.Options, error) {
	limit, err := s.limitMemory()
	return engine.Options{MemoryLimit: limit, Shards: s.shards, Files: files, Streams: s.streams, Functions: s.functions, Telemetry: s.telemetry}, err
}

func (s storage) open(files ingest.Access) (*engine.DB, error) {
	options, err := s.options(files)
	if err != nil {
		return nil, err
	}
	return engine.Open(s.data, options)
}
