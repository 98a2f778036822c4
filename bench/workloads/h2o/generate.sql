-- DuckDB script: writes x.csv, $ROWS unsorted rows in the shape of H2O.ai's db-benchmark for group-by, with K = 100.
-- rows: 10000000
CREATE MACRO u(i, salt) AS (hash(i * 31 + salt) >> 11) / 9007199254740992.0;
CREATE MACRO draw(i, salt, n) AS 1 + floor(u(i, salt) * n)::INT;
COPY (
  SELECT printf('id%03d', draw(i, 1, 100)) AS id1, printf('id%03d', draw(i, 2, 100)) AS id2,
    printf('id%010d', draw(i, 3, $ROWS // 100)) AS id3,
    draw(i, 4, 100) AS id4, draw(i, 5, 100) AS id5, draw(i, 6, $ROWS // 100) AS id6,
    draw(i, 7, 5) AS v1, draw(i, 8, 15) AS v2, round(u(i, 9) * 100, 6) AS v3
  FROM range($ROWS) t(i)
) TO 'x.csv';
