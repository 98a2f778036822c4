package simtest

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/feed"
)

// A follower keeps a copy of the main table from its change feed, as the manual says to.
type follower struct {
	position string
	rows     map[string]string // by key; replaced, never changed
}

// follow returns the model's follower once it has caught up, and checks its copy.
func (s *simulation) follow(c *client, m model, mayReset bool) (_ follower, wasReset bool) {
	s.t.Helper()
	f := follower{m.follower.position, map[string]string{}}
	maps.Copy(f.rows, m.follower.rows)
	if f.position == "" {
		f.position = feed.Earliest
	}
	reader, err := c.inZone("").Changes(s.t.Context(), "t", f.position, false)
	for err == nil {
		var page *feed.Page
		if page, err = reader.Read(s.t.Context()); err != nil || len(page.Events) == 0 {
			break
		}
		s.seen[feedEvents] += len(page.Events)
		wasReset = s.takeEvents(c, page, f.rows) || wasReset
		f.position = string(page.AppendPosition(nil, len(page.Events)))
	}
	switch {
	case err != nil:
		s.fail("the feed cannot be read: %v", err)
	case wasReset && !mayReset:
		s.fail("the feed has a reset without a cause")
	case wasReset:
		f.rows = s.copyTable(c)
	}
	// A row that is due may have expired since the model was made.
	due := showSales(salesWhere(m.liveSales(), func(s sale) bool { return s.isPast(m.horizon()) }))
	got := slices.Collect(maps.Values(f.rows))
	want := slices.DeleteFunc(showSales(m.liveSales()), func(row string) bool { return slices.Contains(due, row) && !slices.Contains(got, row) })
	s.compare("the copy that follows the feed", got, want)
	return f, wasReset
}

func (s *simulation) takeEvents(c *client, page *feed.Page, rows map[string]string) (hasReset bool) {
	columns := page.Rows.Cols
	key := columns[:1]
	if !s.keyed {
		key = columns[len(columns)-2:]
	}
	for i, event := range page.Events {
		switch event.Kind {
		case feed.Upsert:
			rows[c.show(key, i)] = c.show(columns[:saleWidth], i)
		case feed.Delete:
			delete(rows, c.show(key, i))
		default:
			hasReset = true
		}
	}
	return hasReset
}

func (s *simulation) copyTable(c *client) map[string]string {
	key, rows := `id`, map[string]string{}
	if !s.keyed {
		key = `_batch || '|' || _ordinal`
	}
	for _, row := range c.must(`SELECT ` + key + ` || ':', ` + saleColumns + ` FROM t`) {
		key, values, _ := strings.Cut(row, ":|")
		rows[key] = values
	}
	return rows
}
