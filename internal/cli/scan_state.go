package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/split"
)

// A scanSubject is the arguments that decide what an export's files and tokens mean.
type scanSubject struct {
	Table    string            `json:"table"`
	Format   fileformat.Format `json:"format"`
	Columns  []string          `json:"columns"`
	Filter   string            `json:"filter"`
	Snapshot string            `json:"snapshot"`
	Splits   int               `json:"splits"` // in a request, 0 for any
	Scheme   split.Scheme      `json:"scheme"`
}

func (s scanSubject) checkSameAs(started scanSubject, folder string) error {
	if s.Splits == 0 {
		s.Splits = started.Splits
	}
	then := started.arguments()
	for i, now := range s.arguments() {
		if now != then[i] {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s holds another export", folder).
				WithDetail("It was started with %s, and this run has %s.", then[i], now).
				WithHint("Give the same arguments to resume it, or name another folder.")
		}
	}
	return nil
}

func (s scanSubject) arguments() []string {
	flag := func(name string, given bool, value any) string {
		if !given {
			return "no --" + name
		}
		return fmt.Sprintf("--%s %q", name, value)
	}
	return []string{
		fmt.Sprintf("table %q", s.Table), "--format " + string(s.Format),
		flag("columns", len(s.Columns) > 0, s.Columns), flag("filter", s.Filter != "", s.Filter), flag("snapshot", s.Snapshot != "", s.Snapshot),
		fmt.Sprint("--splits ", s.Splits), "--scheme " + string(s.Scheme),
	}
}

// A scanState says how far an export has come. It is described in docs/formats/export.md.
type scanState struct {
	scanSubject
	Scan     millrace.Token         `json:"scan"`
	Finished []byte                 `json:"finished"` // a bit for each split, up to the last that is set
	Reached  map[int]millrace.Token `json:"reached"`  // by split, of those that are begun and not finished
	Rows     int64                  `json:"rows"`
	Files    int64                  `json:"files"`
	Draft    string                 `json:"draft"` // under which name the last file was written
}

func (s scanState) contents() string {
	return counted(s.Rows, "row") + " in " + counted(s.Files, "file")
}

func (s scanState) lastPart() string {
	return fmt.Sprintf("part-%06d%s", s.Files, s.Format.Entry().Extensions[0])
}

// tokens returns where each split goes on.
func (s scanState) tokens() ([]millrace.Token, error) {
	splits, err := split.Divide(s.Splits, s.Scheme)
	tokens := make([]millrace.Token, len(splits))
	for i := range tokens {
		if token, begun := s.Reached[i]; begun {
			tokens[i] = token
		} else if i/8 >= len(s.Finished) || s.Finished[i/8]>>(i%8)&1 == 0 {
			tokens[i] = s.Scan.For(splits[i])
		}
	}
	return tokens, err
}

// movedTo returns a copy in which some splits have reached other tokens.
func (s scanState) movedTo(reached map[int]millrace.Token) scanState {
	next := s
	next.Finished, next.Reached = slices.Clone(s.Finished), map[int]millrace.Token{}
	maps.Copy(next.Reached, s.Reached)
	for i, token := range reached {
		if next.Reached[i] = token; token == "" {
			delete(next.Reached, i)
			next.Finished = append(next.Finished, make([]byte, max(0, i/8+1-len(next.Finished)))...)
			next.Finished[i/8] |= 1 << (i % 8)
		}
	}
	return next
}
