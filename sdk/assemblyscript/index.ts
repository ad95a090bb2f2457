// Turns an AssemblyScript program into a Motley job.
//
//   const job = new Job();
//   job.map = countWords;
//   job.builtinReduce = "sum";
//   job.run();
//
// Nothing here allocates per record. In return, the Bytes that a job is given
// are valid only until the call or loop step that received them ends.

export { Builder, Bytes } from "./bytes";
export { fail } from "./failure";
export { Job } from "./job";
export { Output } from "./output";
export { Row } from "./row";
export { Fields, Words } from "./scan";
export { Values } from "./values";
