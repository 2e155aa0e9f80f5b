// Lines in a temporary file that has no name: no other program can open it, and it is gone however the process ends.
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unwritable } from "../../lib/files.ts";
import { withRoom } from "../../lib/list.ts";

/** How many bytes are written at once, and read ahead while lines are wanted in order. */
const BLOCK = 2 ** 16;
/** The place in the file is kept for every line whose index is a multiple of this, and the length for each. */
const STRIDE = 16;
const CHUNK_BITS = 14;
const CHUNK = 2 ** CHUNK_BITS;

const unused = new FinalizationRegistry<number>(closeSync);

function inTemporaryFolder<T>(step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw unwritable(error, tmpdir(), "a long list of cases waits there, so make room, or point TMPDIR elsewhere");
  }
}

export function createLineFile(): { add(line: string): void; at(index: number): string } {
  const path = join(tmpdir(), `validia-${crypto.randomUUID()}`);
  const descriptor = inTemporaryFolder(() => openSync(path, "wx+", 0o600));
  unlinkSync(path);
  const block = Buffer.allocUnsafe(BLOCK);
  unused.register(block, descriptor);
  /** In chunks, as one array would leave a dead copy behind each time it grew. */
  const lengths: Uint32Array[] = [];
  let offsets = new Float64Array(0);
  let [count, size] = [0, 0];
  /** The block holds lines that are not yet written, or else the bytes of the file from `start` to `end`. */
  let [unwritten, start, end] = [0, 0, 0];
  let lastRead = -1;

  const write = (bytes: Uint8Array): void => inTemporaryFolder(() => writeFileSync(descriptor, bytes));

  function flush(): void {
    if (unwritten) write(block.subarray(0, unwritten));
    unwritten = 0;
  }

  function add(line: string): void {
    end = start;
    // A character takes three bytes at most.
    if (unwritten + 3 * line.length > BLOCK) flush();
    const long = 3 * line.length > BLOCK && Buffer.from(line);
    const length = long ? long.length : block.write(line, unwritten);
    if (long) write(long);
    else unwritten += length;
    if (count % STRIDE === 0) (offsets = withRoom(offsets, count / STRIDE))[count / STRIDE] = size;
    (lengths[count >>> CHUNK_BITS] ??= new Uint32Array(CHUNK))[count++ % CHUNK] = length;
    size += length;
  }

  function at(index: number): string {
    flush();
    const chunk = lengths[index >>> CHUNK_BITS]!;
    const length = chunk[index % CHUNK]!;
    let offset = offsets[Math.floor(index / STRIDE)]!;
    for (let before = index - (index % STRIDE); before < index; before++) offset += chunk[before % CHUNK]!;
    const inOrder = index === lastRead + 1;
    lastRead = index;
    if (offset >= start && offset + length <= end)
      return block.toString("utf8", offset - start, offset - start + length);
    const bytes = length > BLOCK ? Buffer.allocUnsafe(length) : block;
    const read = readSync(descriptor, bytes, 0, inOrder ? bytes.length : length, offset);
    if (bytes === block) [start, end] = [offset, offset + read];
    return bytes.toString("utf8", 0, length);
  }
  return { add, at };
}
