mkdir -p s3/transit/2025
gzip < crimes.csv > crimes-2015.csv.gz
printf 'a-1;2.5\nb-2;NA\n' > prices.txt
millrace sql -c "COPY (SELECT * FROM read_csv('orders.csv')) TO 'late.parquet'"
cp late.parquet s3/transit/2025/
