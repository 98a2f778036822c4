-- schema: ordered by what the queries filter on. The blocks are too many for LowCardinality, which makes them slower
CREATE TABLE crimes (
  id Int64, occurred_at DateTime, block String, primary_type LowCardinality(String),
  description LowCardinality(String), location LowCardinality(Nullable(String)), arrest Bool, district Int16, year Int16,
  latitude Nullable(Float64), longitude Nullable(Float64))
ENGINE = MergeTree ORDER BY (primary_type, year, occurred_at);

-- changing_schema: the order is what identifies a row, so it holds only columns that never change
CREATE TABLE crimes (
  id Int64, occurred_at DateTime, block String, primary_type LowCardinality(String),
  description LowCardinality(String), location LowCardinality(Nullable(String)), arrest Bool, district Int16, year Int16,
  latitude Nullable(Float64), longitude Nullable(Float64))
ENGINE = ReplacingMergeTree ORDER BY (year, id);

-- churn
INSERT INTO crimes SELECT * REPLACE (NOT arrest AS arrest, 1 + district % 25 AS district) FROM crimes WHERE id % 10 = 3;
INSERT INTO crimes SELECT * REPLACE ('RECLASSIFIED' AS primary_type, NULL AS location) FROM crimes WHERE id % 10 = 6;
DELETE FROM crimes WHERE id % 50 = 7;
