COPY orders FROM 'orders.csv' (create, key 'id');
CREATE TABLE requests (at timestamptz, method text, calls int, ms int);
INSERT INTO requests VALUES ('2025-03-30 12:00', 'list', 10, 50), ('2025-03-30 12:00', 'search', 2, 80);
