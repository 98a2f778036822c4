CREATE TABLE accounts (id int PRIMARY KEY, cents int);
INSERT INTO accounts VALUES (1, 900), (2, 0), (3, 0);
