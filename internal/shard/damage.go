package shard

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// Explain adds to an error about a damaged segment of this shard what the segment itself cannot know: which
// tables need it, where it lies, and what to do. It returns any other error as it is.
func (s *Shard) Explain(err error) error {
	if err == nil {
		return nil
	}
	damage := sqlerr.From(err)
	if damage.File == "" || damage.Hint != "" {
		return err
	}
	name := filepath.Base(damage.File)
	tables := s.newest().tablesNeeding(name)
	if len(tables) == 0 {
		return err
	}
	explained := damage.WithHint("Restore the file from a backup and restart, or give up the rows with TRUNCATE or DROP TABLE.")
	explained.Message = strings.Replace(damage.Message, "file "+damage.File,
		"cannot read "+strings.Join(tables, " and ")+": file "+s.config.StorePrefix+name, 1)
	return explained
}

// tablesNeeding describes the tables that have rows in a segment, or that failed for want of it.
func (st *state) tablesNeeding(segment string) (tables []string) {
	isSegment := func(p *table.Part) bool { return p.File() != nil && p.File().Name == segment }
	for i, v := range st.versions {
		if slices.ContainsFunc(v.Parts(), isSegment) || v.Err() != nil && filepath.Base(sqlerr.From(v.Err()).File) == segment {
			tables = append(tables, "table "+strconv.Quote(st.catalog.Tables[i].Name))
		}
	}
	return tables
}
