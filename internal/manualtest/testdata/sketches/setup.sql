COPY orders FROM 'orders.csv' (create);
CREATE TABLE taps AS SELECT placed_at AS tapped_at, city, card FROM orders;
CREATE TABLE calls AS SELECT '/' AS path, generate_series(1, 100) AS millis;
