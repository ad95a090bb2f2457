package main

// A workload is one job, as each contender's users would write it.
type workload struct {
	name    string
	input   generator
	size    int64 // if it is not the size that was asked for
	ordered bool  // the order of the output's lines matters

	example string   // Motley's job
	flags   []string // for motley run
	spark   string   // the job in SparkPeer.java, if Spark takes part
	duckDB  string   // a query over the view "input", if DuckDB does
}

const (
	needle       = "qzx"
	wordCountSQL = "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM input) GROUP BY word"
)

var workloads = []workload{
	{name: "wordcount", input: zipfText, example: "wordcount", spark: "wordcount", duckDB: wordCountSQL},
	{name: "sort", input: sortRecords, ordered: true, example: "sort", spark: "sort", duckDB: "SELECT line FROM input ORDER BY line"},
	{
		name: "grep", input: zipfText, example: "grep", flags: []string{"--", needle},
		spark: "grep", duckDB: "SELECT line FROM input WHERE contains(line, '" + needle + "')",
	},
	{name: "small", input: zipfText, size: 1e6, example: "wordcount", spark: "wordcount", duckDB: wordCountSQL},
	{name: "distinct", input: distinctText, example: "wordcount", duckDB: wordCountSQL},
	{
		name: "wide", input: zipfText, size: 100e6, example: "wordcount",
		flags: []string{"--split-size", "10001", "--reducers", "1000"}, duckDB: wordCountSQL,
	},
}
