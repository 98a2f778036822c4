package demo

import (
	"encoding/json"
	"fmt"

	"github.com/millrace-db/millrace/internal/engine"
)

// Dashboard is the name under which the console finds the demo's panels.
const Dashboard = "Orders"

// A Query is one to try, with what it shows.
type Query struct{ About, SQL string }

// Queries are for a newcomer to paste into a shell.
var Queries = []Query{
	{"Every row is read. Run it again: the counts move.",
		`SELECT status, count(*), sum(cents) / 100 AS dollars FROM orders GROUP BY 1 ORDER BY 2 DESC;`},
	{"The sketches in the roll-up hourly answer this one, as EXPLAIN shows.",
		`SELECT city, approx_count_distinct(customer) AS customers, approx_percentile(checkout_ms, 0.99) AS p99_ms
FROM orders WHERE ` + thisWeek + ` GROUP BY 1 ORDER BY 2 DESC;`},
	{"The latest writes: new orders, late ones, and corrections with a higher rev.",
		`SELECT id, rev, status, city, placed_at FROM orders ORDER BY _written_at DESC LIMIT 10;`},
}

// thisWeek starts with an hour, so roll-ups can answer it.
const thisWeek = `placed_at >= date_trunc('hour', now()) - interval '7 days'`

type panel struct {
	Title string `json:"title"`
	Kind  string `json:"kind"`
	SQL   string `json:"sql"`
	Wide  bool   `json:"wide,omitempty"`
}

// Line charts leave out the period that has not ended, which would look like a slump.
var panels = []panel{
	{Title: "The last 7 days", Kind: "number", Wide: true, SQL: `SELECT count(*) AS orders, sum(cents) / 100 AS dollars,
  approx_count_distinct(customer) AS customers, approx_percentile(checkout_ms, 0.99) AS "p99 checkout, ms"
FROM orders
WHERE ` + thisWeek},
	{Title: "Orders an hour, by city", Kind: "line", Wide: true, SQL: `SELECT hour, city, orders
FROM hourly
WHERE hour >= date_trunc('hour', now()) - interval '4 days' AND hour < date_trunc('hour', now())
ORDER BY 1, 2`},
	{Title: "Dollars every 5 seconds", Kind: "line", SQL: `SELECT time_bucket('5 seconds', placed_at) AS time, sum(cents) / 100 AS dollars
FROM orders
WHERE placed_at >= time_bucket('5 seconds', now()) - interval '5 minutes' AND placed_at < time_bucket('5 seconds', now())
GROUP BY 1 ORDER BY 1`},
	{Title: "Checkout time, ms", Kind: "line", SQL: `SELECT date_trunc('hour', placed_at) AS hour,
  approx_percentile(checkout_ms, 0.5) AS median, approx_percentile(checkout_ms, 0.99) AS p99
FROM orders
WHERE ` + thisWeek + `
GROUP BY 1 ORDER BY 1`},
	{Title: "Dollars in the last 7 days, by category", Kind: "bar", SQL: `SELECT category, sum(cents) / 100 AS dollars
FROM orders
WHERE ` + thisWeek + ` AND status <> 'refunded'
GROUP BY 1 ORDER BY 2 DESC`},
	{Title: "Latest writes", Kind: "table", SQL: `SELECT id, rev, status, city, category, round(cents / 100.0, 2) AS dollars
FROM orders
WHERE placed_at > now() - interval '1 hour'
ORDER BY _written_at DESC, id DESC LIMIT 8`},
}

func saveDashboard() string {
	encoded, _ := json.Marshal(panels) // strings and booleans cannot fail
	return fmt.Sprintf(`CREATE SCHEMA console;
		CREATE TABLE console.dashboards (name text PRIMARY KEY, panels jsonb NOT NULL);
		INSERT INTO console.dashboards VALUES (%s, %s)`, engine.QuoteString(Dashboard), engine.QuoteString(string(encoded)))
}
