-- sum_by_text
SELECT id1, sum(v1) FROM x GROUP BY 1;
-- sum_by_two_texts
SELECT count(*), sum(v1), max(v1) FROM (SELECT id1, id2, sum(v1) AS v1 FROM x GROUP BY 1, 2) g;
-- sum_and_mean_by_many_texts
SELECT count(*), max(v1), sum(v3) FROM (SELECT id3, sum(v1) AS v1, avg(v3) AS v3 FROM x GROUP BY 1) g;
-- means_by_integer
SELECT id4, avg(v1), avg(v2), avg(v3) FROM x GROUP BY 1;
-- sums_by_many_integers
SELECT count(*), max(v1), max(v2), max(v3) FROM (SELECT id6, sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3 FROM x GROUP BY 1) g;
-- median_and_deviation
SELECT count(*), sum(median), sum(sd) FROM (SELECT id4, id5, percentile_cont(0.5) WITHIN GROUP (ORDER BY v3) AS median, stddev(v3) AS sd FROM x GROUP BY 1, 2) g;
-- range_by_many_texts
SELECT count(*), sum(spread) FROM (SELECT id3, max(v1) - min(v2) AS spread FROM x GROUP BY 1) g;
-- largest_two
SELECT count(*), sum(v3) FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS place FROM x WHERE v3 IS NOT NULL) r WHERE place <= 2;
-- correlation
SELECT count(*), sum(r2) FROM (SELECT id2, id4, power(corr(v1, v2), 2) AS r2 FROM x GROUP BY 2, 1) g WHERE r2 <= 1;
-- sum_by_six_columns
SELECT count(*), max(v3), max(n) FROM (SELECT id1, id2, id3, id4, id5, id6, sum(v3) AS v3, count(*) AS n FROM x GROUP BY 1, 2, 3, 4, 5, 6) g;
