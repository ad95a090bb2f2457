// Counts movies by their mean rating, rounded down to half a star. A line is
// one movie: MOVIE:USER_RATING,USER_RATING,...
//
//   motley run ./examples/histogram-movies -i movies.txt

import { Builder, Bytes, fail, Fields, Job, Output } from "./motley";

const reviews = new Fields(",");
const parts = new Fields("_");
const bin = new Builder();

function binMovie(line: Bytes, out: Output): void {
  let total: i64 = 0;
  let count: i64 = 0;
  for (reviews.scan(line); reviews.next(); count++) {
    if (!parts.find(reviews.field, 1)) fail("a review has no rating");
    total += parts.field.toInt();
  }
  const halves = (2 * total) / count;
  bin.clear().addInt(halves / 2);
  out.emitInt(bin.addString(halves % 2 == 0 ? ".0" : ".5"), 1);
}

const job = new Job();
job.map = binMovie;
job.builtinReduce = "sum";
job.run();
