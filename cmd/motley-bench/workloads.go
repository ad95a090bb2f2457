package main

// A workload is one job, as each contender's users would write it.
type workload struct {
	name    string
	input   generator
	size    int64 // if it is not the size that was asked for
	ordered bool  // the order of the output's lines matters

	example string   // Motley's job
	others  []string // the same in other languages
	filters string   // in place of those, the folder of a map and a reduce for Hadoop Streaming
	flags   []string // for motley run

	// If the example is a workflow, its parameter for the input. Each line of its output ends in a float.
	flowInput string

	spark  []string // the jobs in SparkPeer.java
	duckDB string   // a query over the view "input" of lines, or the variable "path"
}

func bothAPIs(job string) []string { return []string{"DataFrame " + job, "RDD " + job} }

const (
	needle       = "qzx"
	wordCountSQL = "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM input) GROUP BY word"
)

var tfidf = workload{name: "tfidf", input: documents, example: "tfidf", flowInput: "documents", spark: bothAPIs("tfidf")}

var workloads = []workload{
	{
		name: "wordcount", input: zipfText, example: "wordcount", spark: bothAPIs("wordcount"), duckDB: wordCountSQL,
		others: []string{"wordcount-rust", "wordcount-c", "wordcount-zig", "wordcount-assemblyscript"},
	},
	{name: "sort", input: sortRecords, ordered: true, example: "sort", spark: bothAPIs("sort"), duckDB: "SELECT line FROM input ORDER BY line"},
	{
		name: "grep", input: zipfText, example: "grep", flags: []string{"--", needle},
		spark: bothAPIs("grep"), duckDB: "SELECT line FROM input WHERE contains(line, '" + needle + "')",
	},
	{name: "small", input: zipfText, size: 1e6, example: "wordcount", spark: bothAPIs("wordcount"), duckDB: wordCountSQL},
	{
		name: "csv", input: csvOrders, example: "group-by", flags: []string{"--format", "csv", "--", "city", "quantity"}, spark: []string{"DataFrame csv"},
		duckDB: "SELECT city, sum(quantity) FROM read_csv(getvariable('path'), header = true) GROUP BY city",
	},
	{
		name: "jsonl", input: jsonOrders, example: "group-by", flags: []string{"--format", "jsonl", "--", "product"}, spark: []string{"DataFrame jsonl"},
		duckDB: "SELECT product, count(*) FROM read_ndjson(getvariable('path'), columns = {product: 'VARCHAR'}) GROUP BY product",
	},
	tfidf,
	{name: "pagerank", input: edges, example: "pagerank", flowInput: "edges", spark: bothAPIs("pagerank")},
	{name: "streaming-c", input: zipfText, filters: "streaming-c"},
	{name: "streaming-rust", input: zipfText, filters: "streaming-rust"},
	{name: "distinct", input: distinctText, example: "wordcount", duckDB: wordCountSQL},
	{
		name: "wide", input: zipfText, size: 100e6, example: "wordcount",
		flags: []string{"--split-size", "10001", "--reducers", "1000"}, duckDB: wordCountSQL,
	},
}
