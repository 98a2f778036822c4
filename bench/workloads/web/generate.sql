-- DuckDB script: writes hits.csv, $ROWS synthetic page views of one month, in time order, in the manner of ClickBench.
-- rows: 5000000
-- Pages, users, sites and phrases are skewed: a few are very common, and most are rare.
CREATE MACRO u(i, salt) AS (hash(i * 61 + salt) >> 11) / 9007199254740992.0;
CREATE MACRO skewed(i, salt, n, skew) AS floor(pow(u(i, salt), skew) * n)::BIGINT;
CREATE MACRO word(i, salt) AS
  ['ma', 'ri', 'to', 'sha', 'len', 'kor', 'vi', 'de', 'pla', 'nu', 'gra', 'so', 'bel', 'ti', 'mon', 'ca'][1 + skewed(i, salt, 16, 1.5)]
  || ['ket', 'ver', 'ra', 'ding', 'lo', 'pper', 'sa', 'tion', 'net', 'mi', 'zza', 'der', 'ck', 'ble', 'ny', 'st'][1 + skewed(i, salt + 1, 16, 1.5)]
  || ['', 's', 'er', 'ia', 'ly', 'on', 'al', 'ed'][1 + skewed(i, salt + 2, 8, 2)];
CREATE MACRO site_of(page) AS skewed(page, 40, 6000, 4);
CREATE MACRO host(site) AS CASE WHEN site % 400 = 9 THEN 'searchly' ELSE word(site, 1) END || site || ['.com', '.org', '.net'][1 + site % 3];
CREATE MACRO address(page) AS printf('%s://%s%s/%s/%s-%s/%d%s', ['https', 'http'][1 + (site_of(page) % 5 = 0)::INT],
  ['www.', ''][1 + site_of(page) % 2], host(site_of(page)), word(page % 300, 4), word(page, 7), word(page, 10), page,
  CASE WHEN page % 3 = 0 THEN printf('?utm_source=%s&page=%d&session=%s', word(page, 13), page % 17, md5(page::TEXT)[:12]) ELSE '' END);
COPY (
  WITH r AS (
    SELECT i, skewed(i, 20, $ROWS // 2, 4) AS page, skewed(i // 3, 21, $ROWS // 4, 2) AS visitor, skewed(i, 22, $ROWS // 8, 3) AS phrase,
      TIMESTAMP '2026-07-01' + to_seconds((i / $ROWS * 2670000 + u(i, 23) * 60)::BIGINT) AS hit_at
    FROM range($ROWS) t(i))
  SELECT (hash(i) >> 1)::BIGINT AS hit_id, hit_at, hit_at::DATE AS hit_date, site_of(page) AS site_id,
    (hash(visitor, 1) >> 1)::BIGINT AS user_id, (hash(visitor // 2, 2) >> 33)::INT AS client_ip, skewed(visitor, 24, 4000, 6) AS region_id,
    address(page) AS url, (hash(page, 3) >> 1)::BIGINT AS url_hash,
    printf('%s %s %s - %s', upper(word(page // 2, 7)), word(page // 2, 10), word(page // 2, 16), word(page // 2, 19)) AS title,
    CASE WHEN u(i, 25) < 0.8 THEN address(skewed(i, 26, $ROWS // 2, 5)) END AS referrer,
    CASE WHEN u(i, 27) < 0.13 THEN printf('%s %s %s', word(phrase, 1), word(phrase, 4), word(phrase, 7)) END AS search_phrase,
    CASE WHEN u(i, 27) < 0.13 THEN 1 + skewed(i, 28, 60, 6) ELSE 0 END AS search_engine,
    CASE WHEN u(i, 29) < 0.007 THEN 1 + skewed(i, 30, 18, 3) ELSE 0 END AS ad_engine,
    skewed(i, 31, 10, 3) - 1 AS traffic_source, skewed(visitor, 32, 80, 5) AS os, skewed(visitor, 33, 40, 4) AS browser,
    skewed(visitor, 34, 50, 2) AS browser_version,
    CASE WHEN u(visitor, 35) < 0.06 THEN 1 + skewed(visitor, 36, 40, 4) ELSE 0 END AS phone_maker,
    CASE WHEN u(visitor, 35) < 0.06 THEN word(skewed(visitor, 37, 160, 4), 1) END AS phone_model,
    320 + 16 * skewed(visitor, 38, 140, 0.7) AS screen_width, 240 + 12 * skewed(visitor, 38, 100, 0.7) AS screen_height,
    300 + skewed(visitor, 39, 1600, 0.8) AS window_width, 200 + skewed(visitor, 41, 900, 0.8) AS window_height,
    ['en', 'de', 'es', 'fr', 'pt', 'ja', 'it', 'pl'][1 + skewed(visitor, 42, 8, 3)] AS language,
    u(i, 43) < 0.07 AS is_refresh, u(i, 44) < 0.08 AS is_link, u(i, 45) < 0.01 AS is_download,
    20 + skewed(i, 46, 30000, 8) AS load_ms, 500 + skewed(page, 47, 2000000, 4) AS bytes
  FROM r ORDER BY i
) TO 'hits.csv';
