import { Builder, Bytes, TAB, ZERO } from "./bytes";
import { GREETING, HEADER_SIZE, input, Kind, LANES, putHeader, write } from "./protocol";

/** Keeps a batch in the processor's cache on its way to the host. */
const BATCH_SIZE = 128 << 10;

/** A batch header, then records. */
const batch = new Builder();
const counters = new Map<string, i64>();
const keyText = new Builder();
const valueText = new Builder();

/** Collects what a job emits. Each method copies its arguments. */
@unmanaged
export class Output {
  /** Emits a record that prints as key<TAB>value. */
  emit(key: Bytes, value: Bytes): void {
    const line = reserve(key.length, key.length + 1 + value.length);
    memory.copy(line, key.start, key.length);
    store<u8>(line + key.length, TAB);
    memory.copy(line + key.length + 1, value.start, value.length);
  }

  /** Emits a record with no value, which prints as the key alone. */
  emitKey(key: Bytes): void {
    memory.copy(reserve(key.length, key.length), key.start, key.length);
  }

  /** Emits a record whose value is `n`, in decimal. */
  @inline
  emitInt(key: Bytes, n: i64): void {
    const start = key.start;
    const size = key.length;
    const used = batch.length;
    const hasRoom = used + HEADER_SIZE + LANES + 2 <= BATCH_SIZE;
    if (hasRoom && <u64>n <= 9 && size <= LANES && start - input.start < <usize>input.length) {
      // A short piece of the input with one digit, as in counting, takes three stores.
      const record = batch.start + used;
      batch.length = used + HEADER_SIZE + size + 2;
      putHeader(record, size, size + 2);
      v128.store(record, v128.load(start), HEADER_SIZE);
      store<u16>(record + size, (<u16>TAB) | ((<u16>n + ZERO) << 8), HEADER_SIZE);
    } else {
      this.emit(key, valueText.clear().addInt(n));
    }
  }

  /** Is `emit` for strings, which it encodes as UTF-8. */
  emitString(key: string, value: string): void {
    this.emit(keyText.clear().addString(key), valueText.clear().addString(value));
  }

  /** Adds `n` to the counter called `name`, whose total the job's summary shows. */
  count(name: string, n: i64): void {
    counters.set(name, counters.has(name) ? counters.get(name) + n : n);
  }
}

export function open(): Output {
  write(keyText.clear().addString(GREETING));
  batch.grow(BATCH_SIZE);
  batch.length = HEADER_SIZE;
  return new Output();
}

export function flush(): void {
  if (batch.length > HEADER_SIZE) send(Kind.Records);
}

export function close(out: Output): void {
  flush();
  const names = counters.keys();
  for (let i = 0; i < names.length; i++) {
    out.emitString(names[i], counters.get(names[i]).toString());
    send(Kind.Counters);
  }
  send(Kind.End);
}

/** Appends a record's header, and returns the address for its line. */
function reserve(keySize: i32, size: i32): usize {
  if (batch.length + HEADER_SIZE + size > BATCH_SIZE) flush();
  const record = batch.extend(HEADER_SIZE + size);
  putHeader(record, keySize, size);
  return record + HEADER_SIZE;
}

function send(kind: Kind): void {
  putHeader(batch.start, kind, batch.length - HEADER_SIZE);
  write(batch);
  batch.length = HEADER_SIZE;
}
