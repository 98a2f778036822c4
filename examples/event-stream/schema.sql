-- One row for each order. A repeated event replaces its own row, and a late one loses to the higher rev.
CREATE TABLE orders (id bigint PRIMARY KEY, rev int, placed_at timestamptz, city text, state text, cents int)
  WITH (version_column = 'rev');
CREATE SUBSCRIPTION feed CONNECTION 'kafka://BROKER' PUBLICATION "TOPIC" WITH (target = 'orders', group = '');

-- When an order changes state, the roll-up moves it from one group to the other.
CREATE MATERIALIZED VIEW by_minute AS
  SELECT date_trunc('minute', placed_at) AS minute, city, state, count(*) AS orders, sum(cents) AS cents FROM orders GROUP BY 1, 2, 3;
CREATE VIEW totals AS SELECT state, sum(orders) AS orders, sum(cents) AS cents FROM by_minute GROUP BY 1;

-- For comparison, a table without a key keeps every message.
CREATE TABLE messages (position bigint, id bigint, rev int, state text, cents int);
CREATE SUBSCRIPTION every_message CONNECTION 'kafka://BROKER' PUBLICATION "TOPIC"
  WITH (target = 'messages', columns = 'position = @offset', group = '');
