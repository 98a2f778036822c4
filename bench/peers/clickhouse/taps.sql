-- schema
CREATE TABLE taps (card UUID, city LowCardinality(String), tapped_at DateTime, fare_cents Int32)
ENGINE = MergeTree ORDER BY (city, card);

-- cards_by_city
SELECT city, uniq(card) FROM taps GROUP BY 1;
-- cards_by_city_and_day
SELECT city, toDate(tapped_at), uniq(card) FROM taps GROUP BY 1, 2;
