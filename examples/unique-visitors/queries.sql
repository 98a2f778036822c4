-- Days: each sketch beside the exact count from the taps.
SELECT city, day, hll_sketch_estimate(cards) AS estimate, exact
FROM daily JOIN (SELECT city, tapped_at::date AS day, count(DISTINCT card) AS exact FROM taps GROUP BY 1, 2) t USING (city, day)
WHERE day BETWEEN '2025-03-01' AND '2025-03-02' ORDER BY day, city;

-- Months: the union of the days' sketches counts a card once, however many days it was seen on.
CREATE VIEW monthly AS
  SELECT city, date_trunc('month', day)::date AS month, hll_union_agg(cards) AS cards FROM daily GROUP BY 1, 2;
SELECT city, month, hll_sketch_estimate(cards) AS estimate, exact
FROM monthly JOIN (
  SELECT city, date_trunc('month', tapped_at)::date AS month, count(DISTINCT card) AS exact FROM taps GROUP BY 1, 2
) t USING (city, month)
WHERE month = '2025-03-01' ORDER BY city;

-- Years, from the months, and for all cities together. Adding the months' counts up would be far too high.
WITH merged AS (
  SELECT coalesce(city, 'All') AS city, extract(year FROM month) AS year,
         hll_sketch_estimate(hll_union_agg(cards)) AS estimate, sum(hll_sketch_estimate(cards)) AS added_up
  FROM monthly GROUP BY extract(year FROM month), ROLLUP (monthly.city)
), counted AS (
  SELECT coalesce(city, 'All') AS city, extract(year FROM tapped_at) AS year, count(DISTINCT card) AS exact
  FROM taps GROUP BY extract(year FROM tapped_at), ROLLUP (taps.city)
)
SELECT city, year, estimate, exact, round(100.0 * (estimate - exact) / exact, 1) AS error_pct, added_up
FROM merged JOIN counted USING (city, year) ORDER BY year, city;
