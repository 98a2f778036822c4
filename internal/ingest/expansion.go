package ingest

import (
	"cmp"

	"github.com/dustin/go-humanize"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const (
	// FreeExpansionBytes is what any file may unpack to. A ratio alone would refuse small files of repetitive rows.
	FreeExpansionBytes  = 512 << 20
	defaultMaxExpansion = 200
)

// An Expansion is how far a stored file may unpack.
type Expansion struct {
	Stored *Input
	Limit  int64 // in bytes
}

// Expansion returns what the options allow a file.
func (o *Options) Expansion(stored *Input) Expansion {
	allowed := float64(stored.Size) * float64(cmp.Or(o.MaxExpansion, defaultMaxExpansion))
	return Expansion{stored, FreeExpansionBytes + int64(min(allowed, 1<<62))}
}

// Exceeded returns the error for a file that has passed its limit.
func (e Expansion) Exceeded() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "file %q of %s unpacks to more than the limit of %s",
		e.Stored.Name, humanize.IBytes(uint64(e.Stored.Size)), humanize.IBytes(uint64(e.Limit))).
		WithHint("If you trust it, allow a greater multiple of its size with %s.", Spell("max_expansion", "100000"))
}
