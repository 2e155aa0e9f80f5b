// Room on disk for what would outgrow memory.
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unwritable } from "./files.ts";

export interface ScratchFile {
  /** Fills `bytes` from a place in the file, and gives how many there were. */
  read(bytes: Uint8Array, position: number): number;
  write(bytes: Uint8Array, position: number): void;
}

const unused = new FinalizationRegistry<number>(closeSync);

function inTemporaryFolder<T>(step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw unwritable(error, tmpdir(), "a long list of cases waits there, so make room, or point TMPDIR elsewhere");
  }
}

/** A temporary file that has no name: no other program can open it, and it is gone however the process ends. */
export function scratchFile(): ScratchFile {
  const path = join(tmpdir(), `validia-${crypto.randomUUID()}`);
  const descriptor = inTemporaryFolder(() => openSync(path, "wx+", 0o600));
  unlinkSync(path);
  const file: ScratchFile = {
    read: (bytes, position) => readSync(descriptor, bytes, 0, bytes.length, position),
    write(bytes, position) {
      for (let done = 0; done < bytes.length;)
        done += inTemporaryFolder(() => writeSync(descriptor, bytes, done, bytes.length - done, position + done));
    },
  };
  unused.register(file, descriptor);
  return file;
}

/** Rows of numbers, each 0 until it is set. */
export interface Numbers<Field extends string> {
  get(row: number, field: Field): number;
  set(row: number, field: Field, value: number): void;
}

const PAGE_ROWS = 256;
/** The pages of one table that stay in memory. A table that has no more never touches the disk. */
const HELD_PAGES = 256;

/**
 * A table that holds a fixed number of its pages, and swaps the others to a scratch file. A typed array would do, but
 * a garbage collector lets the heap grow to three times what is in use, so a million rows would cost hundreds of MB.
 */
export function createNumbers<Field extends string>(rows: number, fields: Field[]): Numbers<Field> {
  const pageSize = PAGE_ROWS * fields.length;
  const values = new Float64Array(Math.min(rows, HELD_PAGES * PAGE_ROWS) * fields.length);
  /** Page p is held in frame p % HELD_PAGES. These say which page each frame has, and whether it has changed. */
  const pages = Array.from({ length: Math.min(HELD_PAGES, Math.ceil(rows / PAGE_ROWS)) }, (_, frame) => frame);
  const changed = pages.map(() => false);
  let file: ScratchFile | undefined;

  function swapIn(page: number, frame: number): void {
    const bytes = new Uint8Array(values.buffer, 8 * frame * pageSize, 8 * pageSize);
    file ??= scratchFile();
    if (changed[frame]) file.write(bytes, pages[frame]! * bytes.length);
    bytes.fill(0, file.read(bytes, page * bytes.length));
    [pages[frame], changed[frame]] = [page, false];
  }

  function placeOf(row: number, field: Field, changes: boolean): number {
    const page = Math.floor(row / PAGE_ROWS);
    const frame = page % HELD_PAGES;
    if (pages[frame] !== page) swapIn(page, frame);
    if (changes) changed[frame] = true;
    return frame * pageSize + (row % PAGE_ROWS) * fields.length + fields.indexOf(field);
  }

  return {
    get: (row, field) => values[placeOf(row, field, false)]!,
    set: (row, field, value) => void (values[placeOf(row, field, true)] = value),
  };
}
