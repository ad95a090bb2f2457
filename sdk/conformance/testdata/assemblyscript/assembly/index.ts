// The conformance guest in AssemblyScript. See ../../../conformance_test.go.

import { Builder, Bytes, fail, Fields, Job, Output, Row, Values, Words } from "./motley";

const args = process.argv;
const mapper = args[1];
const words = new Words();
const fields = new Fields(",");
const key = new Builder();
let lines: i64 = 0;

function mapLine(line: Bytes, out: Output): void {
  if (mapper == "echo") {
    out.emitKey(line);
  } else if (mapper == "words") {
    for (words.scan(line); words.next();) out.emitInt(words.word, 1);
  } else if (mapper == "fields") {
    fields.scan(line);
    for (let index = 0; fields.next(); index++) out.emitInt(fields.field, index);
  } else if (mapper == "pairs" && fields.find(line, 0)) {
    key.clear().add(fields.field);
    if (fields.find(line, 1)) out.emit(key, fields.field);
    else out.emitKey(key);
  } else if (mapper == "tally") {
    lines++;
    out.count("bytes", line.length);
    out.count("debt", -2);
  } else if (mapper == "print") {
    console.log("chatter");
    out.emitKey(line);
  } else {
    fail("Refused");
  }
}

function mapRow(row: Row, out: Output): void {
  out.emit(row.get(mapper == "rows" ? "content" : "colour"), row.at(0));
}

function emitLines(out: Output): void {
  out.emitInt(Bytes.of("lines"), lines);
}

function list(key: Bytes, values: Values, out: Output): void {
  let count: i64 = 0;
  for (; values.next(); count++) out.emit(key, values.value);
  out.emitInt(key, -count);
}

function first(key: Bytes, values: Values, out: Output): void {
  if (values.next()) out.emit(key, values.value);
}

function keys(key: Bytes, _: Values, out: Output): void {
  out.emitKey(key);
}

function total(key: Bytes, values: Values, out: Output): void {
  let sum: i64 = 0;
  while (values.next()) sum += values.value.toInt();
  out.emitInt(key, sum);
}

const reducers = new Map<string, (key: Bytes, values: Values, out: Output) => void>();
reducers.set("list", list).set("first", first).set("keys", keys).set("total", total);

const job = new Job();
if (mapper == "rows" || mapper == "undeclared") {
  job.columns = ["name", "content"];
  job.mapRow = mapRow;
} else if (mapper != "after") {
  job.map = mapLine;
}
if (mapper == "tally" || mapper == "after") job.afterMap = emitLines;

if (reducers.has(args[2])) job.combine = reducers.get(args[2]);
else if (args[2] != "none") job.builtinCombine = args[2];
if (reducers.has(args[3])) job.reduce = reducers.get(args[3]);
else if (args[3] != "none") job.builtinReduce = args[3];

for (let i = 4; i < args.length; i++) {
  const property = args[i];
  if (property == "sorted") job.sorted = true;
  else if (property == "sort-values") job.sortValues = true;
  else if (property == "numeric") job.numeric = true;
  else if (property == "reverse") job.reverse = true;
  else if (property == "partition-fields") job.partitionFields = 1;
  else job.format = property;
}
job.run();
