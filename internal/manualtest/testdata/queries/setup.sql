COPY orders FROM 'orders.csv' (create, key 'id');
CREATE TABLE cities AS SELECT DISTINCT city FROM orders;
CREATE TABLE staff (id, boss) AS VALUES (1, NULL::int), (2, 1);
