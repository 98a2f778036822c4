-- With a key, a tap that is loaded twice is stored once.
CREATE TABLE taps (card text, tapped_at timestamp, city text, PRIMARY KEY (card, tapped_at));

-- Each load updates a sketch of at most 2^14 bytes for each city and day.
CREATE MATERIALIZED VIEW daily AS
  SELECT city, tapped_at::date AS day, hll_sketch_agg(card, 14) AS cards FROM taps GROUP BY 1, 2;
