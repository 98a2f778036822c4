"""Adds up the table orders in Spark, and prints the totals as CSV. The argument is Millrace's HTTP address."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import count, sum

spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", False).getOrCreate()

# Each task reads a split of one snapshot.
orders = spark.read.format("millrace").load(url=sys.argv[1], table="orders", columns="state,cents", splits=2)
totals = orders.groupBy("state").agg(count("*"), sum("cents"))

print("state,orders,cents")
for row in sorted(totals.collect()):
    print(*row, sep=",")
spark.stop()
