import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.split;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * Runs Spark jobs on request, in one session. The arguments are the number of cores and the text
 * for grep. A request is three lines (API and job, input, output), and its answer is "done".
 */
public final class SparkPeer {
  private static final int KEY_LENGTH = 10;
  private static final int PARTITIONS_PER_CORE = 4;
  private static final String ORDER =
      "id LONG, day STRING, customer STRING, city STRING, product STRING, quantity LONG,"
          + " price DOUBLE, paid BOOLEAN, note STRING";

  private final SparkSession session;
  private final JavaSparkContext context;
  private final int cores;
  private final String needle;

  private SparkPeer(int cores, String needle) {
    this.cores = cores;
    this.needle = needle;
    session =
        SparkSession.builder()
            .master("local[" + cores + "]")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.sql.shuffle.partitions", cores * PARTITIONS_PER_CORE)
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .getOrCreate();
    context = JavaSparkContext.fromSparkContext(session.sparkContext());
    context.setLogLevel("ERROR");
  }

  /** Answers requests until standard input ends. */
  public static void main(String[] args) throws IOException {
    SparkPeer peer = new SparkPeer(Integer.parseInt(args[0]), args[1]);
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try {
      for (String job = requests.readLine(); job != null; job = requests.readLine()) {
        peer.run(job, requests.readLine(), requests.readLine());
        System.out.println("done");
      }
    } finally {
      peer.session.stop();
    }
  }

  private void run(String job, String input, String output) {
    String text = needle; // a field would drag this whole object into the closure
    switch (job) {
      case "RDD wordcount":
        countWords(context.textFile(input)).saveAsTextFile(output);
        break;
      case "RDD sort":
        sortByKey(context.textFile(input)).saveAsTextFile(output);
        break;
      case "RDD grep":
        context.textFile(input).filter(line -> line.contains(text)).saveAsTextFile(output);
        break;
      case "DataFrame wordcount":
        Dataset<Row> words = table(input).select(explode(split(col("value"), " ")).as("word"));
        words.groupBy("word").count().write().option("sep", "\t").csv(output);
        break;
      case "DataFrame sort":
        table(input).orderBy("value").write().text(output);
        break;
      case "DataFrame grep":
        table(input).filter(col("value").contains(text)).write().text(output);
        break;
      case "DataFrame csv":
        Dataset<Row> orders = session.read().schema(ORDER).option("header", true).csv(input);
        orders.groupBy("city").sum("quantity").write().option("sep", "\t").csv(output);
        break;
      case "DataFrame jsonl":
        Dataset<Row> products = session.read().schema("product STRING").json(input);
        products.groupBy("product").count().write().option("sep", "\t").csv(output);
        break;
      case "RDD tfidf":
        SparkFlows.weigh(context, context.textFile(input, cores), output);
        break;
      case "DataFrame tfidf":
        SparkFlows.weigh(tsv("document STRING, text STRING", input), output);
        break;
      case "RDD pagerank":
        SparkFlows.rank(context.textFile(input, cores), cores, output);
        break;
      case "DataFrame pagerank":
        SparkFlows.rank(tsv("source INT, target INT", input), cores, output);
        break;
      default:
        throw new IllegalArgumentException("unknown job: " + job);
    }
  }

  private Dataset<Row> table(String input) {
    return session.read().text(input);
  }

  private Dataset<Row> tsv(String schema, String input) {
    return session.read().schema(schema).option("sep", "\t").csv(input);
  }

  private JavaRDD<String> countWords(JavaRDD<String> lines) {
    return lines
        .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
        .mapToPair(word -> new Tuple2<>(word, 1L))
        .reduceByKey(Long::sum, cores)
        .map(pair -> pair._1 + "\t" + pair._2);
  }

  private JavaRDD<String> sortByKey(JavaRDD<String> lines) {
    return lines
        .mapToPair(line -> new Tuple2<>(line.substring(0, KEY_LENGTH), line.substring(KEY_LENGTH)))
        .sortByKey(true, cores * PARTITIONS_PER_CORE)
        .map(pair -> pair._1 + pair._2);
  }
}
