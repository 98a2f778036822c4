-- schema
CREATE TABLE method_stats (jvm_id Int32, sampled_at DateTime, method_id Int32, invocations Int32, response_ms Float64)
ENGINE = MergeTree ORDER BY (jvm_id, method_id, sampled_at);
CREATE TABLE methods (method_id Int32, name LowCardinality(String)) ENGINE = MergeTree ORDER BY method_id;

-- changing_schema
CREATE TABLE method_stats (jvm_id Int32, sampled_at DateTime, method_id Int32, invocations Int32, response_ms Float64)
ENGINE = ReplacingMergeTree ORDER BY (jvm_id, method_id, sampled_at);
CREATE TABLE methods (method_id Int32, name LowCardinality(String)) ENGINE = MergeTree ORDER BY method_id;

-- churn
INSERT INTO method_stats SELECT * REPLACE (invocations + 1 AS invocations) FROM method_stats WHERE method_id % 10 = 8;
DELETE FROM method_stats WHERE jvm_id = 13;
