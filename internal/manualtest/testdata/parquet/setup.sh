mkdir trips
millrace sql -c "COPY (SELECT * FROM read_csv('orders.csv')) TO 'trips.parquet'" \
  -c "COPY (SELECT * FROM read_csv('orders.csv')) TO 'trips.feather'"
cp trips.parquet trips/
