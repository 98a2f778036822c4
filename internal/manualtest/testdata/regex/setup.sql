CREATE TABLE hits (url, agent) AS VALUES ('https:' || '//shop.example/cart', 'A Bot 1.0'), ('/', 'robots');
