-- schema: ordered as in ClickBench, by site, day and user
CREATE TABLE hits (
  hit_id Int64, hit_at DateTime, hit_date Date, site_id Int32, user_id Int64, client_ip Int32, region_id Int32,
  url String, url_hash Int64, title String, referrer Nullable(String), search_phrase Nullable(String), search_engine Int16,
  ad_engine Int16, traffic_source Int16, os Int16, browser Int16, browser_version Int16, phone_maker Int16,
  phone_model LowCardinality(Nullable(String)), screen_width Int16, screen_height Int16, window_width Int16,
  window_height Int16, language LowCardinality(String), is_refresh Bool, is_link Bool, is_download Bool, load_ms Int32, bytes Int32)
ENGINE = MergeTree ORDER BY (site_id, hit_date, user_id, hit_at);

-- referring_hosts
SELECT replaceRegexpOne(referrer, '^https?://(?:www\\.)?([^/]+)/.*$', '\\1') AS host, avg(length(referrer)), count(*) AS n, min(referrer) FROM hits WHERE referrer <> '' GROUP BY 1 ORDER BY n DESC, 1 LIMIT 25;
