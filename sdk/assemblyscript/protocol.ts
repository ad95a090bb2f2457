// The guest protocol. A batch is a header (kind, size) and records; a record
// is a header (key size, size) and a line.

import { fd_read, fd_write } from "bindings/wasi_snapshot_preview1";
import { Builder, Bytes } from "./bytes";
import { fail } from "./failure";

export const GREETING = "MOTLEY\x00\x01";
export const HEADER_SIZE = 8;

/** Stands for the key size of a record that repeats the last key. */
export const SAME_KEY = -1;

/** The bytes that one instruction can test or copy. */
export const LANES = 16;

export enum Kind {
  Records = 1,
  Counters = 2,
  End = 3,
}

/** The host's last batch, with LANES spare bytes after it. */
export const input = new Builder();

/** Reads the host's next batch, and reports whether there was one. */
export function readBatch(): bool {
  const header = memory.data(HEADER_SIZE);
  const headerSize = read(header, HEADER_SIZE);
  if (headerSize == 0) return false;
  const size = sizeAt(header);
  input.grow(size + LANES);
  input.length = read(input.start, size);
  if (headerSize < HEADER_SIZE || input.length < size) fail("the input ends inside a batch");
  return true;
}

/** Points `line` at that of the record at `record`, and returns the next record's address. */
export function takeLine(record: usize, line: Bytes): usize {
  const size = sizeAt(record);
  line.pointAt(record + HEADER_SIZE, size);
  return record + HEADER_SIZE + size;
}

export function keySizeAt(header: usize): i32 {
  return load<i32>(header);
}

export function sizeAt(header: usize): i32 {
  return load<i32>(header, 4);
}

export function putHeader(header: usize, tag: i32, size: i32): void {
  store<u64>(header, (<u64>tag) | ((<u64>size) << 32));
}

export function write(bytes: Bytes): void {
  for (let done = 0; done < bytes.length; done += load<i32>(transferred)) {
    if (fd_write(1, span(bytes.start + done, bytes.length - done), 1, transferred)) fail("cannot write the output");
  }
}

/** Returns how much it read, which is less than `size` only at the end of the input. */
function read(start: usize, size: i32): i32 {
  let done = 0;
  for (let n = 1; done < size && n > 0; done += n) {
    if (fd_read(0, span(start + done, size - done), 1, transferred)) fail("cannot read the input");
    n = load<i32>(transferred);
  }
  return done;
}

const transferred = memory.data(4);

/** Returns a WASI iovec, which lasts until the next call. */
function span(start: usize, size: i32): usize {
  const iovec = memory.data(8);
  store<usize>(iovec, start);
  store<i32>(iovec, size, 4);
  return iovec;
}
