mkdir -p trips/2024 s3/logs/2024/06
gzip < orders.csv > trips/2024/june.csv.gz
cp events.jsonl s3/logs/2024/06/
millrace sql -c "COPY (SELECT * FROM read_csv('orders.csv')) TO 'extra.parquet'"
printf '\xfd7zXZ\x00\x00' > orders.csv.xz
