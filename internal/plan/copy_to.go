package plan

import "github.com/millrace-db/millrace/internal/fileformat"

// CopyTo writes the rows of a query to the client or to a file.
type CopyTo struct {
	Query
	File        string // or "" for the client
	Compression string // of the file: "gzip", "zstd" or ""
	Format      fileformat.Format

	// The rest is for text and csv.
	Dialect        CopyOptions
	ForceQuote     []bool // by column, or nil
	EscapeFormulas bool
}
