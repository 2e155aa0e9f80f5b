import { closeSync, openSync, readSync } from "node:fs";

const CHUNK = 2 ** 20;

export function bytesAt(path: string, offset: number, length: number): Buffer {
  const file = openSync(path, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(file, bytes, 0, length, offset));
  } finally {
    closeSync(file);
  }
}

/** The lines of a file of any size. `torn` marks a last one with no line end, which a kill may have cut short. */
export function* linesIn(path: string): Generator<{ bytes: Buffer; offset: number; torn?: boolean }> {
  for (let offset = 0, size = CHUNK; ;) {
    const chunk = bytesAt(path, offset, size);
    let from = 0;
    for (let end; (end = chunk.indexOf(10, from)) >= 0; from = end + 1)
      yield { bytes: chunk.subarray(from, end), offset: offset + from };
    offset += from;
    if (chunk.length < size) return yield { bytes: chunk.subarray(from), offset, torn: true };
    if (!from) size *= 2;
  }
}
