import { fail } from "./failure";

/**
 * A view of bytes. It is outside the garbage collector's care, which would
 * cost more than a record's work, so make one at the top level and reuse it.
 */
@unmanaged
export class Bytes {
  start: usize = 0;
  length: i32 = 0;

  /** Returns `text` in UTF-8, for a constant: it is never freed. */
  static of(text: string): Bytes {
    return new Builder().addString(text);
  }

  @inline
  pointAt(start: usize, length: i32): void {
    this.start = start;
    this.length = length;
  }

  @operator("[]")
  at(index: i32): u8 {
    if (<u32>index >= <u32>this.length) throw new RangeError("Index out of range");
    return load<u8>(this.start + index);
  }

  equals(other: Bytes): bool {
    return this.length == other.length && memory.compare(this.start, other.start, this.length) == 0;
  }

  /** Returns the bytes as a decimal integer. If they are not one, the job fails. */
  toInt(): i64 {
    const negative = this.length > 1 && this[0] == MINUS;
    const signed = negative || (this.length > 1 && this[0] == PLUS);
    const limit = <u64>i64.MAX_VALUE + u64(negative);
    let magnitude: u64 = 0;
    let valid = this.length > 0;
    for (let i = i32(signed); valid && i < this.length; i++) {
      const digit = <u64>load<u8>(this.start + i) - ZERO;
      valid = digit <= 9 && magnitude <= <u64>i64.MAX_VALUE / 10 && magnitude * 10 + digit <= limit;
      magnitude = magnitude * 10 + digit;
    }
    if (!valid) fail(`${this.quote()} is not a 64-bit integer`);
    return negative ? -(<i64>magnitude) : <i64>magnitude;
  }

  /** Decodes the bytes as UTF-8, into a new string. */
  toString(): string {
    return String.UTF8.decodeUnsafe(this.start, this.length);
  }

  /** Shows the start of the bytes, for a message. */
  quote(): string {
    return `"${String.UTF8.decodeUnsafe(this.start, min(this.length, 200))}"`;
  }
}

/** Bytes that own their memory, for making or keeping a key or value. */
@unmanaged
export class Builder extends Bytes {
  capacity: i32 = 0;

  clear(): Builder {
    this.length = 0;
    return this;
  }

  add(bytes: Bytes): Builder {
    const length = bytes.length;
    const target = this.extend(length);
    memory.copy(target, bytes.start, length);
    return this;
  }

  addByte(byte: u8): Builder {
    store<u8>(this.extend(1), byte);
    return this;
  }

  addString(text: string): Builder {
    String.UTF8.encodeUnsafe(changetype<usize>(text), text.length, this.extend(String.UTF8.byteLength(text)));
    return this;
  }

  addInt(n: i64): Builder {
    if (n < 0) this.addByte(MINUS);
    let rest = n < 0 ? -(<u64>n) : <u64>n;
    let digits = 1;
    for (let higher = rest / 10; higher > 0; higher /= 10) digits++;
    for (const first = this.extend(digits); digits > 0; rest /= 10) {
      store<u8>(first + --digits, ZERO + <u8>(rest % 10));
    }
    return this;
  }

  /** Adds `size` bytes of any value, and returns their address. */
  @inline
  extend(size: i32): usize {
    const length = this.length;
    if (length + size > this.capacity) this.grow(max(length + size, 2 * length));
    this.length = length + size;
    return this.start + length;
  }

  /** Makes room for `capacity` bytes in all. */
  grow(capacity: i32): void {
    if (capacity <= this.capacity) return;
    this.start = this.capacity == 0 ? heap.alloc(capacity) : heap.realloc(this.start, capacity);
    this.capacity = capacity;
  }
}

export const TAB: u8 = 0x09;
export const ZERO: u8 = 0x30;
const PLUS: u8 = 0x2b;
const MINUS: u8 = 0x2d;
