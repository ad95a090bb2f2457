// Counts how often each word occurs. Words are split at ASCII white space, and keep their case.

import { Bytes, Job, Output, Words } from "./motley";

const words = new Words();

function countWords(line: Bytes, out: Output): void {
  words.scan(line);
  while (words.next()) out.emitInt(words.word, 1);
}

const job = new Job();
job.map = countWords;
job.builtinReduce = "sum";
job.run();
