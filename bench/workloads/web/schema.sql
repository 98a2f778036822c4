CREATE TABLE hits (
  hit_id bigint, hit_at timestamp, hit_date date, site_id integer, user_id bigint, client_ip integer, region_id integer,
  url text, url_hash bigint, title text, referrer text, search_phrase text, search_engine smallint, ad_engine smallint,
  traffic_source smallint, os smallint, browser smallint, browser_version smallint, phone_maker smallint, phone_model text,
  screen_width smallint, screen_height smallint, window_width smallint, window_height smallint, language text,
  is_refresh boolean, is_link boolean, is_download boolean, load_ms integer, bytes integer);
