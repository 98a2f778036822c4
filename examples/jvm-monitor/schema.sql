-- An array serves as a set, and jsonb as a map. A method's long name is stored once, and its figures carry its id.
CREATE TABLE jvms (jvm text PRIMARY KEY, source text CHECK (source IN ('real', 'simulated')), flags text[]);
CREATE TABLE methods (method_id bigint PRIMARY KEY, name text);
CREATE TABLE method_stats (
  jvm text, at timestamptz, method_id bigint, calls bigint, ms bigint, threads text[], PRIMARY KEY (jvm, at, method_id));
CREATE TABLE memory (jvm text, at timestamptz, heap_used_kb bigint, heap_size_kb bigint, pools_kb jsonb, PRIMARY KEY (jvm, at));

-- Every write keeps these up to date. The finer they are, the sooner they expire.
CREATE MATERIALIZED VIEW hourly WITH (retention = '30 days') AS
  SELECT date_trunc('hour', at) AS period, jvm, method_id, sum(calls) AS calls, sum(ms) AS ms FROM method_stats GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW daily WITH (retention = '1 year') AS
  SELECT date_trunc('day', at) AS period, jvm, method_id, sum(calls) AS calls, sum(ms) AS ms FROM method_stats GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW weekly WITH (retention = '5 years') AS
  SELECT date_trunc('week', at) AS period, jvm, method_id, sum(calls) AS calls, sum(ms) AS ms FROM method_stats GROUP BY 1, 2, 3;
CREATE MATERIALIZED VIEW monthly AS
  SELECT date_trunc('month', at) AS period, jvm, method_id, sum(calls) AS calls, sum(ms) AS ms FROM method_stats GROUP BY 1, 2, 3;

-- Joins and rankings go in an ordinary view. Sampled figures are ranked apart from simulated ones.
CREATE VIEW top_methods AS
  SELECT source, name, sum(ms) AS ms, sum(calls) AS calls,
         row_number() OVER (PARTITION BY source ORDER BY sum(ms) DESC, name) AS by_time,
         row_number() OVER (PARTITION BY source ORDER BY sum(calls) DESC, name) AS by_calls
  FROM monthly JOIN methods USING (method_id) JOIN jvms USING (jvm) GROUP BY source, name;
