-- Count by type and year.
SELECT primary_type, year, count(*) AS reports
FROM crimes GROUP BY 1, 2 ORDER BY reports DESC, 1, 2 LIMIT 10;

-- Filter one year.
SELECT primary_type, count(*) AS reports, count(*) FILTER (WHERE arrest) AS arrests
FROM crimes WHERE year = 2015 GROUP BY 1 ORDER BY reports DESC, 1 LIMIT 10;

-- One block's reports lie all over the table, so this examines every row.
EXPLAIN ANALYZE SELECT id, date, primary_type FROM crimes WHERE block = '081XX S COLES AVE';

-- Add an index. Reads and writes could go on meanwhile.
CREATE INDEX by_block ON crimes (block);

-- Now it examines only the rows that match.
EXPLAIN ANALYZE SELECT id, date, primary_type FROM crimes WHERE block = '081XX S COLES AVE';

-- The latest of them.
SELECT id, date, primary_type FROM crimes WHERE block = '081XX S COLES AVE' ORDER BY date DESC, id LIMIT 5;
