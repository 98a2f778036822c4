-- Top methods by time.
SELECT source, name, ms FROM top_methods WHERE by_time <= 3 AND ms > 0 ORDER BY source, by_time;

-- Top methods by calls. For a real JVM these are only the calls that samples prove, which is far fewer than all.
SELECT source, name, calls FROM top_methods WHERE by_calls <= 3 ORDER BY source, by_calls;

-- The months outlast their raw rows.
SELECT period::date AS month, sum(calls) AS calls, sum(ms) AS ms
FROM monthly JOIN jvms USING (jvm) WHERE source = 'simulated' GROUP BY 1 ORDER BY 1;

-- Sets: the threads that were seen in the real JVM, and in those that have a flag.
SELECT jvm, array_agg(DISTINCT thread) AS threads
FROM jvms JOIN method_stats USING (jvm), unnest(threads) AS thread
WHERE source = 'real' OR flags @> '{-XX:+UseZGC}' GROUP BY 1 ORDER BY 1;

-- Maps: two keys of each JVM's latest reading.
SELECT DISTINCT ON (jvm) jvm, heap_used_kb, heap_size_kb, pools_kb['old'] AS old_kb, pools_kb['metaspace'] AS metaspace_kb
FROM memory ORDER BY jvm, at DESC;
