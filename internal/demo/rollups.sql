CREATE MATERIALIZED VIEW hourly WITH (retention = '30 days') AS
  SELECT date_trunc('hour', placed_at) AS hour, city, count(*) AS orders, sum(cents) AS cents,
         approx_count_distinct(customer) AS customers,
         approx_percentile(checkout_ms, 0.5) AS median_ms, approx_percentile(checkout_ms, 0.99) AS p99_ms
  FROM orders GROUP BY 1, 2;

CREATE MATERIALIZED VIEW by_category WITH (retention = '30 days') AS
  SELECT date_trunc('hour', placed_at) AS hour, category, status, count(*) AS orders, sum(cents) AS cents
  FROM orders GROUP BY 1, 2, 3;

COMMENT ON MATERIALIZED VIEW hourly IS 'Totals and sketches for each hour and city';
COMMENT ON MATERIALIZED VIEW by_category IS 'Totals for each hour, category and status';
