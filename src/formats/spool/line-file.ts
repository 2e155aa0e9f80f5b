// Lines in a temporary file that has no name: no other program can open it, and it is gone however the process ends.
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { countUpTo } from "../../lib/collections.ts";
import { unwritable } from "../../lib/files.ts";

/** Lines are written and read a page at a time. A small page keeps a read at random cheap. */
const PAGE = 8192;
/** A run reads at a few places at once: where it starts trials, and where they end. */
const OPEN_PAGES = 8;

interface Page {
  /** The index of its first line. */
  first: number;
  offset: number;
  bytes: number;
}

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
  const pages: Page[] = [];
  unused.register(pages, descriptor);
  const open: { first: number; lines: string[] }[] = [];
  let last = { first: 0, lines: [] as string[], size: 0 };
  let offset = 0;

  function add(line: string): void {
    last.lines.push(line);
    if ((last.size += line.length) < PAGE) return;
    const data = Buffer.from(last.lines.join("\n"));
    inTemporaryFolder(() => writeFileSync(descriptor, data));
    pages.push({ first: last.first, offset, bytes: data.length });
    offset += data.length;
    last = { first: last.first + last.lines.length, lines: [], size: 0 };
  }

  function at(index: number): string {
    if (index >= last.first) return last.lines[index - last.first]!;
    for (const { first, lines } of open)
      if (index >= first && index < first + lines.length) return lines[index - first]!;
    const page = pages[countUpTo(pages, index, ({ first }) => first) - 1]!;
    const data = Buffer.allocUnsafe(page.bytes);
    readSync(descriptor, data, 0, page.bytes, page.offset);
    const lines = data.toString().split("\n");
    if (open.unshift({ first: page.first, lines }) > OPEN_PAGES) open.pop();
    return lines[index - page.first]!;
  }
  return { add, at };
}
