// Scanners that test sixteen bytes at a time. Make each once, and reuse it:
//
//   for (words.scan(line); words.next(); ) out.emitInt(words.word, 1);

import { Bytes, TAB } from "./bytes";
import { LANES } from "./protocol";

const WINDOW = 64;
const RETURN: u8 = 0x0d;
const BLANK: u8 = 0x20;

/** Walks the words of a text: the runs of bytes between ASCII white space (space, tab, LF, VT, FF and CR). */
@unmanaged
export class Words {
  /** The current word. */
  readonly word: Bytes = new Bytes();

  private start: usize = 0;
  private end: usize = 0;
  /** The address of the window that was last tested. */
  private window: usize = 0;
  /** A bit for each place in the window where a word starts or ends. */
  private edges: u64 = 0;
  private afterSpace: u64 = 1;

  @inline
  scan(text: Bytes): void {
    this.start = text.start;
    this.end = text.start + text.length;
    this.afterSpace = 1;
    this.test(text.start);
  }

  /** Moves to the next word, and reports whether there is one. */
  @inline
  next(): bool {
    const edges = this.edges;
    const fromEnd = edges & (edges - 1);
    if (fromEnd == 0) return this.nextAcrossWindows();
    this.word.pointAt(this.window + <usize>ctz(edges), <i32>(ctz(fromEnd) - ctz(edges)));
    this.edges = fromEnd & (fromEnd - 1);
    return true;
  }

  private nextAcrossWindows(): bool {
    if (!this.findEdge()) return false;
    const start = this.takeEdge();
    this.findEdge();
    this.word.pointAt(start, <i32>(this.takeEdge() - start));
    return true;
  }

  @inline
  private findEdge(): bool {
    while (this.edges == 0 && this.window + WINDOW <= this.end) this.test(this.window + WINDOW);
    return this.edges != 0;
  }

  @inline
  private takeEdge(): usize {
    const edges = this.edges;
    this.edges = edges & (edges - 1);
    return this.window + <usize>ctz(edges);
  }

  private test(window: usize): void {
    const end = this.end;
    // What is past the end counts as white space.
    const rest = i32(end - window);
    let spaces: u64 = rest < WINDOW ? u64.MAX_VALUE << rest : 0;
    if (i32(end - this.start) < LANES) {
      for (let at = window; at < end; at++) spaces |= u64(isSpace(load<u8>(at))) << u64(at - window);
    } else {
      spaces |= laneSpaces(window, end) | (laneSpaces(window + 16, end) << 16);
      spaces |= (laneSpaces(window + 32, end) << 32) | (laneSpaces(window + 48, end) << 48);
    }
    this.edges = spaces ^ ((spaces << 1) | this.afterSpace);
    this.afterSpace = spaces >> (WINDOW - 1);
    this.window = window;
  }
}

function isSpace(byte: u8): bool {
  return byte == BLANK || (byte >= TAB && byte <= RETURN);
}

/** Has a bit for each of the sixteen bytes from `at` that is white space. */
function laneSpaces(at: usize, end: usize): u64 {
  // A load that would pass the end is moved back, and its bits forward.
  const start = min(at, end - LANES);
  const bytes = v128.load(start);
  const controls = i8x16.le_u(i8x16.sub(bytes, i8x16.splat(TAB)), i8x16.splat(RETURN - TAB));
  return u64(i8x16.bitmask(v128.or(controls, i8x16.eq(bytes, i8x16.splat(BLANK))))) >> u64(at - start);
}

/** Walks the fields of a line. Empty ones count, so n separators make n+1 fields. Quotes have no meaning. */
@unmanaged
export class Fields {
  /** The current field. */
  readonly field: Bytes = new Bytes();

  private readonly separator: u8;
  private at: usize = 1;
  private end: usize = 0;

  /** The separator is one ASCII character. */
  constructor(separator: string) {
    this.separator = <u8>separator.charCodeAt(0);
    if (String.UTF8.byteLength(separator) != 1) throw new Error("a separator is one ASCII character");
  }

  scan(line: Bytes): void {
    this.at = line.start;
    this.end = line.start + line.length;
  }

  /** Moves to the next field, and reports whether there is one. */
  next(): bool {
    const start = this.at;
    if (start > this.end) return false;
    const end = fieldEnd(start, this.end, this.separator);
    this.field.pointAt(start, <i32>(end - start));
    this.at = end + 1;
    return true;
  }

  /** Moves to the field of `line` with this index, counting from 0, and reports whether it has that many. */
  find(line: Bytes, index: i32): bool {
    for (this.scan(line); this.next(); index--) {
      if (index == 0) return true;
    }
    return false;
  }
}

function fieldEnd(at: usize, end: usize, separator: u8): usize {
  for (; at + LANES <= end; at += LANES) {
    const found = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(separator)));
    if (found) return at + ctz(found);
  }
  while (at < end && load<u8>(at) != separator) at++;
  return at;
}
