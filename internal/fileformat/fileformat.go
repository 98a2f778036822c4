// Package fileformat lists the formats in which rows are loaded and exported, and what each is known by.
//
// SQL, the command line and HTTP all take their choices from this one table. It holds no reader or writer, so
// the parser can use it: those are in packages ingest and export.
package fileformat

import (
	"cmp"
	"slices"
	"strings"
)

// A Format is a way of writing rows, named as COPY's option and the command line name it.
type Format string

// The formats.
const (
	CSV         Format = "csv"  // with any delimiter
	JSON        Format = "json" // written as an object on each line, and also read as an array
	Parquet     Format = "parquet"
	Arrow       Format = "arrow" // the IPC file format
	ArrowStream Format = "arrows"
	CopyText    Format = "text"
	CopyBinary  Format = "binary"
)

// An Entry describes a format.
type Entry struct {
	Format     Format
	Aliases    []string // other names that a load takes
	Extensions []string // of its files; a new one gets the first
	MediaTypes []string // an answer gets the first
	Magic      []string // how its files may begin

	Text     bool   // it is lines of UTF-8
	Postgres bool   // PostgreSQL's COPY has it too
	Dump     bool   // it names no columns, so only COPY writes it and only a table can take it
	readAs   Format // if another format's reader tells the two apart
}

// All is in the order in which messages list the formats.
var All = []Entry{
	{
		Format: CSV, Aliases: []string{"tsv"}, Extensions: []string{".csv", ".tsv", ".tab", ".psv"},
		MediaTypes: []string{"text/csv"}, Text: true, Postgres: true,
	},
	{
		Format: JSON, Aliases: []string{"jsonl", "ndjson"}, Extensions: []string{".jsonl", ".json", ".ndjson"},
		MediaTypes: []string{"application/x-ndjson", "application/jsonl"}, Text: true,
	},
	{
		Format: Parquet, Extensions: []string{".parquet", ".parq", ".pq"},
		MediaTypes: []string{"application/vnd.apache.parquet"}, Magic: []string{"PAR1", "PARE"},
	},
	{
		Format: Arrow, Extensions: []string{".arrow", ".feather", ".ipc"},
		MediaTypes: []string{"application/vnd.apache.arrow.file"}, Magic: []string{"ARROW1", "FEA1"},
	},
	{
		Format: ArrowStream, Extensions: []string{".arrows"}, readAs: Arrow,
		MediaTypes: []string{"application/vnd.apache.arrow.stream"}, Magic: []string{"\xff\xff\xff\xff"},
	},
	{Format: CopyText, Text: true, Postgres: true, Dump: true},
	{Format: CopyBinary, Magic: []string{"PGCOPY\n\xff"}, Postgres: true, Dump: true},
}

func find(matches func(Entry) bool) Entry {
	if i := slices.IndexFunc(All, matches); i >= 0 {
		return All[i]
	}
	return Entry{}
}

// Named returns the format with a name or alias, or "".
func Named(name string) Format {
	return find(func(e Entry) bool { return string(e.Format) == name || slices.Contains(e.Aliases, name) }).Format
}

// ByExtension returns the format of files whose names end in something like ".csv", or "".
func ByExtension(extension string) Format {
	return find(func(e Entry) bool { return slices.Contains(e.Extensions, extension) }).Format
}

// Entry returns the format's entry, or a zero one if there is no such format.
func (f Format) Entry() Entry { return find(func(e Entry) bool { return e.Format == f }) }

// ReadAs returns the format whose reader reads f.
func (f Format) ReadAs() Format { return cmp.Or(f.Entry().readAs, f) }

// Names are the choices that a user has.
type Names []string

// AllNames returns the name of every format.
func AllNames() Names { return names(func(Entry) bool { return true }) }

// ResultNames returns those of the formats that can hold any result on their own, as dumps cannot.
func ResultNames() Names { return names(func(e Entry) bool { return !e.Dump }) }

// ReadFunctions returns the SQL functions that query files in place, such as read_csv.
func ReadFunctions() Names {
	functions := names(func(e Entry) bool { return !e.Dump && e.readAs == "" })
	for i, name := range functions {
		functions[i] = "read_" + name
	}
	return functions
}

func names(wanted func(Entry) bool) (chosen Names) {
	for _, e := range All {
		if wanted(e) {
			chosen = append(chosen, string(e.Format))
		}
	}
	return chosen
}

// String lists two names or more, as in "csv, json or parquet".
func (n Names) String() string { return strings.Join(n[:len(n)-1], ", ") + " or " + n[len(n)-1] }
