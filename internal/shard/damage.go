package shard

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/table"
)

// segmentMention matches what uniqueName calls a segment.
var segmentMention = regexp.MustCompile(`[0-9a-f]{24}` + regexp.QuoteMeta(segmentSuffix))

// Explain adds to an error about a damaged segment of this shard what the segment itself cannot know: which
// tables need it, where it lies, and what to do. It returns any other error as it is.
func (s *Shard) Explain(err error) error {
	if !sqlerr.Is(err, sqlerr.DataCorrupted) {
		return err
	}
	damage := sqlerr.From(err)
	name := segmentMention.FindString(damage.Message)
	if name == "" || damage.Hint != "" {
		return err
	}
	tables := s.newest().tablesNeeding(name)
	if len(tables) == 0 {
		return err
	}
	explained := damage.WithHint("Restore the file from a backup and restart, or give up the rows with TRUNCATE or DROP TABLE.")
	if path := s.config.StorePrefix + name; !strings.Contains(explained.Message, path) {
		explained.Message = strings.Replace(explained.Message, name, path, 1)
	}
	explained.Message = "cannot read " + strings.Join(tables, " and ") + ": " + explained.Message
	return explained
}

// tablesNeeding describes the tables that have rows in a segment, or that failed for want of it.
func (st *state) tablesNeeding(segment string) (tables []string) {
	isSegment := func(p *table.Part) bool { return p.File() != nil && p.File().Name == segment }
	for i, v := range st.versions {
		if slices.ContainsFunc(v.Parts(), isSegment) || v.Err() != nil && strings.Contains(v.Err().Error(), segment) {
			tables = append(tables, "table "+strconv.Quote(st.catalog.Tables[i].Name))
		}
	}
	return tables
}
