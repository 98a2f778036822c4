package demo

import (
	"fmt"
	"strings"
)

// insertOrders gives an order the status of its age, in step with changeOrders. Prices and checkout times are log-normal,
// and a few customers and categories have most of the orders.
const insertOrders = `INSERT INTO orders
	SELECT id, stage, placed_at, city,
		(ARRAY['Groceries', 'Clothes', 'Books', 'Home', 'Toys', 'Sports', 'Electronics', 'Garden'])[kind],
		1 + (900000 * luck * luck * luck)::int,
		(ARRAY['placed', 'shipped', 'delivered', 'refunded'])[stage],
		(ARRAY[2100, 3800, 1400, 4200, 2300, 4400, 12500, 3100])[kind] * exp(random_normal(0, 0.6)),
		60 + 140 * slowness * exp(random_normal(0, 0.55))
	FROM (
		SELECT *, CASE WHEN placed_at > now() - interval '20 seconds' THEN 1
			WHEN placed_at > now() - interval '3 minutes' THEN 2
			WHEN id %% 37 = 0 AND placed_at < now() - interval '10 minutes' THEN 4 ELSE 3 END AS stage
		FROM (
			SELECT id, city, slowness, to_timestamp(start + seconds * (id - first_id + random()) / orders) AS placed_at,
				random() AS luck, 1 + floor(8 * random() * sqrt(random()))::int AS kind
			FROM (VALUES %s) AS bursts (city, start, seconds, first_id, orders, slowness),
				generate_series(first_id, first_id + orders - 1) AS id
		) AS drawn
	) AS aged`

// placeOrders returns the statement that writes the bursts' orders, each as it stands by now.
func placeOrders(bursts []burst) string {
	rows := make([]string, len(bursts))
	for i, b := range bursts {
		rows[i] = fmt.Sprintf("('%s', %.3f::float8, %.3f::float8, %d::bigint, %d, %.2f::float8)",
			b.city, float64(b.start.UnixMilli())/1000, b.length.Seconds(), b.firstID, b.orders, b.slowness)
	}
	return fmt.Sprintf(insertOrders, strings.Join(rows, ", "))
}

// changeOrders are what happens to orders after they are placed.
var changeOrders = []string{
	// A few are cancelled, and the others move on.
	`DELETE FROM orders WHERE status IN ('placed', 'shipped') AND id % 29 = 0 AND placed_at < now() - interval '5 seconds'`,
	`UPDATE orders SET rev = rev + 1, status = CASE status WHEN 'placed' THEN 'shipped' WHEN 'shipped' THEN 'delivered' ELSE 'refunded' END
	WHERE placed_at > now() - interval '1 hour' AND (
		status = 'placed' AND placed_at < now() - interval '20 seconds' OR
		status = 'shipped' AND placed_at < now() - interval '3 minutes' OR
		status = 'delivered' AND placed_at < now() - interval '10 minutes' AND id % 37 = 0)`,
	replayOldVersion,
}

// replayOldVersion sends the first version of a shipped order once more. It loses to the stored one.
const replayOldVersion = `INSERT INTO orders SELECT id, 1, placed_at, city, category, customer, 'placed', cents, checkout_ms
	FROM orders WHERE status = 'shipped' AND placed_at > now() - interval '3 minutes' ORDER BY random() LIMIT 1`
