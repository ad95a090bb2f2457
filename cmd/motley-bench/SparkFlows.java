import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.log;
import static org.apache.spark.sql.functions.split;
import static org.apache.spark.sql.functions.sum;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.expressions.Window;
import scala.Tuple2;

/** TF-IDF and PageRank, as the example workflows define them, in each of Spark's two APIs. */
final class SparkFlows {
  private static final int ROUNDS = 10;
  private static final double DAMPING = 0.85;
  private static final double BASE = 0.15;

  private SparkFlows() { }

  /** As in MLlib, only the frequencies are shuffled, and they are then broadcast. */
  static void weigh(JavaSparkContext context, JavaRDD<String> lines, String output) {
    JavaRDD<Tuple2<String, Map<String, Integer>>> counts =
        lines.map(SparkFlows::countWords).cache();
    double documents = counts.count();
    Map<String, Double> rarities =
        new HashMap<>(
            counts
                .flatMap(document -> document._2.keySet().iterator())
                .mapToPair(word -> new Tuple2<>(word, 1))
                .reduceByKey(Integer::sum)
                .mapValues(frequency -> Math.log(documents / frequency))
                .collectAsMap());
    Broadcast<Map<String, Double>> shared = context.broadcast(rarities);
    counts
        .flatMap(
            document -> {
              Map<String, Double> rarity = shared.value();
              List<String> weights = new ArrayList<>(document._2.size());
              document._2.forEach(
                  (word, n) ->
                      weights.add(word + "\t" + document._1 + "\t" + n * rarity.get(word)));
              return weights.iterator();
            })
        .saveAsTextFile(output);
    counts.unpersist(false);
    shared.destroy();
  }

  /** One shuffle, by word, serves both the counts and the window. */
  static void weigh(Dataset<Row> documents, String output) {
    double total = documents.count();
    documents
        .select(explode(split(col("text"), " ")).as("word"), col("document"))
        .repartition(col("word"))
        .groupBy("word", "document")
        .count()
        .select(
            col("word"),
            col("document"),
            col("count")
                .multiply(log(lit(total).divide(count(lit(1)).over(Window.partitionBy("word"))))))
        .write()
        .option("sep", "\t")
        .csv(output);
  }

  private static Tuple2<String, Map<String, Integer>> countWords(String line) {
    int tab = line.indexOf('\t');
    Map<String, Integer> counts = new HashMap<>();
    for (String word : line.substring(tab + 1).split(" ")) {
      counts.merge(word, 1, Integer::sum);
    }
    return new Tuple2<>(line.substring(0, tab), counts);
  }

  /** The links are cached, and partitioned as the ranks are, so only the shares are shuffled. */
  static void rank(JavaRDD<String> lines, int cores, String output) {
    HashPartitioner partitioner = new HashPartitioner(cores);
    JavaPairRDD<Integer, int[]> links =
        lines
            .flatMapToPair(
                line -> {
                  int tab = line.indexOf('\t');
                  int source = Integer.parseInt(line, 0, tab, 10);
                  int target = Integer.parseInt(line, tab + 1, line.length(), 10);
                  return Arrays.asList(new Tuple2<>(source, target), new Tuple2<>(target, -1))
                      .iterator();
                })
            .groupByKey(partitioner)
            .mapValues(
                targets ->
                    StreamSupport.stream(targets.spliterator(), false)
                        .mapToInt(Integer::intValue)
                        .filter(target -> target >= 0)
                        .toArray())
            .cache();
    JavaPairRDD<Integer, Double> ranks = links.mapValues(targets -> 1.0);
    for (int round = 0; round < ROUNDS; round++) {
      ranks =
          links
              .join(ranks)
              .flatMapToPair(
                  page -> {
                    int[] targets = page._2._1;
                    Double share = DAMPING * page._2._2 / targets.length;
                    List<Tuple2<Integer, Double>> shares = new ArrayList<>(targets.length + 1);
                    shares.add(new Tuple2<>(page._1, BASE));
                    for (int target : targets) {
                      shares.add(new Tuple2<>(target, share));
                    }
                    return shares.iterator();
                  })
              .reduceByKey(partitioner, Double::sum);
    }
    ranks.map(page -> page._1 + "\t" + page._2).saveAsTextFile(output);
    links.unpersist(false);
  }

  /** The edges are cached, partitioned by target, and the ranks broadcast, so no edge moves. */
  static void rank(Dataset<Row> input, int cores, String output) {
    Dataset<Row> edges = input.cache();
    Dataset<Row> degrees = edges.groupBy("source").agg(count(lit(1)).as("degree"));
    Dataset<Row> pages =
        edges.select("source").union(edges.select("target")).distinct().toDF("page").cache();
    // Each page has an edge to itself, with no weight, so that it is in every round's result.
    Dataset<Row> links =
        edges
            .join(broadcast(degrees), "source")
            .select(col("source"), col("target"), lit(DAMPING).divide(col("degree")).as("weight"))
            .union(pages.select(col("page"), col("page"), lit(0.0)))
            .repartition(cores, col("target"))
            .cache();
    Dataset<Row> ranks = pages.select(col("page"), lit(1.0).as("rank"));
    for (int round = 0; round < ROUNDS; round++) {
      ranks =
          links
              .join(broadcast(ranks), col("source").equalTo(col("page")))
              .groupBy("target")
              .agg(sum(col("weight").multiply(col("rank"))).plus(BASE))
              .toDF("page", "rank")
              .localCheckpoint();
    }
    ranks.write().option("sep", "\t").csv(output);
    input.sparkSession().catalog().clearCache();
  }
}
