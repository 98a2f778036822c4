gzip events.jsonl
gunzip < events.jsonl.gz > edits-1.json
echo '{"data": {"items": [{"name": "Oslo"}]}}' > reply.json
echo '{"id": 1, "ts_ms": 1740819600000}' > changes.jsonl
