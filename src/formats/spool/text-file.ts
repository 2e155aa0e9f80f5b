// Texts in a temporary file, quick to read back both in order and at random.
import { createNumbers, scratchFile } from "../../lib/scratch.ts";

/** How many bytes are written at once, and read ahead while texts are wanted in order. */
const BLOCK = 2 ** 16;

export function createTextFile(): { add(text: string): void; at(index: number): string } {
  const file = scratchFile();
  const places = createNumbers(Infinity, ["end"]);
  const block = Buffer.allocUnsafe(BLOCK);
  let [count, written] = [0, 0];
  /** The block holds bytes that are not yet written, or else those of the file from `start` to `end`. */
  let [unwritten, start, end] = [0, 0, 0];
  let lastRead = -1;

  function write(bytes: Uint8Array): void {
    file.write(bytes, written);
    written += bytes.length;
  }

  function flush(): void {
    if (unwritten) write(block.subarray(0, unwritten));
    unwritten = 0;
  }

  function add(text: string): void {
    end = start;
    // A character takes three bytes at most.
    if (unwritten + 3 * text.length > BLOCK) flush();
    if (3 * text.length > BLOCK) write(Buffer.from(text));
    else unwritten += block.write(text, unwritten);
    places.set(count++, "end", written + unwritten);
  }

  function at(index: number): string {
    flush();
    const from = index && places.get(index - 1, "end");
    const to = places.get(index, "end");
    const inOrder = index === lastRead + 1;
    lastRead = index;
    if (from >= start && to <= end) return block.toString("utf8", from - start, to - start);
    const fits = to - from <= BLOCK;
    const bytes = fits ? block.subarray(0, inOrder ? BLOCK : to - from) : Buffer.allocUnsafe(to - from);
    const read = file.read(bytes, from);
    if (fits) [start, end] = [from, from + read];
    return bytes.toString("utf8", 0, to - from);
  }
  return { add, at };
}
