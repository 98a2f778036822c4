CREATE TABLE orders (id bigint PRIMARY KEY, card text, tags text[], details jsonb);
