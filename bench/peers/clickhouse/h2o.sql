-- schema: id3 has too many values for LowCardinality, which makes it slower
CREATE TABLE x (
  id1 LowCardinality(String), id2 LowCardinality(String), id3 String,
  id4 Int32, id5 Int32, id6 Int32, v1 Int32, v2 Int32, v3 Float64)
ENGINE = MergeTree ORDER BY (id1, id2);

-- median_and_deviation
SELECT count(*), sum(median), sum(sd) FROM (SELECT id4, id5, quantileExactInclusive(0.5)(v3) AS median, stddevSamp(v3) AS sd FROM x GROUP BY 1, 2) g;
-- largest_two
SELECT count(*), sum(v3) FROM (SELECT id6, arrayJoin(arrayMap(v -> -v, groupArraySorted(2)(-x.v3))) AS v3 FROM x GROUP BY id6) r;
