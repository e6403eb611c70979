"""Spark's own ALS on random ratings, for spark-submit. It knows nothing of Convoy."""

import argparse
import sys

from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession
from pyspark.sql.functions import rand

parser = argparse.ArgumentParser(description=__doc__)
for name in "ratings", "users", "rank":
    parser.add_argument(name, type=int)
args = parser.parse_args()

spark = SparkSession.builder.appName("als").getOrCreate()
user, item = ((rand(seed) * args.users).cast("int") for seed in (1, 2))
ratings = spark.range(args.ratings, numPartitions=4).select(
    user.alias("user"), item.alias("item"), rand(3).alias("rating")
)
als = ALS(rank=args.rank, maxIter=2, seed=0).setNumBlocks(4)
if als.fit(ratings).userFactors.count() == 0:
    sys.exit("no factors were made")
spark.stop()
