// What other tools add to our own kinds of target. Each entry loads only when its kind is used.
import type { Reply } from "../core/reply.ts";
import type { Table } from "../lib/json.ts";
import type { Request } from "./types.ts";

/** Reads a record of a `traces` file, or gives undefined for one that is not in its shape. */
export type TraceFormat = (record: unknown) => { id?: unknown; rep?: unknown; reply(): Reply } | undefined;

export const traceFormats: (() => Promise<TraceFormat>)[] = [];

/** Lets a `python` target run a framework's own objects. */
export interface PythonAdapter {
  /** Python that runs inside bridge.py, and adds to its `READERS` and `RUNNERS`. */
  source: string;
  /** The reply in what the bridge sent, or undefined to have it read as any function's result is. */
  reply(sent: Table, request: Request): Reply | undefined;
}

export const pythonAdapters: (() => Promise<PythonAdapter>)[] = [];
