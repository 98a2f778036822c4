CALL millrace.wait_for_subscription('feed');
CALL millrace.wait_for_subscription('every_message');

-- What came: a message is repeated if its rev was there before, and late if a higher one was.
SELECT count(*) AS messages, count(*) - count(DISTINCT (id, rev)) AS repeated, count(*) FILTER (WHERE rev < highest) AS late
FROM (SELECT id, rev, max(rev) OVER (PARTITION BY id ORDER BY position) AS highest FROM messages) m;

-- What became of it. The late messages are the stale ones.
SELECT applied, stale, rejected FROM millrace.subscriptions WHERE name = 'feed';

-- Adding up the messages gives the wrong answer.
SELECT state, count(*) AS miscounted, sum(cents) AS cents FROM messages GROUP BY 1 ORDER BY 1;

-- The roll-up gives the shop's.
SELECT * FROM totals ORDER BY state;
