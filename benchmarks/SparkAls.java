import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.mllib.recommendation.ALS;
import org.apache.spark.mllib.recommendation.Rating;

/**
 * Spark's own ALS on random ratings. Usage: SparkAls RATINGS USERS RANK ITERATIONS BLOCKS
 *
 * <p>It is in Java and on RDDs, since Python and Spark SQL would add ten seconds to every trial.
 */
public final class SparkAls {
  public static void main(String[] args) {
    long count = Long.parseLong(args[0]);
    int users = Integer.parseInt(args[1]);
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("als"))) {
      JavaRDD<Rating> ratings = spark.parallelize(List.of(1, 2), 2).flatMap(seed -> {
        Random random = new Random(seed);
        return Stream.generate(() -> new Rating(random.nextInt(users), random.nextInt(users), random.nextDouble()))
            .limit(count / 2)
            .iterator();
      });
      new ALS()
          .setRank(Integer.parseInt(args[2]))
          .setIterations(Integer.parseInt(args[3]))
          .setBlocks(Integer.parseInt(args[4]))
          .setSeed(0)
          .run(ratings);
    }
    System.out.println("uptime_s " + ManagementFactory.getRuntimeMXBean().getUptime() / 1000.0);
  }
}
