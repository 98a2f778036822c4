-- ad_clicks
SELECT count(*) FROM hits WHERE ad_engine <> 0;
-- totals
SELECT sum(ad_engine), count(*), avg(screen_width), min(hit_date), max(hit_date) FROM hits;
-- distinct_users
SELECT count(DISTINCT user_id) FROM hits;
-- distinct_phrases
SELECT count(DISTINCT search_phrase) FROM hits;
-- users_by_region
SELECT region_id, sum(ad_engine), count(*) AS n, avg(screen_width), count(DISTINCT user_id) FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- users_by_phone
SELECT phone_maker, phone_model, count(DISTINCT user_id) AS n FROM hits WHERE phone_model IS NOT NULL GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10;
-- top_phrases
SELECT search_engine, search_phrase, count(*) AS n FROM hits WHERE search_phrase <> '' GROUP BY 1, 2 ORDER BY n DESC, 1, 2 LIMIT 10;
-- top_users
SELECT user_id, count(*) AS n FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- top_user_minutes
SELECT user_id, extract(minute FROM hit_at) AS minute, search_phrase, count(*) AS n FROM hits GROUP BY 1, 2, 3 ORDER BY n DESC, 1, 2, 3 LIMIT 10;
-- one_user
SELECT hit_id, hit_at FROM hits WHERE user_id = (SELECT user_id FROM hits WHERE ad_engine = 1 ORDER BY hit_id LIMIT 1);
-- url_search
SELECT count(*) FROM hits WHERE url LIKE '%searchly%';
-- phrases_of_urls
SELECT search_phrase, min(url), min(title), count(*) AS n, count(DISTINCT user_id) FROM hits WHERE title LIKE '%MAKET%' AND url NOT LIKE '%.org/%' AND search_phrase <> '' GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- first_matching_rows
SELECT * FROM hits WHERE url LIKE '%searchly%' ORDER BY hit_at, hit_id LIMIT 10;
-- first_phrases
SELECT search_phrase FROM hits WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10;
-- longest_urls
SELECT site_id, avg(length(url)) AS mean, count(*) FROM hits GROUP BY 1 HAVING count(*) > 100 ORDER BY mean DESC, 1 LIMIT 25;
-- referring_hosts
SELECT regexp_replace(referrer, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, avg(length(referrer)), count(*) AS n, min(referrer) FROM hits WHERE referrer <> '' GROUP BY 1 ORDER BY n DESC, 1 LIMIT 25;
-- many_sums
SELECT sum(screen_width), sum(screen_width + 1), sum(screen_width * 2), sum(screen_height - 3), sum(window_width + window_height), sum(load_ms * 10), sum(bytes % 1000), sum(os * browser) FROM hits;
-- unique_pairs
SELECT hit_id, client_ip, count(*) AS n, sum(is_refresh::int), avg(screen_width) FROM hits GROUP BY 1, 2 ORDER BY n DESC, 1 LIMIT 10;
-- top_urls
SELECT url, count(*) AS n FROM hits GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- top_titles_of_site
SELECT title, count(*) AS n FROM hits WHERE site_id = 0 AND hit_date BETWEEN '2026-07-05' AND '2026-07-25' AND NOT is_refresh GROUP BY 1 ORDER BY n DESC, 1 LIMIT 10;
-- sources_of_site
SELECT traffic_source, CASE WHEN search_engine = 0 AND ad_engine = 0 THEN referrer ELSE '' END AS source, url, count(*) AS n FROM hits WHERE site_id = 1 AND NOT is_refresh GROUP BY 1, 2, 3 ORDER BY n DESC, 1, 2, 3 LIMIT 10 OFFSET 100;
-- views_by_minute
SELECT date_trunc('minute', hit_at) AS minute, count(*) FROM hits WHERE site_id = 0 AND hit_date BETWEEN '2026-07-14' AND '2026-07-15' AND NOT is_refresh GROUP BY 1 ORDER BY 1 LIMIT 10 OFFSET 100;
