-- Now that the history is in the roll-ups, the raw rows need only last two days.
ALTER TABLE method_stats SET (time_column = 'at', retention = '2 days');
ALTER TABLE memory SET (time_column = 'at', retention = '2 days');
CHECKPOINT; -- older ones would otherwise go within ten seconds
