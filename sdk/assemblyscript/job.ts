import { Builder, Bytes } from "./bytes";
import { blame, fail } from "./failure";
import { close, flush, open, Output } from "./output";
import { input, readBatch, takeLine } from "./protocol";
import { Row } from "./row";
import { Values } from "./values";

type LineMapper = (line: Bytes, out: Output) => void;
type RowMapper = (row: Row, out: Output) => void;
type Reducer = (key: Bytes, values: Values, out: Output) => void;

/** The functions and properties of one map/reduce program. Set those that you need, and call `run`. */
export class Job {
  /** For each line, without its line end. */
  map: LineMapper | null = null;
  /** For each row, in place of `map`. */
  mapRow: RowMapper | null = null;
  /** Once, at the end of each map task. */
  afterMap: ((out: Output) => void) | null = null;
  /** Sees any share of a key's values; the reducer sees what it emits. */
  combine: Reducer | null = null;
  /** In place of `combine`. */
  builtinCombine: string = "";
  /** For each key. A job with no reducer is map-only. */
  reduce: Reducer | null = null;
  /** In place of `reduce`, such as "sum" or "top:10". It combines by itself. */
  builtinReduce: string = "";

  /** lines, csv, tsv, jsonl or whole, unless --format says otherwise. */
  format: string = "";
  /** The fields that `mapRow` wants. */
  columns: string[] = [];
  /** One key order across all output parts. */
  sorted: bool = false;
  /** Each key's values in byte order, not input order. */
  sortValues: bool = false;
  /** Keys are ordered as numbers. */
  numeric: bool = false;
  /** Keys are ordered from the greatest down. */
  reverse: bool = false;
  /** Keys that agree in this many tab-separated fields go to one reducer. */
  partitionFields: u32 = 0;

  /** Runs the part of the job that the host asks for, and exits if it fails. */
  run(): void {
    if (!process.env.has("MOTLEY_PHASE")) {
      process.stderr.write("This is a Motley SDK job, not a plain filter. Run it as: motley run JOB -i INPUT\n");
      process.exit(2);
    }
    const phase = process.env.get("MOTLEY_PHASE");
    const out = open();
    if (phase == "describe") this.describe(out);
    else if (phase == "map") this.runMap(out);
    else if (phase == "combine") runReduce(phase, this.combine, out);
    else if (phase == "reduce") runReduce(phase, this.reduce, out);
    else fail(`unknown phase "${phase}"`);
    close(out);
  }

  private describe(out: Output): void {
    if (!this.map && !this.mapRow && !this.afterMap) fail("the job has no map function");
    if (this.mapRow ? this.columns.length == 0 || this.map != null : this.columns.length > 0) {
      fail("a job has either map, or mapRow and columns");
    }
    describeReducer("combine", this.combine, this.builtinCombine, out);
    describeReducer("reduce", this.reduce, this.builtinReduce, out);
    for (let i = 0; i < this.columns.length; i++) out.emitString("column", this.columns[i]);
    if (this.format != "") out.emitString("format", this.format);
    if (this.sorted) out.emitString("sorted", "true");
    if (this.sortValues) out.emitString("sort-values", "true");
    if (this.numeric) out.emitString("numeric", "true");
    if (this.reverse) out.emitString("reverse", "true");
    if (this.partitionFields > 0) out.emitString("partition-fields", this.partitionFields.toString());
  }

  private runMap(out: Output): void {
    if (this.mapRow) mapRows(this.mapRow!, new Row(this.columns), out);
    else if (this.map) mapLines(this.map!, out);
    else if (readBatch()) fail("the job has input but no map function");
    blame("", null);
    const afterMap = this.afterMap;
    if (afterMap) afterMap(out);
  }
}

function describeReducer(key: string, own: Reducer | null, builtin: string, out: Output): void {
  if (own && builtin != "") fail(`the job has both a function and a built-in to ${key} with`);
  if (own) out.emitString(key, "guest");
  if (builtin != "") out.emitString(key, builtin);
}

// Flushing after each batch lets the host blame a bad record on the right input.

function mapLines(map: LineMapper, out: Output): void {
  const line = new Bytes();
  for (blame("map of", line); readBatch(); flush()) {
    for (let record = input.start, end = record + input.length; record < end;) {
      record = takeLine(record, line);
      map(line, out);
    }
  }
}

function mapRows(map: RowMapper, row: Row, out: Output): void {
  for (blame("map of the row that starts", row.at(0)); readBatch(); flush()) {
    for (let record = input.start, end = record + input.length; record < end;) {
      record = row.take(record);
      map(row, out);
    }
  }
}

function runReduce(phase: string, reduce: Reducer | null, out: Output): void {
  if (!reduce) return fail(`the job has no ${phase} function`);
  const key = new Builder();
  const values = new Values();
  blame(`${phase} of key`, key);
  while (values.nextKey(key)) reduce(key, values, out);
}
