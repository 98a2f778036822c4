COPY orders FROM 'orders.csv' (create, key 'id');
CREATE TABLE refunds (id bigint PRIMARY KEY);
