import { Builder, Bytes } from "./bytes";
import { HEADER_SIZE, input, keySizeAt, readBatch, SAME_KEY, sizeAt } from "./protocol";

/**
 * Streams the values of one key, so a key may have more than fit in memory.
 * They can be read once; those left unread are skipped.
 */
@unmanaged
export class Values {
  /** The current value. A record that has none gives an empty one. */
  readonly value: Bytes = new Bytes();

  private at: i32 = 0;
  /** The next record is the one that carried the key. */
  private first: bool = false;

  /** Moves to the key's next value, and reports whether there is one. */
  next(): bool {
    if (!this.hasRecord()) return false;
    const record = input.start + this.at;
    if (keySizeAt(record) != SAME_KEY && !this.first) return false;
    const size = sizeAt(record);
    const start = min((this.first ? keySizeAt(record) : 0) + 1, size);
    this.value.pointAt(record + HEADER_SIZE + start, size - start);
    this.at += HEADER_SIZE + size;
    this.first = false;
    return true;
  }

  /** For the SDK: moves to the next key, if any, and copies it, since its values may outlast the batch. */
  nextKey(key: Builder): bool {
    while (this.next());
    if (!this.hasRecord()) return false;
    const record = input.start + this.at;
    memory.copy(key.clear().extend(keySizeAt(record)), record + HEADER_SIZE, keySizeAt(record));
    this.first = true;
    return true;
  }

  @inline
  private hasRecord(): bool {
    while (this.at == input.length) {
      if (!readBatch()) return false;
      this.at = 0;
    }
    return true;
  }
}
