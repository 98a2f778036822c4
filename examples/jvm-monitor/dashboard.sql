CREATE SCHEMA IF NOT EXISTS console;
CREATE TABLE IF NOT EXISTS console.dashboards (name text PRIMARY KEY, panels jsonb NOT NULL);

INSERT INTO console.dashboards
SELECT 'JVMs', jsonb_agg(jsonb_build_object('title', title, 'kind', kind, 'wide', wide, 'sql', sql) ORDER BY place) FROM (VALUES
  (1, 'The last minute', 'number', true, $$
    SELECT count(DISTINCT jvm) AS "JVMs", count(DISTINCT method_id) AS methods, sum(calls) AS calls, round(sum(ms) / 1000) AS "busy seconds"
    FROM method_stats WHERE at >= now() - interval '1 minute'$$),
  (2, 'Heap in use, MB', 'line', false, $$
    SELECT at, jvm, heap_used_kb / 1024 AS mb FROM memory WHERE at >= now() - interval '10 minutes' ORDER BY 1, 2$$),
  (3, 'Memory pools now, MB', 'bar', false, $$
    SELECT jvm, key AS pool, value::bigint / 1024 AS mb
    FROM (SELECT jvm, arg_max(pools_kb, at) AS pools_kb FROM memory GROUP BY 1) latest, jsonb_each(pools_kb) ORDER BY 1, 2$$),
  (4, 'Top methods by time', 'table', false, $$
    SELECT source, ms, name FROM top_methods WHERE by_time <= 3 AND ms > 0 ORDER BY source, by_time$$),
  (5, 'Top methods by calls (real: a lower bound)', 'table', false, $$
    SELECT source, calls, name FROM top_methods WHERE by_calls <= 3 ORDER BY source, by_calls$$),
  (6, 'Calls in each full hour', 'line', false, $$
    SELECT period, jvm, sum(calls) AS calls FROM hourly
    WHERE period >= now() - interval '3 days' AND period < date_trunc('hour', now()) GROUP BY 1, 2 ORDER BY 1, 2$$),
  (7, 'Busy hours in each month', 'bar', false, $$
    SELECT to_char(period, 'YYYY-MM') AS month, round(sum(ms) / 3600000) AS hours FROM monthly GROUP BY 1 ORDER BY 1$$)
) AS panels (place, title, kind, wide, sql);
