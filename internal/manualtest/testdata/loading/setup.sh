mkdir daily
gzip < crimes.csv > more.csv.gz
millrace sql -c "COPY (SELECT * FROM read_csv('crimes.csv')) TO 'daily/1.parquet'" -c "CREATE TABLE trips (day date)"
