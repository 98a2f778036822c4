CREATE SCHEMA IF NOT EXISTS console;
CREATE TABLE IF NOT EXISTS console.dashboards (name text PRIMARY KEY, panels jsonb NOT NULL);

INSERT INTO console.dashboards
SELECT 'Orders', jsonb_agg(jsonb_build_object('title', title, 'kind', kind, 'wide', wide, 'sql', sql) ORDER BY place) FROM (VALUES
  (1, 'Orders', 'number', false, $$
    SELECT sum(orders) AS orders, round(sum(cents) FILTER (WHERE state IN ('paid', 'shipped')) / 100) AS revenue FROM totals$$),
  (2, 'Messages', 'number', false, $$
    SELECT applied, stale, lag FROM millrace.subscriptions WHERE name = 'feed'$$),
  (3, 'Orders placed in each full minute, by their state now', 'line', true, $$
    SELECT minute, state, sum(orders) AS orders FROM by_minute
    WHERE minute >= now() - interval '45 minutes' AND minute < date_trunc('minute', now()) GROUP BY 1, 2 ORDER BY 1, 2$$),
  (4, 'Revenue by city', 'bar', false, $$
    SELECT city, round(sum(cents) / 100) AS revenue FROM by_minute WHERE state IN ('paid', 'shipped') GROUP BY 1 ORDER BY 2 DESC$$),
  (5, 'The latest orders', 'table', false, $$
    SELECT id, rev, city, state, cents FROM orders ORDER BY id DESC LIMIT 6$$)
) AS panels (place, title, kind, wide, sql);
